#include "analysis/handovers.h"

#include <algorithm>
#include <map>

namespace treadle::analysis {
namespace {

using namespace ir;

/// Those that one statement of the body itself stores to, after all that read them.
std::map<Buffer, Expr> last_stores(const Stmts& stmts) {
  std::map<Buffer, Expr> values;
  Effects so_far;
  for (const Stmt& stmt : stmts) {
    const Effects effects = effects_of(stmt);
    std::erase_if(values, [&](const auto& entry) {
      return effects.reads.contains(entry.first) || effects.writes.contains(entry.first);
    });
    const auto* store = stmt.as<Store>();
    const bool is_first = store != nullptr && !so_far.writes.contains(store->buffer);
    so_far.add(effects);
    if (is_first && store->indices.empty() && !store->atomic &&
        so_far.reads.contains(store->buffer))
      values[store->buffer] = store->value;
  }
  return values;
}

}  // namespace

bool may_hand_over(const Stmt& stmt) {
  const auto sets_scalar = [](const Stmt& s) {
    return s.is<Store>() && s.as<Store>()->indices.empty();
  };
  return (stmt.is<Loop>() || stmt.is<While>()) &&
         std::ranges::any_of(statements(body_of(stmt)), sets_scalar);
}

Expr Handovers::Handover::step() const {
  if (cell.type() != Type::Int64) return {};
  const Expr difference = next - load(cell);
  return difference.reads_memory() ? Expr() : difference;
}

Handovers::Handovers(const Stmt& loop, const Memory& memory) : memory_(memory) {
  if (!may_hand_over(loop)) return;
  const Stmts stmts = statements(body_of(loop));
  written_ = effects_of(loop).writes;
  for (const Stmt& stmt : stmts) {
    if (const auto* let = stmt.as<Let>()) lets_[let->var] = substitute(let->value, lets_);
    for_each_declared_var(stmt, [&](const Var& var) { declared_.insert(var); });
    if (const Buffer* own = declared_buffer(stmt)) written_.insert(*own);
  }
  const Buffers outside = free_symbols(loop).buffers;
  for (const auto& [cell, value] : last_stores(stmts)) {
    if (!outside.contains(cell) || !memory.is_alone(cell) ||
        memory.storage(cell) != Storage::Register)
      continue;
    if (const Expr next = resolved(value, cell)) all_.push_back({cell, next});
  }
}

Expr Handovers::resolved(const Expr& expr, const Buffer& cell) const {
  const Expr whole = substitute(expr, lets_);
  Buffers loaded = loaded_buffers(whole);
  loaded.erase(cell);
  const bool is_own =
      std::ranges::any_of(vars_in(whole), [&](const Var& var) { return declared_.contains(var); });
  return is_own || memory_.may_overlap(loaded, written_) ? Expr() : whole;
}

}  // namespace treadle::analysis
