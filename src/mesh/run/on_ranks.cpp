#include "mesh/run/on_ranks.h"

#include <fmt/core.h>
#include <treadle/runtime/transfer.h>

#include <algorithm>
#include <set>

#include "mesh/run/job.h"
#include "mesh/run/part.h"
#include "targets/prelude/overlap.h"

namespace treadle::mesh {
namespace {

Digest contents_of(const tr_value& value, runtime::Stream stream) {
  const auto size = static_cast<size_t>(runtime::element_size(value.dtype));
  if (value.rank == TR_SCALAR) return digest({reinterpret_cast<const char*>(value.scalar), size});
  const size_t bytes = runtime::array_bytes(size, std::span(value.shape).first(value.rank));
  const tr_span span = tr_span_of(&value);
  const bool forwards = span.begin == reinterpret_cast<uintptr_t>(value.data);
  if (value.side == TR_HOST && forwards && span.end - span.begin == bytes) {
    return digest({static_cast<const char*>(value.data), bytes});
  }
  const runtime::Block copy(runtime::copy_to(TR_HOST, value, stream).block);
  return digest({static_cast<const char*>(copy->data), bytes});
}

void take_from_first_rank(tr_value array, Exchanger& exchanger) {
  if (array.rank == 0) {
    array.rank = 1;
    array.shape[0] = array.strides[0] = 1;
  }
  const auto shape = std::span(array.shape).first(array.rank);
  exchanger.move(from_first_rank({shape.begin(), shape.end()}), array, array);
}

/// What a rank tells the others of one argument.
struct Claim {
  Digest contents;
  bool pinned = false;
};

Claim claim_of(const tr_value& argument, bool is_read, runtime::Stream stream) {
  if (const Shards* shards = Shards::of(argument)) {
    return {{shards->birth.first, shards->birth.second}, shards->pinned};
  }
  return {is_read ? contents_of(argument, stream) : Digest{}};
}

/// Each rank's, in order.
std::vector<Claim> all_claims(std::span<const Claim> own, Communicator& communicator) {
  std::vector<size_t> bounds;
  for (int r = 0; r <= communicator.grid().ranks(); ++r) bounds.push_back(r * own.size_bytes());
  runtime::Block room = runtime::allocate_host(bounds.back());
  auto* all = static_cast<Claim*>(room->data);
  std::ranges::copy(own, all + communicator.rank() * own.size());
  try {
    communicator.all_gather({static_cast<std::byte*>(room->data), bounds.back()}, bounds);
  } catch (...) {
    communicator.retire(std::move(room));
    throw;
  }
  return {all, all + bounds.back() / sizeof(Claim)};
}

/// Ranks that began with different arguments would part ways, and hang or give a mixture. An array
/// that is written may hold anything, as one from np.empty does, so it becomes the first rank's.
void agree_on(std::span<const tr_value> arguments, const ir::Function& function,
              Exchanger& exchanger) {
  const size_t ranks = exchanger.communicator().grid().ranks();
  const size_t count = arguments.size();
  if (ranks == 1 || count == 0) return;
  const auto array_at = [&](size_t i) {
    return std::get_if<ir::ArrayParameter>(&function.parameters[i]);
  };
  std::vector<Claim> claims;
  claims.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    const bool is_read = array_at(i) == nullptr || array_at(i)->reads;
    claims.push_back(claim_of(arguments[i], is_read, exchanger.stream()));
  }
  claims = all_claims(claims, exchanger.communicator());
  std::set<size_t> differing;
  for (size_t k = 0; k < claims.size(); ++k) {
    const size_t i = k % count;
    Shards* shards = Shards::of(arguments[i]);
    if (shards != nullptr) shards->pinned |= claims[k].pinned;
    if (claims[k].contents == claims[i].contents) continue;
    differing.insert(i);
    if (shards == nullptr && array_at(i) != nullptr && array_at(i)->writes) continue;
    throw std::invalid_argument(fmt::format(
        "{}() got one value of {} on rank 0, and another on rank {}: all ranks must pass the "
        "same{}",
        function.name,
        array_at(i) ? array_at(i)->buffer.name() : std::get<ir::Var>(function.parameters[i]).name(),
        k / count, array_at(i) && shards == nullptr ? ", or a distributed array" : ""));
  }
  for (const size_t i : differing) take_from_first_rank(arguments[i], exchanger);
}

std::vector<uint64_t> type_and_shape(const tr_value& array) {
  std::vector<uint64_t> words(std::begin(array.shape), std::begin(array.shape) + array.rank);
  words.push_back(array.dtype);
  return words;
}

void require_one_kind(std::span<const tr_value> arguments, const Grid& grid) {
  const auto on_gpu = [](const tr_value& v) { return v.rank != TR_SCALAR && v.side == TR_DEVICE; };
  for (const tr_value& argument : arguments) {
    const Shards* shards = Shards::of(argument);
    if (shards != nullptr && shards->grid != grid) {
      throw std::invalid_argument(fmt::format("an array lies on the mesh {}, and the call is on {}",
                                              shards->grid.name(), grid.name()));
    }
    if (shards != nullptr && std::ranges::any_of(arguments, on_gpu)) {
      throw std::invalid_argument("a call takes distributed arrays or arrays on a GPU, not both");
    }
  }
}

}  // namespace

runtime::Returned OnRanks::run(const tr_value* arguments, tr_value* results,
                               const runtime::CallOptions& options) const {
  const Program& program = compiled().program;
  const std::span given(arguments, compiled().whole.parameters.size());
  runtime::CallOptions own = options;
  own.stream.gpu = compiled().place.value_or(options.stream.gpu);
  std::vector<uint64_t> call{compiled().identity.low, compiled().identity.high};
  for (const tr_value& argument : given) call.push_back(Shards::of(argument) != nullptr ? 1 : 0);

  runtime::Returned returned;
  std::vector<Part::Recut> recuts;
  uint32_t number = 0;
  try {
    number = Job::get().together(program.grid, digest(call), [&](Communicator& communicator) {
      require_one_kind(given, program.grid);
      Exchanger exchanger(communicator, program.steps, own.stream);
      agree_on(given, compiled().whole, exchanger);
      Part part(compiled(), exchanger, given, false);
      part.run([&](auto name, auto operands) { exchanger.call(name, operands); }, own);
      returned = Part::deliver(std::array{&part}, results);
      recuts = part.take_recuts();
    });
  } catch (...) {  // Another rank may have failed after this one was done.
    for (const tr_value& result : std::span(results, returned.count)) {
      const runtime::Block dropped(result.block);
    }
    throw;
  }
  for (Part::Recut& recut : recuts) {
    recut.shards->distribution = std::move(recut.distribution);
    recut.shards->local = std::move(recut.local);
  }
  for (int k = 0; k < returned.count; ++k) {
    Shards* made = Shards::of(results[k]);
    if (made != nullptr && made->birth.first == 0) made->birth = {number, k};
  }
  return returned;
}

void introduce(const tr_value& distributed) {
  Shards& shards = *Shards::of(distributed);
  std::vector<uint64_t> call = type_and_shape(distributed);
  call.push_back(shards.grid.width);
  shards.birth = {Job::get().together(shards.grid, digest(call), [](Communicator&) {}), 0};
}

OwnedArray gather(const tr_value& distributed) {
  const Shards& shards = *Shards::of(distributed);
  const Distribution& lies = shards.distribution;
  const Digest call{shards.birth.first, shards.birth.second};
  OwnedArray whole;
  Job::get().together(shards.grid, call, [&](Communicator& communicator) {
    const Position position = Position::of(shards.grid, communicator.rank());
    whole = OwnedArray::allocate(distributed.dtype, lies.whole(), TR_HOST);
    Exchanger(communicator, {}, {})
        .move({held_by({}, whole.value, position), lies.owned(position)}, whole.value,
              shards.local.value);
  });
  return whole;
}

}  // namespace treadle::mesh
