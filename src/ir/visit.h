#pragma once

#include <set>
#include <unordered_map>

#include "ir/stmt.h"
#include "support/function_ref.h"

/// Walking and rewriting. An expression that occurs several times in one expression is met once.
namespace treadle::ir {

/// Calls `visit` on `expr` and everything in it, operands first.
void walk(const Expr& expr, FunctionRef<void(const Expr&)> visit);
/// Calls `visit` on `stmt` and every statement in it, parents first.
void walk(const Stmt& stmt, FunctionRef<void(const Stmt&)> visit);
/// Calls `visit` on every expression in `stmt`, at any depth of either.
void walk_exprs(const Stmt& stmt, FunctionRef<void(const Expr&)> visit);

void for_each_child(const Stmt& stmt, FunctionRef<void(const Stmt&)> visit);
/// The expressions that stand in the statement itself, not in its children.
void for_each_expr(const Stmt& stmt, FunctionRef<void(const Expr&)> visit);
/// The buffers that the statement itself names, other than in loads; declared ones too.
void for_each_buffer(const Stmt& stmt, FunctionRef<void(const Buffer&)> visit);
/// The variables that the statement itself declares, those of its axes too.
void for_each_declared_var(const Stmt& stmt, FunctionRef<void(const Var&)> visit);
/// The buffer that an Allocate, an Alias or a Slot declares; otherwise null.
const Buffer* declared_buffer(const Stmt& stmt);

/// The axes of a Loop, Map, Reduce or Scan; otherwise none.
Axes axes_of(const Stmt& stmt);
/// The last child, which is the body of a loop of any kind; null if there is none.
Stmt body_of(const Stmt& stmt);
/// Whether it is a Loop, a While, an If or a Block.
bool is_control(const Stmt& stmt);
/// Whether it is a Map, a Reduce or a Scan.
bool is_parallel(const Stmt& stmt);

/// Whether `test` holds for `stmt` or a statement in it.
bool contains(const Stmt& stmt, FunctionRef<bool(const Stmt&)> test);
template <Statement... Nodes>
bool contains(const Stmt& stmt) {
  return contains(stmt, [](const Stmt& inner) { return (inner.is<Nodes>() || ...); });
}
bool uses(const Expr& expr, const Var& var);
/// Whether `expr` uses a counter of `axes`.
bool varies_along(const Expr& expr, const Axes& axes);
/// The variables in `expr`.
std::set<Var> vars_in(const Expr& expr);
/// Whether a Return, or a Leave of a Block outside it, can end `stmt` early.
bool may_jump_out(const Stmt& stmt);

/// What `stmt` uses and does not declare.
struct FreeSymbols {
  std::set<Var> vars;
  std::set<Buffer> buffers;
};
FreeSymbols free_symbols(const Stmt& stmt);

/// Rebuilds `expr` from its leaves up, passing each rebuilt part through `change`.
Expr rewrite(const Expr& expr, FunctionRef<Expr(const Expr&)> change);
/// Rebuilds `stmt` from its leaves up, passing each rebuilt statement through `change`.
Stmt rewrite(const Stmt& stmt, FunctionRef<Stmt(const Stmt&)> change);
/// Rewrites every expression in `stmt`, at any depth.
Stmt rewrite_exprs(const Stmt& stmt, FunctionRef<Expr(const Expr&)> change);

/// `stmt` with each child passed through `change`.
Stmt map_children(const Stmt& stmt, FunctionRef<Stmt(const Stmt&)> change);
/// `stmt` with each of its own expressions passed whole through `change`.
Stmt map_exprs(const Stmt& stmt, FunctionRef<Expr(const Expr&)> change);

using Substitution = std::unordered_map<Var, Expr>;
Expr substitute(const Expr& expr, const Substitution& values);
Stmt substitute(const Stmt& stmt, const Substitution& values);
/// With `value` wherever the expression `part` stands.
Expr substitute(const Expr& expr, const Expr& part, const Expr& value);
Stmt substitute(const Stmt& stmt, const Expr& part, const Expr& value);
/// Renames buffers, in their declarations too.
Stmt substitute(const Stmt& stmt, const std::unordered_map<Buffer, Buffer>& buffers);

/// A copy in which all that `stmt` declares is new, so that it can stand beside the original.
Stmt duplicate(const Stmt& stmt);

}  // namespace treadle::ir
