// The read-only half of visit.h.

#include <algorithm>
#include <unordered_set>

#include "ir/fields.h"
#include "ir/visit.h"

namespace treadle::ir {
namespace {

template <class Field>
void for_each(const Stmt& stmt, FunctionRef<void(const Field&)> visit) {
  auto filter = [&](const auto& field) {
    if constexpr (std::is_same_v<decltype(field), const Field&>) visit(field);
  };
  std::visit([&](const auto& node) { for_each_field(node, filter); }, stmt.node().kind);
}

void walk_unseen(const Expr& expr, FunctionRef<void(const Expr&)> visit,
                 std::unordered_set<Expr>& seen) {
  if (!seen.insert(expr).second) return;
  for (const Expr& operand : expr.operands()) walk_unseen(operand, visit, seen);
  visit(expr);
}

}  // namespace

void for_each_child(const Stmt& stmt, FunctionRef<void(const Stmt&)> visit) {
  for_each<Stmt>(stmt, visit);
}

void for_each_expr(const Stmt& stmt, FunctionRef<void(const Expr&)> visit) {
  for_each<Expr>(stmt, visit);
}

void for_each_buffer(const Stmt& stmt, FunctionRef<void(const Buffer&)> visit) {
  for_each<Buffer>(stmt, visit);
}

void for_each_declared_var(const Stmt& stmt, FunctionRef<void(const Var&)> visit) {
  for_each<Var>(stmt, visit);
}

const Buffer* declared_buffer(const Stmt& stmt) {
  if (const auto* allocate = stmt.as<Allocate>()) return &allocate->buffer;
  if (const auto* alias = stmt.as<Alias>()) return &alias->buffer;
  if (const auto* slot = stmt.as<Slot>()) return &slot->buffer;
  return nullptr;
}

Axes axes_of(const Stmt& stmt) {
  if (const auto* loop = stmt.as<Loop>()) return {loop->axis};
  if (const auto* scan = stmt.as<Scan>()) return {scan->axis};
  if (const auto* map = stmt.as<Map>()) return map->axes;
  if (const auto* reduce = stmt.as<Reduce>()) return reduce->axes;
  return {};
}

Stmt body_of(const Stmt& stmt) {
  Stmt body;
  for_each_child(stmt, [&](const Stmt& child) { body = child; });
  return body;
}

bool is_control(const Stmt& stmt) {
  return stmt.is<Loop>() || stmt.is<While>() || stmt.is<If>() || stmt.is<Block>();
}

bool is_parallel(const Stmt& stmt) {
  return stmt.is<Map>() || stmt.is<Reduce>() || stmt.is<Scan>();
}

void walk(const Expr& expr, FunctionRef<void(const Expr&)> visit) {
  if (expr.operands().empty()) return visit(expr);
  std::unordered_set<Expr> seen;
  walk_unseen(expr, visit, seen);
}

void walk(const Stmt& stmt, FunctionRef<void(const Stmt&)> visit) {
  visit(stmt);
  for_each_child(stmt, [&](const Stmt& child) { walk(child, visit); });
}

void walk_exprs(const Stmt& stmt, FunctionRef<void(const Expr&)> visit) {
  std::unordered_set<Expr> seen;
  walk(stmt, [&](const Stmt& inner) {
    for_each_expr(inner, [&](const Expr& expr) { walk_unseen(expr, visit, seen); });
  });
}

bool contains(const Stmt& stmt, FunctionRef<bool(const Stmt&)> test) {
  bool found = test(stmt);
  for_each_child(stmt, [&](const Stmt& child) { found = found || contains(child, test); });
  return found;
}

std::set<Var> vars_in(const Expr& expr) {
  std::set<Var> vars;
  walk(expr, [&](const Expr& part) {
    if (part.var() != nullptr) vars.insert(*part.var());
  });
  return vars;
}

bool varies_along(const Expr& expr, const Axes& axes) {
  const std::set<Var> vars = vars_in(expr);
  return std::ranges::any_of(axes, [&](const Axis& axis) { return vars.contains(axis.var); });
}

bool uses(const Expr& expr, const Var& var) {
  bool found = false;
  walk(expr, [&](const Expr& part) { found |= part.var() != nullptr && *part.var() == var; });
  return found;
}

bool may_jump_out(const Stmt& stmt) {
  std::unordered_set<Label> inside;
  return contains(stmt, [&](const Stmt& inner) {
    if (const auto* block = inner.as<Block>()) inside.insert(block->label);
    const auto* leave = inner.as<Leave>();
    return inner.is<Return>() || (leave != nullptr && !inside.contains(leave->label));
  });
}

FreeSymbols free_symbols(const Stmt& stmt) {
  FreeSymbols free;
  walk_exprs(stmt, [&](const Expr& expr) {
    if (const Var* var = expr.var()) free.vars.insert(*var);
    if (const Buffer* buffer = expr.loaded()) free.buffers.insert(*buffer);
  });
  walk(stmt, [&](const Stmt& inner) {
    for_each_buffer(inner, [&](const Buffer& buffer) { free.buffers.insert(buffer); });
  });
  walk(stmt, [&](const Stmt& inner) {
    for_each_declared_var(inner, [&](const Var& var) { free.vars.erase(var); });
    if (const Buffer* buffer = declared_buffer(inner)) free.buffers.erase(*buffer);
  });
  return free;
}

}  // namespace treadle::ir
