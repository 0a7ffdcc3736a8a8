#include "passes/arrays/free_early.h"

#include <map>

#include "analysis/memory.h"
#include "ir/visit.h"

namespace treadle::passes {
namespace {

using namespace ir;

bool takes_pooled_memory(const Stmt& stmt) {
  const auto* allocate = stmt.as<Allocate>();
  return allocate != nullptr &&
         (allocate->storage == Storage::Host || allocate->storage == Storage::Device);
}

Stmt free_in(const Stmt& stmt, const analysis::Memory& memory) {
  if (!stmt.is<Seq>()) return stmt;
  const Stmts& stmts = stmt.as<Seq>()->stmts;
  std::map<Buffer, size_t> last_use;
  size_t last_allocation = 0;
  for (size_t at = 0; at < stmts.size(); ++at) {
    if (contains(stmts[at], takes_pooled_memory)) last_allocation = at;
    if (takes_pooled_memory(stmts[at])) last_use[*declared_buffer(stmts[at])] = at;
    if (last_use.empty()) continue;
    for (const Buffer& used : free_symbols(stmts[at]).buffers) {
      for (const Buffer& origin : memory.origins(used)) {
        if (last_use.contains(origin)) last_use[origin] = at;
      }
    }
  }
  Stmts result = stmts;
  for (const auto& [buffer, at] : last_use) {
    if (at < last_allocation) result[at] = seq({result[at], Stmt(Free{buffer}, stmts[at].where())});
  }
  return seq(result);
}

}  // namespace

Function free_early(const Function& function, Remarks& /*remarks*/) {
  const analysis::Memory memory(function);
  return function.with_body(
      rewrite(function.body, [&](const Stmt& stmt) { return free_in(stmt, memory); }));
}

}  // namespace treadle::passes
