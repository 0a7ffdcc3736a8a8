#include "targets/cuda/schedule/shared_copies.h"

#include <algorithm>
#include <bit>

#include "passes/common.h"
#include "passes/masks/privatize.h"
#include "passes/masks/scatters.h"

namespace treadle::cuda {
namespace {

using namespace ir;
using passes::Scatter;

/// Of shared memory. Several blocks then fit on a multiprocessor.
constexpr int64_t copy_bytes = 32 << 10;
/// An iteration with more is for a warp, and not for one thread of a block.
constexpr double most_updates_per_thread = 64;
/// So many updates of one element, one after another, take longer than a launch.
constexpr double most_contended_updates = 256;

/// Shared memory adds 32-bit integers in one instruction, and all else in a loop.
Type type_in_block(const Scatter& scatter, const Buffer& buffer) {
  const bool is_small = scatter.targets.at(buffer).counts &&
                        !contains<Map, Reduce, Scan, Loop, While>(scatter.map.body) &&
                        le(passes::point_count(scatter.map.axes), 1 << 26).is_true();
  return is_small ? Type::Int32 : buffer.type();
}

/// The elements that a block has room for, of a target whose size is not known.
int64_t room_for(const Scatter& scatter, const Buffer& buffer) {
  const auto known = product(scatter.targets.at(buffer).shape).integer();
  return known.value_or(copy_bytes / std::ssize(scatter.targets) /
                        size_of(type_in_block(scatter, buffer)));
}

int64_t bytes_in_block(const Scatter& scatter) {
  int64_t bytes = 1;
  for (const auto& [buffer, target] : scatter.targets)
    bytes += room_for(scatter, buffer) * size_of(type_in_block(scatter, buffer));
  return bytes;
}

Expr fit_in_block(const Scatter& scatter) {
  if (scatter.updates_per_point > most_updates_per_thread ||
      (scatter.reads_its_own && contains<Check>(scatter.map.body))) {
    return boolean(false);
  }
  Expr fit = boolean(bytes_in_block(scatter) <= copy_bytes + 1);
  for (const auto& [buffer, target] : scatter.targets)
    fit = both(fit, le(product(target.shape), room_for(scatter, buffer)));
  return fit;
}

/// The threads of a block share no iterations that may fail.
void add_checks_ahead(Scatter& scatter, Builder& builder) {
  if (!contains<Check>(scatter.map.body)) return;
  const analysis::Buffers outside = analysis::effects_of(scatter.map.body).writes;
  builder.add(duplicate(rewrite(Stmt(scatter.map, builder.location()), [&](const Stmt& s) {
    return s.is<Store>() && outside.contains(s.as<Store>()->buffer) ? Stmt() : s;
  })));
  scatter.map.body =
      rewrite(scatter.map.body, [](const Stmt& s) { return s.is<Check>() ? Stmt() : s; });
}

void add_for_blocks(Scatter scatter, const Expr& count, Builder& builder) {
  add_checks_ahead(scatter, builder);
  // The lanes of a warp would fight over a few elements, so each has several copies, side by
  // side.
  const auto ways = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(
      std::clamp<int64_t>(copy_bytes / 2 / bytes_in_block(scatter), 1, warp_size))));
  const Expr way = mod(scatter.map.axes.back().var, ways);
  builder.map("piece", 0, count, [&](const Expr& piece) {
    std::map<Buffer, Buffer> copy_of;
    for (const auto& entry : scatter.targets) {
      const Type type = type_in_block(scatter, entry.first);
      const Buffer copy = copy_of[entry.first] =
          builder.allocate(entry.first.name(), type, {room_for(scatter, entry.first) * ways});
      builder.map("i", 0, product(entry.second.shape) * ways, [&](const Expr& i) {
        builder.store(copy, {i}, identity(entry.second.op, type));
      });
    }
    const Stmt body = scatter.with_stores(scatter.map.body, [&](const Store& store, const Expr& i) {
      const Buffer& copy = copy_of[store.buffer];
      return Store{copy, {i * ways + way}, cast(copy.type(), store.value), store.atomic};
    });
    builder.add(
        duplicate(Stmt(Map{scatter.axes_of_piece(piece, count), body}, builder.location())));
    for (const auto& entry : scatter.targets) {
      const Op op = entry.second.op;
      const Buffer& copy = copy_of[entry.first];
      builder.map(entry.second.shape, [&](const Exprs& at) {
        const Expr i = Layout::dense(entry.second.shape).offset(at);
        // Neighbouring threads start at different copies, and so in different banks.
        const Expr total = builder.reduce(op, {ways}, [&](const Exprs& k) {
          return load(copy, {i * ways + mod(i + k[0], ways)});
        });
        builder.when(ne(total, identity(op, copy.type())), [&] {
          builder.add(Store{entry.first, at, cast(entry.first.type(), total), op});
        });
      });
    }
  });
}

}  // namespace

Function scatter_to_copies(const Function& function, passes::Remarks& remarks) {
  if (!contains(function.body, passes::is_atomic_store)) return function;
  const passes::Copying copying{
      .shortest = 1 << 11,
      .per_element = 2,
      .most_pieces = 512,
      .remark = "scatters into copies in each block's shared memory",
      .condition = fit_in_block,
      .add = add_for_blocks,
  };
  return passes::privatize(function, copying, remarks);
}

bool needs_shared_copies(const Stmt& stmt, const analysis::Memory& memory,
                         const analysis::Sizes& sizes) {
  const std::optional<Scatter> scatter = Scatter::of(stmt, memory, sizes);
  return scatter && !fit_in_block(*scatter).is_false() &&
         sizes.count(scatter->updates()) >
             most_contended_updates * std::max(sizes.count(scatter->elements()), 64.0);
}

}  // namespace treadle::cuda
