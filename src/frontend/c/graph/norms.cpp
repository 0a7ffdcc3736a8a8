#include "frontend/c/graph/norms.h"

#include "ir/visit.h"

namespace treadle::c {
namespace {

using namespace ir;

/// The `x` of a store that raises the cell to it where `condition` holds; otherwise nothing.
Expr rival_in(const Expr& condition, const Expr& stored, const Expr& held) {
  return condition.is(Op::Lt) && condition[0] == held && condition[1] == stored ? stored : Expr();
}

Expr rival_in(const Stmt& stmt, const Buffer& cell) {
  const Expr held = load(cell);
  const auto* branch = stmt.as<If>();
  const auto* store = (branch != nullptr ? branch->then : stmt).as<Store>();
  if (store == nullptr || store->buffer != cell) return {};
  const Expr& x = store->value;
  if (branch != nullptr) {
    return branch->otherwise.empty() ? rival_in(branch->condition, x, held) : Expr();
  }
  if (x.is(Op::Select) && x[2] == held) return rival_in(x[0], x[1], held);
  if (!x.is(Op::FMax)) return {};
  return x[0] == held ? x[1] : x[1] == held ? x[0] : Expr();
}

}  // namespace

Stmt with_maxima_reorderable(const Stmt& loop, const Buffer& cell) {
  const Expr zero = constant(cell.type(), 0);
  int left = 0;
  walk(loop, [&](const Stmt& stmt) {
    left += stmt.is<Store>() && stmt.as<Store>()->buffer == cell ? 1 : 0;
  });
  const Stmt changed = rewrite(loop, [&](const Stmt& stmt) {
    const Expr x = rival_in(stmt, cell);
    if (!x) return stmt;
    --left;
    return Stmt(Store{cell, {}, max(load(cell), select(lt(zero, x), x, zero))}, stmt.where());
  });
  return left == 0 ? changed : loop;
}

}  // namespace treadle::c
