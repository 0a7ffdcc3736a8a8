#include "passes/cleanup/hoist_checks.h"

#include <algorithm>

#include "analysis/facts.h"
#include "ir/linear.h"
#include "ir/visit.h"
#include "passes/common.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// For a condition that holds at the first iteration: the first counter at which it fails, which
/// may be past the end. Nothing if it is not built of simple bounds on the counter.
Expr first_failure(const Expr& condition, const Axis& axis, const analysis::Facts& facts) {
  if (!uses(condition, axis.var)) return axis.end;
  if (condition.is(Op::And)) {
    const Expr a = first_failure(condition[0], axis, facts);
    const Expr b = first_failure(condition[1], axis, facts);
    return a && b ? min(a, b) : Expr();
  }
  if (condition.is(Op::Or) && !uses(condition[0], axis.var)) {
    const Expr otherwise = first_failure(condition[1], axis, facts);
    return otherwise ? select(condition[0], axis.end, otherwise) : Expr();
  }
  const bool ordering = condition.is(Op::Lt) || condition.is(Op::Le);
  if (!ordering || condition[0].type() != Type::Int64) return {};
  // The slack, and the counter at which it runs out, must not overflow.
  constexpr int64_t far = int64_t{1} << 60;
  for (const Expr& part : {condition[0], condition[1], axis.begin}) {
    const analysis::Range range = facts.range(substitute(part, {{axis.var, axis.begin}}));
    if (range.low < -far || range.high > far) return {};
  }
  const Expr slack = condition[1] - condition[0] - (condition.is(Op::Lt) ? 1 : 0);
  const int64_t slope = Linear::of(slack).factor_of(axis.var);
  if (slope == 0 || uses(slack - Expr(axis.var) * slope, axis.var)) return {};
  if (slope > 0) return axis.end;
  return axis.begin + floor_div(substitute(slack, {{axis.var, axis.begin}}), -slope) + 1;
}

/// The check of iteration `counter`, if the loop gets that far.
Stmt check_at(const Stmt& stmt, const Axis& axis, const Expr& counter) {
  Check check = *substitute(stmt, {{axis.var, counter}}).as<Check>();
  check.condition = either(le(axis.end, counter), check.condition);
  return {check, stmt.where()};
}

Stmt hoist_from(const Stmt& stmt, const analysis::Facts& facts, Remarks& remarks) {
  const auto* loop = stmt.as<Loop>();
  if (loop == nullptr || may_jump_out(loop->body) || !raises_one_type(loop->body)) return stmt;
  const Axis& axis = loop->axis;
  if (axis.begin.reads_memory() || axis.end.reads_memory()) return stmt;

  Stmts ahead;
  Stmts on_counter;
  Stmts rest;
  Expr limit = axis.end;
  for (const Stmt& inner : statements(loop->body)) {
    bool movable = inner.is<Check>();
    for_each_expr(inner,
                  [&](const Expr& expr) { movable = movable && is_invariant(expr, loop->body); });
    const Expr failure =
        movable ? first_failure(inner.as<Check>()->condition, axis, facts) : Expr();
    if (!failure) {
      rest.push_back(inner);
      continue;
    }
    ahead.push_back(check_at(inner, axis, axis.begin));
    if (failure != axis.end) on_counter.push_back(inner);
    limit = min(limit, failure);
    remarks.done(inner.where(), "is checked ahead of its loop, not in each iteration");
  }
  if (ahead.empty()) return stmt;
  for (const Stmt& check : on_counter)
    ahead.push_back(check_at(check, axis, max(limit, axis.begin)));
  ahead.emplace_back(Loop{axis, seq(rest)}, stmt.where());
  return seq(ahead);
}

}  // namespace

Function hoist_checks(const Function& function, Remarks& remarks) {
  const auto facts = analysis::Facts::throughout(function);
  return function.with_body(
      rewrite(function.body, [&](const Stmt& stmt) { return hoist_from(stmt, facts, remarks); }));
}

}  // namespace treadle::passes
