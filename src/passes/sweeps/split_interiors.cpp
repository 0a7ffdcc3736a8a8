#include "passes/sweeps/split_interiors.h"

#include "ir/builder.h"
#include "passes/common.h"
#include "passes/sweeps/interior.h"

namespace treadle::passes {
namespace {

using namespace ir;

constexpr double shortest_split_row = 16;

}  // namespace

Stmt split_part(const Stmt& sweep, const Axis& part, analysis::Facts& facts,
                const analysis::Sizes& sizes) {
  if (!is_windowed_sweep(sweep)) return {};
  const auto& [whole, body] = *sweep.as<Map>();
  if (sizes.planned_count(whole.back().extent()) < shortest_split_row) return {};
  const Interior interior = interior_of(sweep, facts, sizes);
  if (interior.contains(whole, whole.size()).is_true()) return {};

  Axes axes = whole;
  axes[0] = part;
  const Axis& row = axes.back();
  Axis inside = interior.axes.back();
  if (row.begin != whole.back().begin) inside.begin = max(inside.begin, row.begin);
  if (row.end != whole.back().end) inside.end = min(inside.end, row.end);
  Builder builder(sweep.where());
  const Expr begin = builder.let("from", min(inside.begin, row.end));
  const Expr end = builder.let(
      "to", select(interior.contains(whole, whole.size() - 1), max(inside.end, begin), begin));
  const auto add_part = [&](const Expr& from, const Expr& to, const Stmt& work) {
    builder.add(duplicate(Stmt(Map{{{row.var, from, to}}, work}, sweep.where())));
  };
  add_part(begin, end, interior.body);
  if (is_sweep(sweep)) {
    builder.loop("edge", row.begin, row.end - (end - begin), [&](const Expr& edge) {
      builder.add(Let{row.var, select(lt(edge, begin), edge, edge + (end - begin))});
      builder.add(body);
    });
  } else {  // A window makes the edges wide, and each of their points costly.
    add_part(row.begin, begin, body);
    add_part(end, row.end, body);
  }
  return map_over({axes.begin(), axes.end() - 1}, builder.finish(), sweep.where());
}

Function split_interiors(const Function& function, Remarks& remarks) {
  const analysis::Sizes sizes(function);
  auto facts = analysis::Facts::throughout(function);
  return function.with_body(rewrite(function.body, [&](const Stmt& stmt) {
    Stmt split = stmt.is<Map>() ? split_part(stmt, axes_of(stmt)[0], facts, sizes) : Stmt();
    if (split.empty()) return stmt;
    remarks.done(stmt.where(), "treats its edges apart from its interior");
    return split;
  }));
}

}  // namespace treadle::passes
