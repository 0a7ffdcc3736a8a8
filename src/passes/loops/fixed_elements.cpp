#include "passes/loops/fixed_elements.h"

#include <algorithm>

#include "analysis/dependences.h"
#include "ir/builder.h"
#include "passes/common.h"

namespace treadle::passes {

using namespace ir;

Exprs fixed_elements(const Stmt& loop) {
  Exprs elements;
  for (const Stmt& stmt : statements(loop.as<Loop>()->body)) {
    const auto* store = stmt.as<Store>();
    if (store == nullptr || store->indices.empty()) continue;
    const Expr element = load(store->buffer, store->indices);
    const auto fixed = [&](const Expr& index) { return is_invariant(index, loop); };
    if (std::ranges::all_of(store->indices, fixed) && !std::ranges::count(elements, element) &&
        free_symbols(loop).buffers.contains(store->buffer))
      elements.push_back(element);
  }
  return elements;
}

Stmt with_cell_for(const Stmt& body, const Expr& place, const Buffer& cell) {
  const Stmt loads_changed = substitute(body, place, load(cell));
  return rewrite(loads_changed, [&](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    if (store == nullptr || load(store->buffer, store->indices) != place) return stmt;
    return Stmt(Store{cell, {}, store->value, store->atomic}, stmt.where());
  });
}

Function hold_fixed_elements(const Function& function, Remarks& /*remarks*/) {
  const analysis::Memory memory(function);
  const analysis::Dependences dependences(memory);
  const auto hold = [&](const Stmt& stmt) {
    // A check or a jump may be what keeps an element in bounds.
    if (!stmt.is<Loop>() || contains<Check, Map, Reduce, Scan>(stmt) || may_jump_out(stmt))
      return stmt;
    Loop loop = *stmt.as<Loop>();
    if (loop.axis.begin.reads_memory() || loop.axis.end.reads_memory()) return stmt;
    Stmts before;
    Stmts after;
    for (const Expr& element : fixed_elements(stmt)) {
      const Buffer cell(element.loaded()->name(), element.type(), 0);
      const Loop changed{loop.axis, with_cell_for(loop.body, element, cell)};
      const Stmt back(Store{*element.loaded(), element.operands(), load(cell)}, stmt.where());
      const Stmt touch = Store{*element.loaded(), element.operands(), element};
      if (!std::ranges::count(analysis::effects_of(changed).reads, cell) ||
          dependences.between(touch, changed))
        continue;
      loop = changed;
      before.emplace_back(Allocate{cell, {}, Storage::Register}, stmt.where());
      before.emplace_back(Store{cell, {}, element}, stmt.where());
      after.push_back(back);
    }
    if (after.empty()) return stmt;
    return Stmt(If{lt(loop.axis.begin, loop.axis.end),
                   seq({seq(before), Stmt(loop, stmt.where()), seq(after)}),
                   {}},
                stmt.where());
  };
  const auto visit = [&](const auto& self, const Stmt& stmt) -> Stmt {
    if (stmt.is<Map>()) return stmt.as<Map>()->is_kernel() ? stmt : rewrite(stmt, hold);
    return map_children(stmt, [&](const Stmt& child) { return self(self, child); });
  };
  return function.with_body(visit(visit, function.body));
}

}  // namespace treadle::passes
