#include "passes/loops/in_elements.h"

#include <algorithm>

#include "ir/visit.h"

namespace treadle::passes {
namespace {

using namespace ir;

Stmts without_single_lets(Stmts all) {
  for (size_t k = all.size(); k-- > 1;) {
    const auto* cell = all[k - 1].as<Allocate>();
    if (cell != nullptr && cell->buffer.rank() == 0 && k > 1 && all[k - 2].is<Let>())
      std::swap(all[k - 2], all[k - 1]);
    const auto* let = all[k - 1].as<Let>();
    if (let == nullptr || !all[k].is<Store>() ||
        free_symbols(seq({all.begin() + k + 1, all.end()})).vars.contains(let->var)) {
      continue;
    }
    all[k] = substitute(all[k], {{let->var, let->value}});
    all.erase(all.begin() + k - 1);
  }
  return all;
}

/// `at` points to four statements, if they are the allocation, the start, the loop and the end.
/// `around` are the loops that hold them.
std::optional<Stmt> in_element(const Stmt* at, const Axes& around,
                               const analysis::Dependences& dependences) {
  const auto* cell = at[0].as<Allocate>();
  const auto* start = at[1].as<Store>();
  const auto* end = at[3].as<Store>();
  if (cell == nullptr || cell->buffer.rank() > 0 || start == nullptr || !at[2].is<Loop>() ||
      end == nullptr || start->buffer != cell->buffer || end->atomic ||
      end->buffer.type() != cell->buffer.type() || end->buffer == cell->buffer ||
      std::ranges::any_of(end->indices, &Expr::reads_memory)) {
    return std::nullopt;
  }
  const Expr element = load(end->buffer, end->indices);
  Expr inside = boolean(true);
  for (const Axis& axis : around) inside = both(inside, within(axis.var, axis.begin, axis.end));
  const Stmt others = seq({at[2], Stmt(Store{cell->buffer, {}, end->value})});
  const Stmt touch = Store{end->buffer, end->indices, element};
  if (dependences.between(Stmt(If{inside, others, {}}), touch)) return std::nullopt;

  const Stmt moved = substitute(seq({at[1], at[2], at[3]}), load(cell->buffer), element);
  return rewrite(moved, [&](const Stmt& stmt) -> Stmt {
    const auto* store = stmt.as<Store>();
    if (store == nullptr) return stmt;
    const bool own = store->buffer == cell->buffer;
    if ((own || load(store->buffer, store->indices) == element) && store->value == element)
      return {};
    return own ? Stmt(Store{end->buffer, end->indices, store->value}, stmt.where()) : stmt;
  });
}

Stmt loop_in_elements(const Stmt& stmt, Axes around, const analysis::Dependences& dependences) {
  const auto* loop = stmt.as<Loop>();
  if (loop == nullptr || may_jump_out(stmt)) return stmt;
  around.push_back(loop->axis);
  Stmts all = without_single_lets(statements(loop->body));
  for (Stmt& each : all) each = loop_in_elements(each, around, dependences);
  for (size_t k = 0; k + 4 <= all.size(); ++k) {
    const auto* cell = all[k].as<Allocate>();
    if (cell == nullptr ||
        free_symbols(seq({all.begin() + k + 4, all.end()})).buffers.contains(cell->buffer)) {
      continue;
    }
    if (const auto changed = in_element(&all[k], around, dependences)) {
      std::fill_n(all.begin() + k, 4, Stmt());
      all[k] = *changed;
    }
  }
  return {Loop{loop->axis, seq(all)}, stmt.where()};
}

}  // namespace

Stmt summing_in_elements(const Stmt& nest, const analysis::Dependences& dependences) {
  return loop_in_elements(nest, {}, dependences);
}

}  // namespace treadle::passes
