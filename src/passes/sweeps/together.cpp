#include "passes/sweeps/together.h"

#include <unordered_map>
#include "passes/speculation.h"

namespace treadle::passes {

using namespace ir;

Exprs computed_together(Builder& builder, const Exprs& values) {
  std::unordered_map<Expr, int> users;
  for (const Expr& value : values) {
    for (const Expr& part : certain_parts({value})) ++users[part];
  }
  std::unordered_map<Expr, Expr> done;
  const auto compute = [&](const auto& self, const Expr& expr) -> Expr {
    if (const auto found = done.find(expr); found != done.end()) return found->second;
    Exprs operands = expr.operands();
    for (Expr& operand : operands) operand = self(self, operand);
    const Expr rebuilt = with_operands(expr, operands);
    const bool shared = users.contains(expr) && users[expr] > 1 && expr.reads_memory();
    return done[expr] = shared ? builder.let("shared", rebuilt) : rebuilt;
  };
  Exprs results;
  for (const Expr& value : values) {
    const Expr result = compute(compute, value);
    results.push_back(values.size() == 1 ? result : builder.let("value", result));
  }
  return results;
}

}  // namespace treadle::passes
