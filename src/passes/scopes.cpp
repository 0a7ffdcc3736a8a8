#include "passes/scopes.h"

#include <algorithm>

namespace treadle::passes {

using namespace ir;

bool allocates(const Stmt& stmt, const Buffer& buffer) {
  return stmt.is<Allocate>() && stmt.as<Allocate>()->buffer == buffer;
}

std::map<Buffer, std::vector<size_t>> users_in(const Stmts& stmts) {
  std::map<Buffer, std::vector<size_t>> users;
  for (size_t at = 0; at < stmts.size(); ++at) {
    for (const Buffer& buffer : free_symbols(stmts[at]).buffers) users[buffer].push_back(at);
  }
  return users;
}

bool is_steady(const Stmt& stmt, const FreeSymbols& known, const analysis::Buffers& written,
               const analysis::Memory& memory) {
  const FreeSymbols used = free_symbols(stmt);
  return std::ranges::includes(known.vars, used.vars) &&
         std::ranges::includes(known.buffers, used.buffers) &&
         !memory.may_overlap(used.buffers, written);
}

Stmt rewrite_outer(const Stmt& stmt, FunctionRef<Stmt(const Stmt&)> change) {
  if (Stmt changed = change(stmt); !changed.empty()) return changed;
  if (is_parallel(stmt)) return stmt;
  return map_children(stmt, [&](const Stmt& child) { return rewrite_outer(child, change); });
}

}  // namespace treadle::passes
