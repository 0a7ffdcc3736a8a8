#include "passes/arrays/unroll_swaps.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/memory.h"
#include "ir/builder.h"
#include "passes/common.h"

namespace treadle::passes {
namespace {

using namespace ir;

constexpr int longest_period = 4;

/// For each slot, the whole array that it holds.
using Holdings = std::map<Buffer, Buffer>;

/// A loop's body, taken apart.
struct Rotation {
  std::map<Buffer, Buffer> slot_of_alias;
  std::map<Buffer, Buffer> takes_from;  ///< For each slot, the one whose array it gets.
  Stmt work;

  Holdings after(const Holdings& before) const {
    Holdings next = before;
    for (const auto& [slot, source] : takes_from) next[slot] = before.at(source);
    return next;
  }
};

std::optional<Rotation> as_rotation(const Loop& loop, const Holdings& held,
                                    const analysis::Memory& memory) {
  Rotation rotation;
  Stmts work;
  for (const Stmt& stmt : statements(loop.body)) {
    const auto* alias = stmt.as<Alias>();
    const auto* bind = stmt.as<Bind>();
    if (alias != nullptr && held.contains(alias->source.buffer)) {
      const Buffer& array = held.at(alias->source.buffer);
      const bool whole = alias->source.offset == 0 && alias->source.layout == *memory.layout(array);
      if (!whole || !rotation.takes_from.empty()) return std::nullopt;
      rotation.slot_of_alias[alias->buffer] = alias->source.buffer;
    } else if (bind != nullptr) {
      const auto source = rotation.slot_of_alias.find(bind->source);
      if (source == rotation.slot_of_alias.end() || bind->offset != 0 ||
          !held.contains(bind->slot) ||
          *memory.layout(held.at(bind->slot)) != *memory.layout(bind->source)) {
        return std::nullopt;
      }
      rotation.takes_from[bind->slot] = source->second;
    } else {
      work.push_back(stmt);
    }
  }
  rotation.work = seq(work);
  const auto is_slot = [&](const Buffer& buffer) { return rotation.takes_from.contains(buffer); };
  if (rotation.takes_from.empty() || may_jump_out(rotation.work) || contains<Bind>(rotation.work) ||
      std::ranges::any_of(free_symbols(rotation.work).buffers, is_slot)) {
    return std::nullopt;
  }
  return rotation;
}

Stmt unrolled(const Stmt& stmt, const Holdings& held, const analysis::Memory& memory,
              Remarks& remarks) {
  const Loop& loop = *stmt.as<Loop>();
  const auto rotation = as_rotation(loop, held, memory);
  if (!rotation) return stmt;
  std::vector<Holdings> turns{held};
  for (Holdings next = rotation->after(held); next != held; next = rotation->after(next)) {
    if (turns.size() == longest_period) return stmt;
    turns.push_back(next);
  }

  const auto period = std::ssize(turns);
  Builder builder(stmt.where());
  const Expr rounds = builder.let("rounds", floor_div(max(loop.axis.extent(), 0), period));
  builder.loop("round", 0, rounds, [&](const Expr& round) {
    for (int64_t turn = 0; turn < period; ++turn) {
      std::unordered_map<Buffer, Buffer> arrays;
      for (const auto& [alias, slot] : rotation->slot_of_alias)
        arrays[alias] = turns[turn].at(slot);
      const Stmt work = substitute(duplicate(rotation->work), arrays);
      builder.add(substitute(work, {{loop.axis.var, loop.axis.begin + round * period + turn}}));
    }
  });
  Loop rest = loop;
  rest.axis.begin = loop.axis.begin + rounds * period;
  builder.add(rest);
  remarks.done(
      stmt.where(),
      fmt::format("runs {} iterations at a time, so that its arrays need no swapping", period));
  return builder.finish();
}

Stmt unroll_in(const Stmt& stmt, const analysis::Memory& memory, Remarks& remarks) {
  if (!stmt.is<Seq>()) return stmt;
  Stmts stmts = statements(stmt);
  Holdings held;
  for (Stmt& each : stmts) {
    if (each.is<Loop>() && !held.empty()) each = unrolled(each, held, memory, remarks);
    walk(each, [&](const Stmt& inner) {
      if (const auto* bind = inner.as<Bind>()) held.erase(bind->slot);
    });
    if (const auto* bind = each.as<Bind>(); bind != nullptr && bind->offset == 0)
      held[bind->slot] = bind->source;
  }
  return seq(stmts);
}

}  // namespace

Function unroll_swaps(const Function& function, Remarks& remarks) {
  const analysis::Memory memory(function);
  return function.with_body(
      rewrite(function.body, [&](const Stmt& stmt) { return unroll_in(stmt, memory, remarks); }));
}

}  // namespace treadle::passes
