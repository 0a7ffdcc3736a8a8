#include "passes/reductions/multiply_in_order.h"

#include <algorithm>

#include "passes/common.h"
#include "passes/reductions/totals.h"

namespace treadle::passes {
namespace {

using namespace ir;

bool is_float_product(const Reduction& reduction) {
  return reduction.op == Op::Mul && is_inexact(reduction.result.type());
}

Stmt product_in_order(const Stmt& stmt) {
  const auto* scan = stmt.as<Scan>();
  const auto* reduce = stmt.as<Reduce>();
  const bool multiplies =
      (scan != nullptr && is_float_product(scan->prefix)) ||
      (reduce != nullptr && std::ranges::any_of(reduce->reductions, is_float_product));
  if (!multiplies) return stmt;
  if (scan != nullptr) return in_order(stmt);
  // One run over all axes: products of rows could overflow too.
  Builder builder(stmt.where());
  const Expr steps = point_count(reduce->axes);
  Totals totals(builder, *reduce, steps);
  totals.add(steps, [&](const Expr& step, const Expr& /*lane*/) {
    return add_iteration(builder, *reduce, counters_at(reduce->axes, step));
  });
  declare_results(builder, *reduce, totals.joined());
  return builder.finish();
}

}  // namespace

Function multiply_in_order(const Function& function, Remarks& /*remarks*/) {
  return function.with_body(rewrite(function.body, product_in_order));
}

}  // namespace treadle::passes
