#include "passes/sweeps/together.h"

#include <unordered_map>
#include <unordered_set>

namespace treadle::passes {
namespace {

using namespace ir;

/// Adds to `found` the parts of `expr` that are evaluated whenever it is.
void find_certain(const Expr& expr, std::unordered_set<Expr>& found) {
  if (expr.operands().empty() || !found.insert(expr).second) return;
  if (expr.is(Op::IfElse)) return find_certain(expr[0], found);
  for (const Expr& operand : expr.operands()) find_certain(operand, found);
}

}  // namespace

Exprs computed_together(Builder& builder, const Exprs& values) {
  std::unordered_map<Expr, int> users;
  for (const Expr& value : values) {
    std::unordered_set<Expr> parts;
    find_certain(value, parts);
    for (const Expr& part : parts) ++users[part];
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
