#include "targets/cpu/schedule/staging.h"

#include <algorithm>

#include "analysis/cost.h"
#include "ir/builder.h"
#include "passes/common.h"
#include "passes/masks/scatters.h"
#include "passes/reductions/totals.h"

namespace treadle::cpu {
namespace {

using namespace ir;
using passes::is_atomic_store;
using passes::loops_over;

constexpr int64_t stretch_length = 256;
/// Less arithmetic than this gains nothing from vectors.
constexpr double fewest_staged_operations = 8;

/// A loop or a branch that has only scalars to set.
bool is_inner_work(const Stmt& stmt) {
  return (stmt.is<Loop>() || stmt.is<If>()) && !contains<Check>(stmt) && !may_jump_out(stmt) &&
         std::ranges::all_of(analysis::effects_of(stmt).writes,
                             [](const Buffer& buffer) { return buffer.rank() == 0; });
}

}  // namespace

Stmt on_one_thread(const Stmt& stmt) {
  if (!contains(stmt, is_atomic_store)) return stmt;
  if (!is_atomic_store(stmt)) {
    return map_children(is_parallel(stmt) ? passes::in_order(stmt) : stmt, on_one_thread);
  }
  const Store& store = *stmt.as<Store>();
  const Expr value = passes::combine(*store.atomic, load(store.buffer, store.indices), store.value);
  return {Store{store.buffer, store.indices, value}, stmt.where()};
}

Stmt staged_in_order(const Map& map, const analysis::Memory& memory, const SourceLocation& where) {
  Stmt unstaged = loops_over(map.axes, map.body, where);
  Stmts ahead;
  Stmts behind;
  const auto named = [&](const Expr& value) -> Expr {
    if (analysis::operation_count(value) <= 2) return value;
    const Var var("operand", value.type());
    ahead.emplace_back(Let{var, value}, where);
    return var;
  };
  for (const Stmt& stmt : statements(map.body)) {
    if (!contains(stmt, is_atomic_store)) {
      if (memory.conflict(analysis::effects_of(stmt), analysis::effects_of(seq(behind))) ||
          !(stmt.is<Let>() || stmt.is<Store>() || stmt.is<Allocate>() || is_inner_work(stmt))) {
        return unstaged;
      }
      ahead.push_back(stmt);
    } else if (contains(stmt, [](const Stmt& s) {
                 return s.is<Reduce>() || s.is<Check>() || (s.is<Store>() && !is_atomic_store(s));
               })) {
      return unstaged;
    } else {
      behind.push_back(stmt.is<Store>() ? map_exprs(stmt, named) : stmt);
    }
  }
  const FreeSymbols needed = free_symbols(seq(behind));
  double operations = 0;
  for (const Stmt& stmt : ahead) {
    if (stmt.is<Allocate>() && needed.buffers.contains(stmt.as<Allocate>()->buffer))
      return unstaged;
    walk(stmt, [&](const Stmt& inner) {
      for_each_expr(inner,
                    [&](const Expr& expr) { operations += analysis::operation_count(expr); });
    });
  }
  const Axis& axis = map.axes.back();
  if (operations < fewest_staged_operations || lt(axis.extent(), 16).is_true()) return unstaged;

  Builder builder(where);
  builder.loop("stretch", 0, ceil_div(axis.extent(), stretch_length), [&](const Expr& stretch) {
    const Expr first = axis.begin + stretch * stretch_length;
    const Axis part{axis.var, first, min(first + stretch_length, axis.end)};
    Substitution staged;
    for (const Stmt& stmt : Stmts(ahead)) {
      const auto* let = stmt.as<Let>();
      if (let == nullptr || !needed.vars.contains(let->var)) continue;
      const Buffer held =
          builder.allocate(let->var.name(), let->var.type(), {stretch_length}, Storage::Register);
      ahead.emplace_back(Store{held, {axis.var - first}, let->var}, where);
      staged[let->var] = load(held, {axis.var - first});
    }
    builder.add(duplicate(Stmt(Map{{part}, seq(ahead)}, where)));
    builder.add(Loop{part, substitute(seq(behind), staged)});
  });
  return loops_over({map.axes.begin(), map.axes.end() - 1}, builder.finish(), where);
}

}  // namespace treadle::cpu
