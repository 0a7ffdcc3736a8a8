#include "passes/loops/count_whiles.h"

#include <algorithm>

#include "analysis/handovers.h"
#include "analysis/sources.h"
#include "ir/builder.h"
#include "passes/cleanup/reuse_values.h"
#include "passes/cleanup/simplify.h"
#include "passes/common.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// How often `stays` holds, from the cell's present value on; unset if that cannot be told.
Expr trips_while(const Expr& stays, const analysis::Handovers::Handover& counter,
                 const analysis::Facts& facts) {
  const Expr moved = counter.step();
  const int64_t step = moved ? moved.integer().value_or(0) : 0;
  if (step == 0 || !is_modest(moved, facts) || (!stays.is(Op::Lt) && !stays.is(Op::Le)) ||
      stays[0].type() != Type::Int64)
    return {};
  // It goes on while `ahead < bound`, and `ahead` grows.
  const Expr ahead = load(counter.cell) * (step > 0 ? 1 : -1);
  const Expr bound = stays[1] - stays[0] + ahead + (stays.is(Op::Le) ? 1 : 0);
  if (!is_modest(bound, facts)) return {};
  const Expr start = load(counter.cell);
  return ceil_div(step > 0 ? bound - min(start, bound) : bound + max(start, -bound),
                  std::abs(step));
}

Stmt counted(const Stmt& stmt, const analysis::Buffers& counters, const analysis::Memory& memory,
             const analysis::Facts& facts) {
  const auto* block = stmt.as<Block>();
  if (block == nullptr || !block->body.is<While>()) return stmt;
  Stmts body = statements(body_of(block->body));
  const auto test = std::ranges::find_if_not(body, &Stmt::is<Let>);
  const auto* exit = test != body.end() ? test->as<If>() : nullptr;
  if (exit == nullptr || !exit->otherwise.empty() || !exit->then.is<Leave>() ||
      exit->then.as<Leave>()->label != block->label)
    return stmt;
  const Expr stays = negation(exit->condition);
  body.erase(test);
  if (may_jump_out(seq(body))) return stmt;

  const analysis::Handovers handovers(block->body, memory);
  for (const auto& counter : handovers.all()) {
    if (!counters.contains(counter.cell)) continue;
    const Expr whole = handovers.resolved(stays, counter.cell);
    const Expr trips = whole ? trips_while(whole, counter, facts) : Expr();
    if (!trips) continue;
    Builder builder(stmt.where());
    builder.add(Loop{{Var(counter.cell.name()), 0, builder.let("trips", trips)}, seq(body)});
    return builder.finish();
  }
  return stmt;
}

}  // namespace

Function count_whiles(const Function& function, Remarks& remarks) {
  if (!contains<While>(function.body)) return function;
  const analysis::Memory memory(function);
  const auto facts = analysis::Facts::throughout(function);
  const analysis::Buffers counters = analysis::counters_in(function.body, memory, facts);
  const Stmt body =
      rewrite(function.body, [&](const Stmt& s) { return counted(s, counters, memory, facts); });
  if (body.same_as(function.body)) return function;
  return simplify(reuse_values(function.with_body(body), remarks), remarks);
}

}  // namespace treadle::passes
