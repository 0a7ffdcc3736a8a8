#include "targets/cpu/schedule/hoist_divisions.h"

#include "ir/builder.h"
#include "passes/common.h"

namespace treadle::cpu {
namespace {

using namespace ir;

/// Outer loops come first, so that a division moves once, and as far as it can.
Stmt with_divisions_ahead(const Stmt& stmt) {
  const Axes axes = axes_of(stmt);
  if (axes.empty() || axes[0].schedule == Schedule::Threads)
    return map_children(stmt, with_divisions_ahead);
  Builder builder(stmt.where());
  std::unordered_map<Expr, Expr> named;
  const auto name = [&](const Expr& expr) {
    if (!divides_by_variable(expr)) return expr;
    Expr& known = named[expr];
    if (!known) known = passes::is_invariant(expr, stmt) ? builder.let("quotient", expr) : expr;
    return known;
  };
  builder.add(map_children(
      stmt, [&](const Stmt& body) { return with_divisions_ahead(rewrite_exprs(body, name)); }));
  return builder.finish();
}

}  // namespace

bool divides_by_variable(const Expr& expr) {
  return (expr.is(Op::FloorDiv) || expr.is(Op::Mod) || expr.is(Op::TruncDiv) || expr.is(Op::Rem)) &&
         is_integer(expr.type()) && expr[1].constant() == nullptr;
}

Function hoist_divisions(const Function& function, passes::Remarks& /*remarks*/) {
  bool has_any = false;
  walk_exprs(function.body, [&](const Expr& expr) { has_any |= divides_by_variable(expr); });
  return has_any ? function.with_body(with_divisions_ahead(function.body)) : function;
}

}  // namespace treadle::cpu
