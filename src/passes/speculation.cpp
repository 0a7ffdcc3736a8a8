#include "passes/speculation.h"

#include <unordered_set>
#include "ir/visit.h"

namespace treadle::passes {

using namespace ir;

Expr safe_anywhere(const Expr& expr, const analysis::Memory& memory, const analysis::Facts& facts) {
  return rewrite(expr, [&](const Expr& part) {
    const Layout* layout = part.loaded() != nullptr ? memory.layout(*part.loaded()) : nullptr;
    if (layout == nullptr) return part;
    Expr inside = boolean(true);
    for (size_t d = 0; d < layout->shape.size(); ++d)
      inside = both(inside, facts.simplify(within(part[d], 0, layout->shape[d])));
    return if_else(inside, part, constant(part.type(), 0));
  });
}

Exprs certain_parts(const Exprs& roots) {
  Exprs parts;
  std::unordered_set<Expr> seen;
  const auto collect = [&](const auto& self, const Expr& expr) -> void {
    if (!expr.reads_memory() || !seen.insert(expr).second) return;
    for (const Expr& operand : expr.is(Op::IfElse) ? Exprs{expr[0]} : expr.operands())
      self(self, operand);
    parts.push_back(expr);
  };
  for (const Expr& root : roots) collect(collect, root);
  return parts;
}

}  // namespace treadle::passes
