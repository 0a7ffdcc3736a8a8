#include "targets/cpu/schedule/trim_reductions.h"

#include <algorithm>

#include "analysis/facts.h"
#include "analysis/sizes.h"
#include "ir/linear.h"
#include "passes/common.h"

namespace treadle::cpu {
namespace {

using namespace ir;

/// A shorter one does better with its bounds fixed, and a lane for each result.
constexpr double shortest_trimmed = 64;

/// What is left of `condition` once its comparisons of the counter have been moved into `axis`.
Expr moved_into(Axis& axis, const Expr& condition, const Stmt& reduce,
                const analysis::Facts& facts) {
  if (condition.is(Op::And)) {
    const Expr first = moved_into(axis, condition[0], reduce, facts);
    return both(first, moved_into(axis, condition[1], reduce, facts));
  }
  const auto is_index = [&](const Expr& side) { return passes::is_modest(side, facts); };
  if (!(condition.is(Op::Lt) || condition.is(Op::Le)) ||
      !std::ranges::all_of(condition.operands(), is_index))
    return condition;
  const Expr negative = condition[0] - condition[1] - (condition.is(Op::Le) ? 1 : 0);
  const int64_t factor = Linear::of(negative).factor_of(axis.var);
  if (std::abs(factor) != 1) return condition;
  const Expr rest = negative - factor * Expr(axis.var);
  if (!passes::is_invariant(rest, reduce)) return condition;
  if (factor > 0) {
    axis.end = min(axis.end, -rest);
  } else {
    axis.begin = max(axis.begin, rest + 1);
  }
  return boolean(true);
}

}  // namespace

Function trim_reductions(const Function& function, passes::Remarks& remarks) {
  const auto has_neutral_terms = [](const Stmt& stmt) {
    const auto* reduce = stmt.as<Reduce>();
    if (reduce == nullptr || reduce->axes.size() > 1 || reduce->reductions.size() > 1) return false;
    const auto& [result, op, value] = reduce->reductions[0];
    return (value.is(Op::IfElse) || value.is(Op::Select)) &&
           value[2] == Expr(identity(op, result.type())) &&
           std::ranges::all_of(statements(reduce->body), &Stmt::is<Let>);
  };
  if (!contains(function.body, has_neutral_terms)) return function;
  const analysis::Memory memory(function);
  const analysis::Sizes sizes(function);
  const auto facts = analysis::Facts::throughout(function);
  return function.with_body(rewrite(function.body, [&](const Stmt& stmt) {
    if (!has_neutral_terms(stmt)) return stmt;
    Reduce reduce = *stmt.as<Reduce>();
    Axis& axis = reduce.axes[0];
    if (sizes.planned_count(axis.extent()) < shortest_trimmed ||
        sizes.jumpiness(stmt, axis.var, memory) >= 1)
      return stmt;
    Expr& term = reduce.reductions[0].value;
    const Expr left = moved_into(axis, term[0], stmt, facts);
    if (left == term[0]) return stmt;
    term = with_operands(term, {left, term[1], term[2]});
    remarks.done(stmt.where(), "skips the terms that change nothing");
    return Stmt(reduce, stmt.where());
  }));
}

}  // namespace treadle::cpu
