#pragma once

#include <clang/AST/Decl.h>
#include <clang/AST/ParentMap.h>
#include <clang/AST/Stmt.h>

#include <set>

#include "support/function_ref.h"

namespace treadle::c {

using Variables = std::set<const clang::VarDecl*>;

/// The statements and expressions directly in `stmt`; those of OpenMP's directives too.
void for_each_part(const clang::Stmt* stmt, FunctionRef<void(const clang::Stmt*)> visit);
/// Whether `test` holds for `stmt` or anything in it.
bool any_part(const clang::Stmt* stmt, FunctionRef<bool(const clang::Stmt*)> test);

/// The variable that `stmt` names, if it is just a name.
const clang::VarDecl* named_variable(const clang::Stmt* stmt);
/// The variables of which `stmt` does more than take the value.
Variables changed_in(const clang::Stmt* stmt);

/// What one function does with its variables.
class Uses {
 public:
  explicit Uses(const clang::FunctionDecl& function);

  const clang::FunctionDecl& function() const { return function_; }
  /// Whether anything but its name may reach the variable.
  bool escapes(const clang::VarDecl* variable) const;
  /// Whether the value that a variable which does not escape has after `stmt` may be read.
  bool is_read_after(const clang::Stmt* stmt, const clang::VarDecl* variable) const;
  /// What a variable that does not escape was last given when `stmt` starts, if its block shows.
  const clang::Expr* given_before(const clang::Stmt* stmt, const clang::VarDecl* variable) const;
  /// Whether the function declares something else of the same name.
  bool may_hide(const clang::VarDecl* global) const;

 private:
  const clang::FunctionDecl& function_;
  clang::ParentMap parents_;
  Variables escaping_;
  std::set<const clang::NamedDecl*> declared_;
  bool jumps_freely_ = false;
};

}  // namespace treadle::c
