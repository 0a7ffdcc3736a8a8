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

class InteriorFinder {
 public:
  InteriorFinder(const Stmt& map, analysis::Facts& facts, const analysis::Sizes& sizes)
      : map_(map), facts_(facts), sizes_(sizes), interior_(map.as<Map>()->axes) {
    walk(body_of(map), [&](const Stmt& stmt) {
      for (const Axis& axis : axes_of(stmt)) window_.push_back(axis);
    });
  }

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

  /// Beside inner loops, choices that are made once for each point cost too little to matter.
  bool pays() const { return window_.empty() || slides_; }

 private:
  void meet(const Expr& expr) {
    if (expr.op() == nullptr || expr.operands().size() != 2 || expr[0].type() != Type::Int64 ||
        expr.is(Op::Add) || expr.is(Op::Sub) || expr.is(Op::Mul))
      return;
    if (!is_modest(expr[0], facts_) || !is_modest(expr[1], facts_)) return;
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
      if (std::abs(factor) != 1) continue;
      const Expr rest = value - factor * Expr(axis.var);
      const auto [earliest, latest] = over_window(factor > 0 ? -rest : rest + 1);
      if (!is_invariant(latest, map_)) continue;
      const double edge = widest_edge * sizes_.count(axis.extent());
      const bool near_begin = sizes_.count(max(latest - axis.begin, 0)) <= edge;
      if (!near_begin && sizes_.count(max(axis.end - earliest, 0)) > edge) continue;
      Expr& bound = near_begin ? interior_[d].begin : interior_[d].end;
      const Expr tighter = facts_.simplify(near_begin ? max(bound, latest) : min(bound, earliest));
      narrowed_ |= tighter != bound;
      slides_ |= earliest != latest;
      bound = tighter;
    }
  }

  /// The least and the greatest that the counters of the inner loops make of a sum.
  std::pair<Expr, Expr> over_window(const Expr& sum) const {
    Expr least = sum;
    Expr greatest = sum;
    for (const Axis& axis : window_) {
      const int64_t factor = Linear::of(sum).factor_of(axis.var);
      if (factor == 0) continue;
      const Expr to_first = factor * (axis.begin - axis.var);
      const Expr to_last = factor * (axis.end - 1 - axis.var);
      least = least + (factor > 0 ? to_first : to_last);
      greatest = greatest + (factor > 0 ? to_last : to_first);
    }
    return {least, greatest};
  }

  const Stmt& map_;
  analysis::Facts& facts_;
  const analysis::Sizes& sizes_;
  Axes interior_;
  Axes window_;
  bool narrowed_ = false;
  bool slides_ = false;
};

}  // namespace

bool is_sweep(const Stmt& stmt) {
  return !ir::contains<Reduce, Loop, Block>(stmt) && is_windowed_sweep(stmt);
}

bool is_windowed_sweep(const Stmt& stmt) {
  const auto is_plain = [](const Axis& axis) {
    return axis.schedule == Schedule::Unset && !axis.begin.reads_memory() &&
           !axis.end.reads_memory();
  };
  const auto* map = stmt.as<Map>();
  if (map == nullptr || !std::ranges::all_of(map->axes, is_plain)) return false;
  const auto is_window = [&](const Axis& axis) {
    return is_plain(axis) && is_invariant(axis.begin, stmt) && is_invariant(axis.end, stmt);
  };
  return !ir::contains<Map, Scan, While, Library>(map->body) &&
         !ir::contains(map->body, [&](const Stmt& each) {
           return (each.is<Allocate>() && each.as<Allocate>()->storage != Storage::Register) ||
                  !std::ranges::all_of(axes_of(each), is_window);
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
  if (!finder.pays()) return {axes_of(sweep), body_of(sweep)};
  return {finder.interior(), body};
}

}  // namespace treadle::passes
