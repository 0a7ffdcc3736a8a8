#include "frontend/c/clang/uses.h"

#include <clang/AST/Attr.h>
#include <clang/AST/Expr.h>
#include <clang/AST/StmtOpenMP.h>

#include <algorithm>

namespace treadle::c {
namespace {

using llvm::dyn_cast;
using llvm::isa;

bool mentions(const clang::Stmt* stmt, const clang::VarDecl* variable) {
  return any_part(stmt, [&](const clang::Stmt* part) { return named_variable(part) == variable; });
}

/// What running a statement does first with a variable.
enum class FirstUse : uint8_t {
  Reads,    ///< It may read the value that the variable had.
  Assigns,  ///< It does not, and has given it another if it runs to its end.
  Neither,
};

FirstUse first_use(const clang::Stmt* stmt, const clang::VarDecl* variable) {
  if (stmt == nullptr) return FirstUse::Neither;
  const auto* binary = dyn_cast<clang::BinaryOperator>(stmt);
  if (binary != nullptr && binary->getOpcode() == clang::BO_Assign &&
      named_variable(binary->getLHS()) == variable) {
    return mentions(binary->getRHS(), variable) ? FirstUse::Reads : FirstUse::Assigns;
  }
  if (const auto* declaration = dyn_cast<clang::DeclStmt>(stmt)) {
    const bool anew = llvm::is_contained(declaration->decls(), variable);
    if (anew && !mentions(stmt, variable)) return FirstUse::Assigns;
  }
  if (named_variable(stmt) == variable) return FirstUse::Reads;

  // Each part of these runs before the next can, unless it is jumped over to a case.
  const auto is_case = [](const clang::Stmt* part) { return isa<clang::SwitchCase>(part); };
  const bool in_order = (isa<clang::CompoundStmt>(stmt) && !any_part(stmt, is_case)) ||
                        (binary != nullptr && (binary->isCommaOp() || binary->isAssignmentOp()));
  const auto* loop = dyn_cast<clang::ForStmt>(stmt);
  FirstUse result = FirstUse::Neither;
  for_each_part(stmt, [&](const clang::Stmt* part) {
    if (result != FirstUse::Neither) return;
    const FirstUse use = first_use(part, variable);
    const bool surely_runs = in_order || (loop != nullptr && part == loop->getInit());
    if (use == FirstUse::Reads || surely_runs) result = use;
  });
  return result;
}

/// Whether a `break` or a `continue` may end it.
bool may_skip_ahead(const clang::Stmt* stmt) {
  if (isa<clang::BreakStmt, clang::ContinueStmt>(stmt)) return true;
  if (isa<clang::ForStmt, clang::WhileStmt, clang::DoStmt>(stmt)) return false;
  bool found = false;
  for_each_part(stmt, [&](const clang::Stmt* part) { found = found || may_skip_ahead(part); });
  return found;
}

}  // namespace

void for_each_part(const clang::Stmt* stmt, FunctionRef<void(const clang::Stmt*)> visit) {
  if (const auto* directive = dyn_cast<clang::OMPExecutableDirective>(stmt)) {
    for (const clang::OMPClause* clause : directive->clauses()) {
      for (const clang::Stmt* part : clause->children()) {
        if (part != nullptr) visit(part);
      }
    }
    if (directive->hasAssociatedStmt()) visit(directive->getRawStmt());
    return;
  }
  for (const clang::Stmt* part : stmt->children()) {
    if (part != nullptr) visit(part);
  }
}

bool any_part(const clang::Stmt* stmt, FunctionRef<bool(const clang::Stmt*)> test) {
  bool found = test(stmt);
  for_each_part(stmt, [&](const clang::Stmt* part) { found = found || any_part(part, test); });
  return found;
}

const clang::VarDecl* named_variable(const clang::Stmt* stmt) {
  const auto* expr = dyn_cast<clang::Expr>(stmt);
  const auto* name = expr != nullptr ? dyn_cast<clang::DeclRefExpr>(expr->IgnoreParens()) : nullptr;
  const auto* variable = name != nullptr ? dyn_cast<clang::VarDecl>(name->getDecl()) : nullptr;
  return variable != nullptr ? variable->getCanonicalDecl() : nullptr;
}

Variables changed_in(const clang::Stmt* stmt) {
  Variables found;
  const auto visit = [&](const auto& self, const clang::Stmt* part) -> void {
    const auto* cast = dyn_cast<clang::ImplicitCastExpr>(part);
    if (cast != nullptr && named_variable(cast->getSubExpr()) != nullptr) return;
    if (const clang::VarDecl* variable = named_variable(part)) found.insert(variable);
    for_each_part(part, [&](const clang::Stmt* inner) { self(self, inner); });
  };
  visit(visit, stmt);
  return found;
}

Uses::Uses(const clang::FunctionDecl& function)
    : function_(function), parents_(function.getBody()) {
  declared_.insert(function.param_begin(), function.param_end());
  any_part(function.getBody(), [&](const clang::Stmt* stmt) {
    const auto* unary = dyn_cast<clang::UnaryOperator>(stmt);
    if (unary != nullptr && unary->getOpcode() == clang::UO_AddrOf) {
      escaping_.insert(named_variable(unary->getSubExpr()));
    }
    if (const auto* declaration = dyn_cast<clang::DeclStmt>(stmt)) {
      for (const clang::Decl* each : declaration->decls()) {
        if (const auto* named = dyn_cast<clang::NamedDecl>(each)) declared_.insert(named);
        if (const auto* names = dyn_cast<clang::EnumDecl>(each)) {
          declared_.insert(names->enumerator_begin(), names->enumerator_end());
        }
      }
    }
    jumps_freely_ |= isa<clang::LabelStmt, clang::BlockExpr>(stmt);
    const auto* call = dyn_cast<clang::CallExpr>(stmt);
    if (const auto* callee = call != nullptr ? call->getDirectCallee() : nullptr) {
      jumps_freely_ |= callee->hasAttr<clang::ReturnsTwiceAttr>();
    }
    return false;
  });
}

bool Uses::escapes(const clang::VarDecl* variable) const {
  return !variable->hasLocalStorage() || escaping_.contains(variable) ||
         variable->hasAttr<clang::CleanupAttr>() || variable->hasAttr<clang::BlocksAttr>();
}

bool Uses::may_hide(const clang::VarDecl* global) const {
  return std::ranges::any_of(declared_, [&](const clang::NamedDecl* each) {
    return each->getDeclName() == global->getDeclName() && each->getCanonicalDecl() != global;
  });
}

const clang::Expr* Uses::given_before(const clang::Stmt* stmt,
                                      const clang::VarDecl* variable) const {
  const auto* block = llvm::dyn_cast_or_null<clang::CompoundStmt>(parents_.getParent(stmt));
  if (block == nullptr || jumps_freely_ || escapes(variable)) return nullptr;
  const auto is_case = [](const clang::Stmt* part) { return isa<clang::SwitchCase>(part); };
  for (const auto* at = llvm::find(block->body(), stmt); at != block->body_begin();) {
    const clang::Stmt* earlier = *--at;
    const auto* assignment = dyn_cast<clang::BinaryOperator>(earlier);
    if (assignment != nullptr && assignment->getOpcode() == clang::BO_Assign &&
        named_variable(assignment->getLHS()) == variable) {
      return assignment->getRHS();
    }
    if (mentions(earlier, variable) || any_part(earlier, is_case)) return nullptr;
    const auto* declaration = dyn_cast<clang::DeclStmt>(earlier);
    if (declaration != nullptr && llvm::is_contained(declaration->decls(), variable))
      return variable->getInit();
  }
  return nullptr;
}

bool Uses::is_read_after(const clang::Stmt* stmt, const clang::VarDecl* variable) const {
  // With jumps, only an assignment that no label comes after is sure to precede a read.
  if (jumps_freely_) {
    const auto is_target = [](const clang::Stmt* x) {
      return isa<clang::LabelStmt, clang::SwitchCase, clang::BlockExpr>(x);
    };
    const auto reads = [&](const auto& self, const clang::Stmt* part) -> bool {
      if (!any_part(part, is_target) && !any_part(part, [&](auto* x) { return x == stmt; })) {
        return first_use(part, variable) == FirstUse::Reads;
      }
      if (part == stmt) return first_use(part, variable) == FirstUse::Reads;
      bool found = isa<clang::BlockExpr>(part);
      for_each_part(part, [&](const clang::Stmt* inner) { found = found || self(self, inner); });
      return found;
    };
    return reads(reads, function_.getBody());
  }
  bool may_have_skipped = false;
  for (const clang::Stmt* parent = nullptr; (parent = parents_.getParent(stmt)); stmt = parent) {
    if (const auto* block = dyn_cast<clang::CompoundStmt>(parent)) {
      for (const auto* next = llvm::find(block->body(), stmt) + 1; next != block->body_end();
           ++next) {
        const FirstUse use = first_use(*next, variable);
        if (use == FirstUse::Reads) return true;
        may_have_skipped |= may_skip_ahead(*next);
        if (use == FirstUse::Assigns && !may_have_skipped) return false;
      }
    } else if (isa<clang::ForStmt, clang::WhileStmt, clang::DoStmt>(parent)) {
      bool read = false;
      for_each_part(parent, [&](const clang::Stmt* part) {
        read |= first_use(part, variable) == FirstUse::Reads;
      });
      if (read) return true;
    }
  }
  return false;
}

}  // namespace treadle::c
