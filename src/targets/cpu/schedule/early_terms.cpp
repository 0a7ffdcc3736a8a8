#include "targets/cpu/schedule/early_terms.h"

#include <algorithm>
#include <utility>

#include "analysis/dependences.h"
#include "analysis/reduction_shape.h"
#include "ir/builder.h"
#include "ir/linear.h"
#include "passes/common.h"
#include "passes/scopes.h"

namespace treadle::cpu {
namespace {

using namespace ir;

constexpr int64_t steps_in_block = 128;
constexpr double fewest_steps = 8 * steps_in_block;

Stmt in_blocks_of_steps(const Stmt& stmt, const analysis::Dependences& dependences) {
  const auto& [steps, body] = *stmt.as<Loop>();
  const auto leading = analysis::leading_reduce(body);
  if (!leading || may_jump_out(body) || contains<Check>(body) || steps.extent().reads_memory())
    return {};
  const Reduce& reduce = leading->node();
  FreeSymbols used = free_symbols(leading->reduce);
  used.vars.erase(steps.var);
  if (reduce.axes.size() != 1 || contains<Store>(reduce.body) ||
      !std::ranges::includes(free_symbols(stmt).vars, used.vars))
    return {};
  const Axis& terms = reduce.axes[0];
  const Expr slope = Linear::of(terms.end).factor_of(steps.var);
  if (slope != 1 || !passes::is_invariant(terms.begin, stmt) ||
      !passes::is_invariant(terms.end - steps.var, stmt))
    return {};

  Builder builder(stmt.where());
  bool legal = false;
  builder.loop("block", 0, ceil_div(steps.extent(), steps_in_block), [&](const Expr& block) {
    const Expr first = steps.begin + block * steps_in_block;
    const Axis some{steps.var, first, min(first + steps_in_block, steps.end)};
    const Expr cut = substitute(terms.end, {{steps.var, first}});
    Reduce early = reduce;
    early.axes[0].end = cut;
    Reduce late = reduce;
    late.axes[0].begin = max(cut, terms.begin);
    Stmts keep;
    Stmts join;
    for (Reduction& reduction : late.reductions) {
      const Var result = std::exchange(reduction.result, Var("late", reduction.result.type()));
      const Buffer totals = builder.allocate("early", result.type(), {steps_in_block});
      keep.emplace_back(Store{totals, {steps.var - first}, result}, stmt.where());
      join.emplace_back(Let{result, passes::combine(reduction.op, load(totals, {steps.var - first}),
                                                    reduction.result)},
                        stmt.where());
    }
    const Stmt ahead(early, leading->reduce.where());
    legal = !dependences.between(Map{{some}, ahead}, Loop{some, body});
    builder.add(duplicate(Stmt(Map{{some}, seq({ahead, seq(keep)})}, stmt.where())));
    builder.add(Loop{
        some, seq({seq(leading->lets), Stmt(late, ahead.where()), seq(join), seq(leading->rest)})});
  });
  return legal ? builder.finish() : Stmt();
}

}  // namespace

Function reduce_early_terms(const Function& function, passes::Remarks& remarks) {
  const analysis::Memory memory(function);
  const analysis::Sizes sizes(function);
  const analysis::Dependences dependences(memory);
  return function.with_body(passes::rewrite_outer(function.body, [&](const Stmt& stmt) {
    if (!stmt.is<Loop>() || sizes.points(axes_of(stmt)) < fewest_steps) return Stmt();
    Stmt blocked = in_blocks_of_steps(stmt, dependences);
    if (!blocked.empty())
      remarks.done(stmt.where(), "reduces over earlier steps for many steps at once");
    return blocked;
  }));
}

}  // namespace treadle::cpu
