#include "passes/sweeps/interior.h"

#include <algorithm>

#include "passes/common.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// An edge is at most this share of an axis.
constexpr double widest_edge = 0.125;
/// A choice may become affine only once another has been made.
constexpr int most_interior_rounds = 4;
constexpr int64_t largest_index = int64_t{1} << 56;

class InteriorFinder {
 public:
  InteriorFinder(const Stmt& map, analysis::Facts& facts, const analysis::Sizes& sizes)
      : map_(map), facts_(facts), sizes_(sizes), interior_(map.as<Map>()->axes) {}

  /// The body as it is within interior().
  Stmt find() {
    Stmt body = map_.as<Map>()->body;
    for (int round = 0; round < most_interior_rounds; ++round) {
      narrowed_ = false;
      walk_exprs(body, [&](const Expr& expr) { meet(expr); });
      if (!narrowed_) break;
      const analysis::Facts::Scope scope(facts_);
      for (const Axis& axis : interior_) facts_.assume(axis);
      body = rewrite(body, [&](const Stmt& stmt) {
        return map_exprs(stmt, [&](const Expr& expr) { return facts_.simplify(expr); });
      });
    }
    return body;
  }

  const Axes& interior() const { return interior_; }

 private:
  void meet(const Expr& expr) {
    if (expr.op() == nullptr || expr.operands().size() != 2 || expr[0].type() != Type::Int64 ||
        expr.is(Op::Add) || expr.is(Op::Sub) || expr.is(Op::Mul))
      return;
    // A number near the ends of int64 is no index, and its difference from one may overflow.
    const auto is_modest = [&](const Expr& side) {
      return !side.reads_memory() && facts_.proves(within(side, -largest_index, largest_index));
    };
    if (!std::ranges::all_of(expr.operands(), is_modest)) return;
    if (expr.is(Op::Lt) || expr.is(Op::Min) || expr.is(Op::Max)) cut(expr[0] - expr[1]);
    if (expr.is(Op::Le) || expr.is(Op::Eq) || expr.is(Op::Ne)) cut(expr[0] - expr[1] - 1);
    if (expr.is(Op::Eq) || expr.is(Op::Ne)) cut(expr[0] - expr[1]);
    if (expr.is(Op::Mod) && is_invariant(expr[1], map_)) {
      for (const Axis& axis : map_.as<Map>()->axes) {
        if (2 * sizes_.count(expr[1]) < sizes_.count(axis.extent()) || !uses(expr[0], axis.var))
          continue;
        cut(expr[0]);
        cut(expr[0] - expr[1]);
      }
    }
  }

  /// Narrows the interior so that `value` is negative in all of it, or in none.
  void cut(const Expr& value) {
    for (size_t d = 0; d < interior_.size(); ++d) {
      const Axis& axis = map_.as<Map>()->axes[d];
      const int64_t factor = Linear::of(value).factor_of(axis.var);
      const Expr rest = value - factor * Expr(axis.var);
      if (std::abs(factor) != 1 || !is_invariant(rest, map_)) continue;
      const Expr first_after = factor > 0 ? -rest : rest + 1;
      const double edge = widest_edge * sizes_.count(axis.extent());
      const bool near_begin = sizes_.count(max(first_after - axis.begin, 0)) <= edge;
      if (!near_begin && sizes_.count(max(axis.end - first_after, 0)) > edge) continue;
      Expr& bound = near_begin ? interior_[d].begin : interior_[d].end;
      const Expr tighter =
          facts_.simplify(near_begin ? max(bound, first_after) : min(bound, first_after));
      narrowed_ |= tighter != bound;
      bound = tighter;
    }
  }

  const Stmt& map_;
  analysis::Facts& facts_;
  const analysis::Sizes& sizes_;
  Axes interior_;
  bool narrowed_ = false;
};

}  // namespace

bool is_sweep(const Stmt& stmt) {
  const auto is_plain = [](const Axis& axis) {
    return axis.schedule == Schedule::Unset && !axis.begin.reads_memory() &&
           !axis.end.reads_memory();
  };
  const auto* map = stmt.as<Map>();
  return map != nullptr && std::ranges::all_of(map->axes, is_plain) &&
         !ir::contains<Map, Reduce, Scan, Loop, While, Block, Library>(map->body) &&
         !ir::contains(map->body, [](const Stmt& each) {
           return each.is<Allocate>() && each.as<Allocate>()->storage != Storage::Register;
         });
}

Expr Interior::contains(const Axes& whole, size_t count) const {
  Expr inside = boolean(true);
  for (size_t d = 0; d < count; ++d) {
    const Axis& axis = axes[d];
    if (axis.begin != whole[d].begin) inside = both(inside, le(axis.begin, axis.var));
    if (axis.end != whole[d].end) inside = both(inside, lt(axis.var, axis.end));
  }
  return inside;
}

Interior interior_of(const Stmt& sweep, analysis::Facts& facts, const analysis::Sizes& sizes) {
  InteriorFinder finder(sweep, facts, sizes);
  const Stmt body = finder.find();
  return {finder.interior(), body};
}

}  // namespace treadle::passes
