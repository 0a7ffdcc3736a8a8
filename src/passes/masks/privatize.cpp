#include "passes/masks/privatize.h"

#include <algorithm>

#include "analysis/facts.h"
#include "passes/common.h"
#include "passes/masks/scatters.h"
#include "passes/scopes.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// An axis this long can be cut finely enough for any processor.
constexpr double long_enough_to_cut = 512;

/// False if one array is updated by two operations.
bool find_targets(const Stmt& stmt, double times, const analysis::Memory& memory,
                  const analysis::Sizes& sizes, Scatter& scatter) {
  bool is_uniform = true;
  if (const auto* store = stmt.as<Store>(); store != nullptr && store->atomic) {
    const Scatter::Target first{*store->atomic, memory.layout(store->buffer)->shape};
    Scatter::Target& target = scatter.targets.try_emplace(store->buffer, first).first->second;
    target.counts = target.counts && first.op == Op::Add && store->value == Expr(1);
    is_uniform = target.op == first.op;
    scatter.updates_per_point = std::max(scatter.updates_per_point, times);
  }
  times *= sizes.points(axes_of(stmt));
  for_each_child(stmt, [&](const Stmt& child) {
    is_uniform &= find_targets(child, times, memory, sizes, scatter);
  });
  return is_uniform;
}

/// An atomic store as a statement that only reads its operands.
Stmt without_update(const Stmt& stmt) {
  if (!is_atomic_store(stmt)) return stmt;
  Exprs operands = stmt.as<Store>()->indices;
  operands.push_back(stmt.as<Store>()->value);
  return Return{{operands.begin(), operands.end()}};
}

}  // namespace

std::optional<Scatter> Scatter::of(const Stmt& stmt, const analysis::Memory& memory,
                                   const analysis::Sizes& sizes) {
  const auto* map = stmt.as<Map>();
  if (map == nullptr || map->axes[0].schedule != Schedule::Unset ||
      !contains(stmt, is_atomic_store) ||
      contains<Library, Transfer, Slot, Bind, Alias, Free>(stmt)) {
    return std::nullopt;
  }
  const analysis::Buffers outside = free_symbols(stmt).buffers;
  const auto is_foreign = [&](const Stmt& s) {
    return is_atomic_store(s) && (!outside.contains(s.as<Store>()->buffer) ||
                                  memory.layout(s.as<Store>()->buffer) == nullptr);
  };
  Scatter scatter{*map};
  if (contains(stmt, is_foreign) || !find_targets(map->body, 1, memory, sizes, scatter))
    return std::nullopt;
  const analysis::Effects others = analysis::effects_of(rewrite(stmt, without_update));
  for (const auto& [buffer, target] : scatter.targets) {
    if (memory.conflict({.writes = {buffer}}, others)) return std::nullopt;
  }
  scatter.reads_its_own = memory.may_overlap(others.reads, others.writes);
  const auto length = [&](size_t d) { return sizes.planned_count(map->axes[d].extent()); };
  for (size_t d = 1; d < map->axes.size() && length(scatter.along) < long_enough_to_cut; ++d) {
    if (length(d) > length(scatter.along)) scatter.along = d;
  }
  return scatter;
}

Expr Scatter::elements() const {
  Expr all = 0;
  for (const auto& [buffer, target] : targets) all = all + product(target.shape);
  return all;
}

Expr Scatter::updates() const {
  return point_count(map.axes) * static_cast<int64_t>(updates_per_point);
}

Axes Scatter::axes_of_piece(const Expr& piece, const Expr& count) const {
  Axes axes = map.axes;
  const bool is_long = along + 1 == axes.size() && updates_per_point <= warp_size;
  axes[along] = piece_of(axes[along], piece, count, is_long ? warp_size : 1);
  return axes;
}

Stmt Scatter::with_stores(const Stmt& body,
                          FunctionRef<Store(const Store&, const Expr&)> change) const {
  return rewrite(body, [&](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    if (store == nullptr || !targets.contains(store->buffer)) return stmt;
    const Layout flat = Layout::dense(targets.at(store->buffer).shape);
    return Stmt(change(*store, flat.offset(store->indices)), stmt.where());
  });
}

Function privatize(const Function& function, const Copying& copying, Remarks& remarks) {
  const analysis::Memory memory(function);
  const analysis::Sizes sizes(function);
  const auto facts = analysis::Facts::throughout(function);
  const auto in_pieces = [&](const Stmt& stmt) -> Stmt {
    const std::optional<Scatter> scatter = Scatter::of(stmt, memory, sizes);
    // A choice that is left to run time makes the program longer, so the hints must favour it.
    if (!scatter || sizes.count(scatter->updates()) < static_cast<double>(copying.shortest))
      return {};
    const Expr length = max(scatter->elements() * copying.per_element, copying.shortest);
    const Expr pieces = min(min(floor_div(scatter->updates(), length), copying.most_pieces),
                            scatter->map.axes[scatter->along].extent());
    Builder builder(stmt.where());
    builder.branch(
        facts.simplify(both(le(2, pieces), copying.condition(*scatter))),
        [&] {
          copying.add(*scatter, builder.let("pieces", pieces), builder);
          remarks.done(stmt.where(), copying.remark);
        },
        [&] { builder.add(stmt); });
    return builder.finish();
  };
  return function.with_body(rewrite_outer(function.body, in_pieces));
}

}  // namespace treadle::passes
