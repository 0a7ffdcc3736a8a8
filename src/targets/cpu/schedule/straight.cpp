#include "targets/cpu/schedule/straight.h"

#include <algorithm>

#include "ir/visit.h"

namespace treadle::cpu {

using namespace ir;

bool is_tiny(const Axis& axis) {
  constexpr int64_t longest_unrolled = 4;
  return le(axis.extent(), longest_unrolled).is_true();
}

bool is_straight(const Stmt& body) {
  return !contains(body, [](const Stmt& stmt) {
    if (const auto* loop = stmt.as<Loop>()) return loop->axis.schedule != Schedule::Unrolled;
    if (const auto* array = stmt.as<Allocate>())
      return array->buffer.rank() > 0 || array->storage != Storage::Register;
    return !stmt.is<Seq>() && !stmt.is<Let>() && !stmt.is<Store>() && !stmt.is<If>();
  });
}

bool will_be_straight(const Stmt& body) {
  return is_straight(rewrite(body, [](const Stmt& stmt) {
    const bool is_loop = stmt.is<Loop>() || stmt.is<Map>() || stmt.is<Reduce>();
    return is_loop && std::ranges::all_of(axes_of(stmt), is_tiny) ? body_of(stmt) : stmt;
  }));
}

bool calls_maths_library(const Stmt& body) {
  bool found = false;
  walk_exprs(body, [&](const Expr& expr) {
    found |= expr.op() != nullptr && info(*expr.op()).cost > info(Op::Sqrt).cost;
  });
  return found;
}

Stmt head_of(const Stmt& stmt) {
  return map_children(stmt, [](const Stmt&) { return Stmt(); });
}

void for_each_access(const Stmt& stmt, FunctionRef<void(const Expr&)> visit) {
  walk_exprs(stmt, [&](const Expr& expr) {
    if (expr.loaded() != nullptr) visit(expr);
  });
  walk(stmt, [&](const Stmt& inner) {
    if (const auto* store = inner.as<Store>()) visit(load(store->buffer, store->indices));
  });
}

}  // namespace treadle::cpu
