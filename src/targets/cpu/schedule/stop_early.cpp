#include "targets/cpu/schedule/stop_early.h"

#include "analysis/sizes.h"
#include "ir/builder.h"
#include "passes/common.h"
#include "passes/scopes.h"

namespace treadle::cpu {
namespace {

using namespace ir;

constexpr int64_t head_length = 1024;

/// Whether the first term that is not neutral decides the result.
bool settles(const Stmt& stmt) {
  const auto* reduce = stmt.as<Reduce>();
  if (reduce == nullptr || reduce->axes.size() > 1 || reduce->reductions.size() > 1) return false;
  const auto& [result, op, value] = reduce->reductions[0];
  if (result.type() == Type::Bool) return op == Op::Or || op == Op::And;
  return op == Op::Min && value.is(Op::Select) && value[1] == reduce->axes[0].var &&
         value[2] == INT64_MAX;
}

Stmt with_head_first(const Stmt& stmt) {
  const Reduce& whole = *stmt.as<Reduce>();
  const Reduction& total = whole.reductions[0];
  Builder builder(stmt.where());
  const auto up_to = [&](const Expr& end) -> Expr {
    Reduce part = *duplicate(stmt).as<Reduce>();
    part.axes[0].end = end;
    builder.add(part);
    return part.reductions[0].result;
  };
  const Axis& axis = whole.axes[0];
  const Expr early = up_to(min(axis.begin + head_length, axis.end));
  const Buffer found = builder.cell("found", early);
  builder.when(eq(early, identity(total.op, early.type())),
               [&] { builder.store(found, {}, up_to(axis.end)); });
  builder.add(Let{total.result, load(found)});
  return builder.finish();
}

}  // namespace

Function stop_early(const Function& function, passes::Remarks& remarks) {
  if (!contains(function.body, settles)) return function;
  const analysis::Sizes sizes(function);
  return function.with_body(passes::rewrite_outer(function.body, [&](const Stmt& stmt) {
    if (!settles(stmt) || sizes.points(axes_of(stmt)) < 32 * head_length || contains<Check>(stmt) ||
        !analysis::effects_of(stmt).writes.empty())
      return Stmt();
    remarks.done(stmt.where(), "stops if its first terms decide it");
    return with_head_first(stmt);
  }));
}

}  // namespace treadle::cpu
