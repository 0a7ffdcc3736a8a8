#include "passes/cleanup/join_branches.h"

#include "analysis/memory.h"
#include "ir/visit.h"

namespace treadle::passes {
namespace {

using namespace ir;

Stmt with_branches_joined(const Stmt& scope, const analysis::Memory& memory) {
  Stmts stmts;
  for (const Stmt& stmt : statements(scope)) {
    const If* first = stmts.empty() ? nullptr : stmts.back().as<If>();
    const If* second = stmt.as<If>();
    if (first == nullptr || second == nullptr || first->condition != second->condition ||
        memory.may_overlap(analysis::loaded_buffers(first->condition),
                           analysis::effects_of(stmts.back()).writes)) {
      stmts.push_back(stmt);
      continue;
    }
    const If joint{first->condition, seq({first->then, second->then}),
                   seq({first->otherwise, second->otherwise})};
    stmts.back() = Stmt(joint, stmts.back().where());
  }
  for (Stmt& stmt : stmts)
    stmt =
        map_children(stmt, [&](const Stmt& child) { return with_branches_joined(child, memory); });
  return seq(stmts);
}

}  // namespace

Function join_branches(const Function& function, Remarks& /*remarks*/) {
  if (!contains<If>(function.body)) return function;
  return function.with_body(with_branches_joined(function.body, analysis::Memory(function)));
}

}  // namespace treadle::passes
