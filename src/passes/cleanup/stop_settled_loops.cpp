#include "passes/cleanup/stop_settled_loops.h"

#include "analysis/memory.h"
#include "ir/visit.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// The condition without which `body` changes nothing, as of its start; or null.
Expr condition_of_change(const Stmt& body) {
  Substitution lets;
  Expr condition;
  for (const Stmt& original : statements(body)) {
    // While nothing changes, a Let's value can stand for it anywhere.
    const Stmt stmt = substitute(original, lets);
    if (const auto* let = stmt.as<Let>()) {
      lets[let->var] = let->value;
      continue;
    }
    const auto* store = stmt.as<Store>();
    if (store == nullptr || store->atomic) return {};
    const Expr& value = store->value;
    if (!value.is(Op::Select) && !value.is(Op::IfElse)) return {};
    if (value[2] != load(store->buffer, store->indices) || (condition && condition != value[0]))
      return {};
    condition = value[0];
  }
  return condition;
}

/// `body` without the tests of `condition` that come before any store which could change it.
Stmt given(const Expr& condition, const Stmt& body, const analysis::Memory& memory) {
  Stmts stmts = statements(body);
  for (Stmt& stmt : stmts) {
    if (!stmt.is<Store>()) continue;
    Store store = *stmt.as<Store>();
    if (store.value.is(Op::Select) || store.value.is(Op::IfElse))
      store.value = Expr(store.value[1]);
    stmt = Stmt(store, stmt.where());
    if (memory.may_overlap(analysis::loaded_buffers(condition), {store.buffer})) break;
  }
  return seq(stmts);
}

}  // namespace

Function stop_settled_loops(const Function& function, Remarks& remarks) {
  const analysis::Memory memory(function);
  return function.with_body(rewrite(function.body, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<Loop>();
    const Expr changes = loop != nullptr ? condition_of_change(loop->body) : Expr();
    if (!changes || uses(changes, loop->axis.var)) return stmt;
    remarks.done(stmt.where(), "ends for each element once its mask is false");
    const Label settled("settled");
    const Stmt leave(If{negation(changes), Stmt(Leave{settled}, stmt.where()), {}}, stmt.where());
    return Stmt(
        Block{settled, Stmt(Loop{loop->axis, seq({leave, given(changes, loop->body, memory)})},
                            stmt.where())},
        stmt.where());
  }));
}

}  // namespace treadle::passes
