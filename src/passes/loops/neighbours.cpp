#include "passes/loops/neighbours.h"

#include <algorithm>
#include <span>

#include <fmt/core.h>
#include "ir/visit.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// How many statements back a partner is looked for.
constexpr size_t farthest_neighbour = 24;

/// A statement, and what decides where it may move.
struct Movable {
  explicit Movable(const Stmt& stmt)
      : stmt(stmt),
        effects(analysis::effects_of(stmt)),
        needs(free_symbols(stmt)),
        checks(contains<Check>(stmt)),
        is_fixed(may_jump_out(stmt) || contains<Bind>(stmt)) {}

  bool must_follow(const Movable& earlier, const analysis::Memory& memory) const {
    const Buffer* declared = declared_buffer(earlier.stmt);
    bool needed = declared != nullptr && needs.buffers.contains(*declared);
    for_each_declared_var(earlier.stmt,
                          [&](const Var& var) { needed |= needs.vars.contains(var); });
    return needed || earlier.checks || is_fixed || earlier.is_fixed ||
           memory.conflict(earlier.effects, effects);
  }

  bool shares_an_array_with(const Movable& other) const {
    return std::ranges::any_of(needs.buffers, [&](const Buffer& buffer) {
      return buffer.rank() > 0 && other.needs.buffers.contains(buffer);
    });
  }

  Stmt stmt;
  analysis::Effects effects;
  FreeSymbols needs;
  bool checks;
  bool is_fixed;
};

/// Joins `next` to `done[at]`, if it can.
bool join_at(std::vector<Movable>& done, size_t at, const Movable& next,
             const analysis::Memory& memory, FunctionRef<Stmt(const Stmt&, const Stmt&)> join) {
  if (!is_parallel(done[at].stmt) || done[at].checks || !done[at].shares_an_array_with(next))
    return false;
  std::vector<const Movable*> ahead;
  std::vector<const Movable*> behind{&done[at]};
  for (const Movable& between : std::span(done).subspan(at + 1)) {
    const bool stays = std::ranges::any_of(
        behind, [&](const Movable* earlier) { return between.must_follow(*earlier, memory); });
    if (stays && next.must_follow(between, memory)) return false;
    (stays ? behind : ahead).push_back(&between);
  }
  const Stmt joint = join(done[at].stmt, next.stmt);
  if (joint.empty()) return false;
  std::vector<Movable> moved;
  moved.reserve(done.size());
  for (const Movable* each : ahead) moved.push_back(*each);
  for (const Stmt& each : statements(joint)) moved.emplace_back(each);
  for (const Movable* each : std::span(behind).subspan(1)) moved.push_back(*each);
  done.erase(done.begin() + static_cast<ptrdiff_t>(at), done.end());
  done.insert(done.end(), moved.begin(), moved.end());
  return true;
}

}  // namespace

Stmt join_neighbours(const Stmt& scope, const analysis::Memory& memory,
                     FunctionRef<Stmt(const Stmt&, const Stmt&)> join) {
  if (std::ranges::count_if(statements(scope), is_parallel) < 2 || !contains<Reduce>(scope))
    return scope;
  std::vector<Movable> done;
  for (const Stmt& stmt : statements(scope)) {
    const Movable next(stmt);
    bool joined = false;
    const size_t reach = is_parallel(stmt) && !next.checks ? farthest_neighbour : 0;
    for (size_t back = 1; back <= std::min(done.size(), reach) && !joined; ++back)
      joined = join_at(done, done.size() - back, next, memory, join);
    if (!joined) done.push_back(next);
  }
  Stmts stmts;
  for (const Movable& each : done) stmts.push_back(each.stmt);
  return seq(stmts);
}

analysis::Buffers written_by_one(const Stmt& first, const Stmt& second,
                                 const analysis::Memory& memory) {
  analysis::Buffers own;
  for (const auto& [writer, other] : {std::pair(first, second), std::pair(second, first)}) {
    const analysis::Effects others = analysis::effects_of(other);
    for (const Buffer& buffer : analysis::effects_of(writer).writes) {
      if (!memory.conflict({.writes = {buffer}}, others)) own.insert(buffer);
    }
  }
  return own;
}

void report_joined(const Stmt& first, const Stmt& second, Remarks& remarks) {
  const int line = first.where().line;
  if (line != second.where().line)
    remarks.done(second.where(), fmt::format("shares one pass over memory with line {}", line));
}

}  // namespace treadle::passes
