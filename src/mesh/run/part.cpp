#include "mesh/run/part.h"

#include <treadle/runtime/transfer.h>

#include <algorithm>
#include <map>

#include "targets/prelude/overlap.h"

namespace treadle::mesh {
namespace {

tr_value scalar_value(tr_dtype dtype, int64_t content) {
  return {.dtype = dtype, .rank = TR_SCALAR, .scalar = {static_cast<uint64_t>(content)}};
}

bool differ_in_halos_at_most(Cuts a, Cuts b) {
  for (Cuts* cuts : {&a, &b}) {
    for (Cut& cut : *cuts) cut.halo = {};
  }
  return a == b;
}

bool has_replicas(const Distribution& array, const Grid& grid) {
  Direction dealt = Direction::None;
  for (const Cut& cut : array.cuts) dealt = dealt | cut.direction;
  return grid.count(dealt) != grid.ranks();
}

}  // namespace

Spread held_by(const Distribution& distribution, const tr_value& array, const Position& position) {
  if (distribution.is_split()) return distribution.owned(position);
  return everywhere({std::begin(array.shape), std::begin(array.shape) + array.rank});
}

Part::Part(const Compiled& compiled, Exchanger& exchanger, std::span<const tr_value> arguments,
           bool aside)
    : compiled_(compiled),
      exchanger_(exchanger),
      position_(Position::of(compiled.program.grid, exchanger.communicator().rank())),
      arguments_(arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) locals_.push_back(block_of(i));
  if (aside) copy_written_replicas();
  locals_.push_back({scalar_value(TR_INT64, *position_.x.integer())});
  locals_.push_back({scalar_value(TR_INT64, *position_.y.integer())});
  if (compiled.program.function.parameters.size() > locals_.size()) {  // What meter() adds.
    locals_.push_back(OwnedArray::allocate(TR_BOOL, ir::Layout::dense({1}), TR_HOST));
  }
}

const ir::ArrayParameter* Part::array_at(size_t argument) const {
  return std::get_if<ir::ArrayParameter>(&compiled_.whole.parameters[argument]);
}

OwnedArray Part::block_of(size_t argument) {
  const tr_value& given = arguments_[argument];
  const Distribution& wanted = compiled_.program.parameters[argument];
  if (!compiled_.needs[argument]) return {scalar_value(TR_BOOL, 0)};
  if (Shards* shards = Shards::of(given)) return from_shards(argument, *shards);
  if (!wanted.is_split()) return {given};
  OwnedArray block =
      OwnedArray::allocate(given.dtype, wanted.block(), given.side, exchanger_.stream());
  if (array_at(argument)->reads) {
    exchanger_.move({wanted.owned(position_), held_by({}, given, position_)}, block.value, given);
  }
  return block;
}

OwnedArray Part::from_shards(size_t argument, Shards& shards) {
  const tr_value& given = arguments_[argument];
  const Distribution& wanted = compiled_.program.parameters[argument];
  bool is_first = true;
  for (size_t earlier = 0; earlier < argument; ++earlier) {
    if (Shards::of(arguments_[earlier]) != &shards) continue;
    is_first = false;
    if (!wanted.is_split() && !compiled_.program.parameters[earlier].is_split()) {
      return OwnedArray::share(locals_[earlier].value);
    }
  }
  if (is_first && wanted.is_split() && wanted.cuts == shards.distribution.cuts &&
      wanted.block() == shards.distribution.block()) {
    return OwnedArray::share(shards.local.value);
  }
  const ir::Layout& layout = wanted.is_split() ? wanted.block() : array_at(argument)->layout;
  OwnedArray block = OwnedArray::allocate(given.dtype, layout, TR_HOST);
  exchanger_.move({held_by(wanted, given, position_), shards.distribution.owned(position_)},
                  block.value, shards.local.value);
  // Unless someone views its memory, the array moves in, and the next call copies nothing. That
  // changes no message, so the ranks need not agree on it.
  if (shards.local.memory->references == 1 &&
      differ_in_halos_at_most(wanted.cuts, shards.distribution.cuts)) {
    shards.distribution = wanted;
    shards.local = OwnedArray::share(block.value);
  } else if (is_first && !shards.pinned && wanted.is_split() &&
             !has_replicas(wanted, shards.grid)) {
    recuts_.push_back({&shards, wanted, OwnedArray::share(block.value)});
  }
  return block;
}

void Part::copy_written_replicas() {
  // Those of a group may overlap, and so move as one stretch of memory.
  std::map<int, std::vector<size_t>> groups;
  for (size_t i = 0; i < arguments_.size(); ++i) {
    const ir::ArrayParameter* array = array_at(i);
    if (array == nullptr || locals_[i].memory || !compiled_.needs[i]) continue;
    if (array->overlap_group != 0) groups[array->overlap_group].push_back(i);
    if (array->overlap_group == 0 && array->writes) groups[-static_cast<int>(i)] = {i};
  }
  for (const auto& [group, members] : groups) {
    tr_span all{UINTPTR_MAX, 0};
    for (const size_t i : members) {
      const tr_span own = tr_span_of(&arguments_[i]);
      if (own.begin != own.end) all = {std::min(all.begin, own.begin), std::max(all.end, own.end)};
    }
    if (all.end == 0) continue;
    all.begin -= all.begin % 16;
    const runtime::Block memory = runtime::allocate_host(all.end - all.begin);
    for (const size_t i : members) {
      tr_value copy = arguments_[i];
      copy.block = memory.get();
      copy.data = static_cast<std::byte*>(memory->data) +
                  (reinterpret_cast<uintptr_t>(copy.data) - all.begin);
      copy.read_only = 0;
      runtime::transfer(copy, arguments_[i]);
      locals_[i] = OwnedArray::share(copy);
    }
  }
}

void Part::run(const runtime::Routines& routines, runtime::CallOptions options) {
  std::vector<tr_value> arguments;
  for (const OwnedArray& local : locals_) arguments.emplace_back(local.value).block = nullptr;
  const driver::Executable& executable = *compiled_.local.executable;
  std::vector<tr_value> results(executable.result_capacity());
  options.mesh = &routines;
  const runtime::Returned returned = executable.run(arguments.data(), results.data(), options);
  form_ = returned.form;
  for (const tr_value& result : std::span(results).first(returned.count)) {
    results_.push_back({result, runtime::Block(result.rank != TR_SCALAR ? result.block : nullptr)});
  }
}

}  // namespace treadle::mesh
