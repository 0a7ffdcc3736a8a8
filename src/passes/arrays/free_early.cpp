#include "passes/arrays/free_early.h"

#include <map>

#include "ir/visit.h"

namespace treadle::passes {
namespace {

using namespace ir;

bool takes_pooled_memory(const Stmt& stmt) {
  const auto* allocate = stmt.as<Allocate>();
  return allocate != nullptr &&
         (allocate->storage == Storage::Host || allocate->storage == Storage::Device);
}

/// The source of each Alias.
using AliasSources = std::map<Buffer, Buffer>;

/// The Allocate or the Slot whose hold keeps a buffer's memory.
Buffer holder_of(Buffer buffer, const AliasSources& sources) {
  while (sources.contains(buffer)) buffer = sources.at(buffer);
  return buffer;
}

Stmt free_in(const Stmt& stmt, const AliasSources& sources) {
  if (!stmt.is<Seq>()) return stmt;
  const Stmts& stmts = stmt.as<Seq>()->stmts;
  std::map<Buffer, size_t> last_use;
  size_t last_allocation = 0;
  for (size_t at = 0; at < stmts.size(); ++at) {
    if (contains(stmts[at], takes_pooled_memory)) last_allocation = at;
    if (takes_pooled_memory(stmts[at])) last_use[*declared_buffer(stmts[at])] = at;
    if (last_use.empty()) continue;
    for (const Buffer& used : free_symbols(stmts[at]).buffers) {
      const Buffer holder = holder_of(used, sources);
      if (last_use.contains(holder)) last_use[holder] = at;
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
  AliasSources sources;
  walk(function.body, [&](const Stmt& stmt) {
    if (const auto* alias = stmt.as<Alias>()) sources.emplace(alias->buffer, alias->source.buffer);
  });
  return function.with_body(
      rewrite(function.body, [&](const Stmt& stmt) { return free_in(stmt, sources); }));
}

}  // namespace treadle::passes
