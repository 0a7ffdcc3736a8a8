#include "passes/loops/distribute.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "ir/builder.h"
#include "passes/common.h"
#include "passes/scopes.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// Each cut that is tried reads the whole body.
constexpr int most_cuts_tried = 16;

/// A shorter reduction's results would take more room than its terms are worth.
constexpr double fewest_terms_ahead = 32;

}  // namespace

Stmt with_totals_ahead(const Stmt& stmt, const analysis::Memory& memory,
                       const analysis::Sizes& sizes) {
  const auto& [axis, body] = *stmt.as<Loop>();
  if (axis.extent().reads_memory() || may_jump_out(body) || contains<Check, Slot, Bind, Free>(body))
    return {};
  const analysis::Buffers written = analysis::effects_of(body).writes;
  FreeSymbols known = free_symbols(stmt);
  known.vars.insert(axis.var);
  Builder builder(stmt.where());
  Stmts ahead;
  Stmts rest;
  bool moved = false;
  for (const Stmt& each : statements(body)) {
    const bool is_long = each.is<Reduce>() && sizes.points(axes_of(each)) >= fewest_terms_ahead;
    const bool steady = (is_long || each.is<Let>()) && is_steady(each, known, written, memory);
    if (!steady || !is_long) rest.push_back(each);
    if (!steady) continue;
    ahead.push_back(each);
    if (!is_long) known.vars.insert(each.as<Let>()->var);
    for (const Reduction& reduction :
         is_long ? each.as<Reduce>()->reductions : std::vector<Reduction>{}) {
      const Var& result = reduction.result;
      const Buffer totals = builder.allocate(result.name(), result.type(), {max(axis.extent(), 0)});
      ahead.emplace_back(Store{totals, {axis.var - axis.begin}, result}, each.where());
      rest.emplace_back(Let{result, load(totals, {axis.var - axis.begin})}, each.where());
      known.vars.insert(result);
      moved = true;
    }
  }
  if (!moved) return {};
  builder.add(duplicate(Stmt(Map{{axis}, seq(ahead)}, stmt.where())));
  builder.add(Loop{axis, seq(rest)});
  return builder.finish();
}

Stmts separable_parts(const Loop& loop, const analysis::Memory& memory,
                      const analysis::Dependences& dependences) {
  const Axis& axis = loop.axis;
  if (axis.begin.reads_memory() || axis.end.reads_memory() || may_jump_out(loop.body) ||
      !raises_one_type(loop.body) || contains<Slot, Bind, Free>(loop.body))
    return {};
  const analysis::Buffers written = analysis::effects_of(loop.body).writes;
  const FreeSymbols outer = free_symbols(loop);
  const Stmts stmts = statements(loop.body);

  Stmts parts;
  Stmts steady;   // The Lets so far that would have the same values in any part.
  Stmts reloads;  // Lets that get the values so far stored back from their arrays.
  Stmts part;
  FreeSymbols known = outer;
  known.vars.insert(axis.var);
  int tried = 0;
  for (auto next = stmts.begin(); next != stmts.end();) {
    const Stmt& stmt = *next++;
    part.push_back(stmt);
    if (stmt.is<Let>() && is_steady(stmt, known, written, memory)) {
      known.vars.insert(stmt.as<Let>()->var);
      steady.push_back(stmt);
    }
    const analysis::Buffers changed = analysis::effects_of(stmt).writes;
    if (next == stmts.end() || changed.empty() || ++tried > most_cuts_tried) continue;
    const auto* store = stmt.as<Store>();
    const Var* stored = store != nullptr && !store->atomic ? store->value.var() : nullptr;
    std::erase_if(reloads, [&](const Stmt& let) {
      return memory.may_overlap(analysis::effects_of(let).reads, changed) ||
             (stored != nullptr && let.as<Let>()->var == *stored);
    });
    if (stored != nullptr && !known.vars.contains(*stored) && !store->indices.empty())
      reloads.emplace_back(Let{*stored, load(store->buffer, store->indices)}, stmt.where());

    Stmts ahead = steady;
    const std::set<Var> used = free_symbols(seq({next, stmts.end()})).vars;
    std::ranges::copy_if(reloads, std::back_inserter(ahead),
                         [&](const Stmt& let) { return used.contains(let.as<Let>()->var); });
    const Stmt rest = seq({seq(ahead), seq({next, stmts.end()})});
    FreeSymbols needed = free_symbols(rest);
    needed.vars.erase(axis.var);
    if (!std::ranges::includes(outer.vars, needed.vars) ||
        !std::ranges::includes(outer.buffers, needed.buffers) ||
        dependences.ordered({axis}, rest, seq({stmts.begin(), next}), axis.var))
      continue;
    parts.push_back(seq(std::exchange(part, ahead)));
  }
  if (!parts.empty()) parts.push_back(seq(part));
  return parts;
}

}  // namespace treadle::passes
