#include "passes/sweeps/split_interiors.h"

#include "ir/builder.h"
#include "passes/common.h"
#include "passes/sweeps/interior.h"

namespace treadle::passes {
namespace {

using namespace ir;

constexpr double shortest_split_row = 16;

Stmt split_rows(const Stmt& stmt, const Interior& interior) {
  const Map& map = *stmt.as<Map>();
  const Axis& row = map.axes.back();
  Builder builder(stmt.where());
  const Expr begin = builder.let("from", min(interior.axes.back().begin, row.end));
  const Expr end = builder.let("to", select(interior.contains(map.axes, map.axes.size() - 1),
                                            max(interior.axes.back().end, begin), begin));
  builder.add(duplicate(Stmt(Map{{{row.var, begin, end}}, interior.body}, stmt.where())));
  builder.loop("edge", row.begin, row.end - (end - begin), [&](const Expr& edge) {
    builder.add(Let{row.var, select(lt(edge, begin), edge, edge + (end - begin))});
    builder.add(map.body);
  });
  return map_over({map.axes.begin(), map.axes.end() - 1}, builder.finish(), stmt.where());
}

}  // namespace

Function split_interiors(const Function& function, Remarks& remarks) {
  const analysis::Sizes sizes(function);
  auto facts = analysis::Facts::throughout(function);
  return function.with_body(rewrite(function.body, [&](const Stmt& stmt) {
    if (!is_sweep(stmt)) return stmt;
    const Axes& axes = stmt.as<Map>()->axes;
    if (sizes.planned_count(axes.back().extent()) < shortest_split_row) return stmt;
    const Interior interior = interior_of(stmt, facts, sizes);
    if (interior.contains(axes, axes.size()).is_true()) return stmt;
    remarks.done(stmt.where(), "treats its edges apart from its interior");
    return split_rows(stmt, interior);
  }));
}

}  // namespace treadle::passes
