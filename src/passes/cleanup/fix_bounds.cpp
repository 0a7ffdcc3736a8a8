#include "passes/cleanup/fix_bounds.h"

#include "ir/builder.h"
#include "ir/visit.h"

namespace treadle::passes {

using namespace ir;

Function fix_bounds(const Function& function, Remarks& /*remarks*/) {
  return function.with_body(rewrite(function.body, [](const Stmt& stmt) {
    const Axes axes = axes_of(stmt);
    if (axes.empty()) return stmt;
    // A statement's bounds are the first of its own expressions.
    size_t bounds = 2 * axes.size();
    Builder builder(stmt.where());
    builder.add(map_exprs(stmt, [&](const Expr& expr) {
      if (bounds == 0) return expr;
      --bounds;
      return expr.reads_memory() ? builder.let("bound", expr) : expr;
    }));
    return builder.finish();
  }));
}

}  // namespace treadle::passes
