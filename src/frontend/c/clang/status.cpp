#include "frontend/c/clang/status.h"

#include <clang/AST/Expr.h>

#include <optional>
#include <vector>

#include "frontend/c/clang/uses.h"

namespace treadle::c {
namespace {

const clang::FunctionDecl* callee_of(const clang::Stmt* stmt) {
  const auto* call = llvm::dyn_cast<clang::CallExpr>(stmt);
  return call != nullptr ? call->getDirectCallee() : nullptr;
}

bool is_call_of(const clang::Stmt* stmt, std::string_view name) {
  const clang::FunctionDecl* callee = callee_of(stmt);
  return callee != nullptr && std::string_view(callee->getName()) == name;
}

}  // namespace

Watched Watched::for_errno(const clang::TranslationUnitDecl& file) {
  return {file, "", "__errno_location"};
}

Watched Watched::for_exception_flags(const clang::TranslationUnitDecl& file) {
  return {file, "feclearexcept", "fetestexcept"};
}

Watched::Watched(const clang::TranslationUnitDecl& file, std::string_view clearer,
                 std::string_view reader) {
  const auto reads = [&](const clang::Stmt* stmt) { return is_call_of(stmt, reader); };
  const auto clears = [&](const clang::Stmt* stmt) {
    const auto* binary = llvm::dyn_cast<clang::BinaryOperator>(stmt);
    return is_call_of(stmt, clearer) ||
           (binary != nullptr && binary->isAssignmentOp() && any_part(binary->getLHS(), reads));
  };
  for (const clang::Decl* declaration : file.decls()) {
    const auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
    if (function == nullptr || !function->doesThisDeclarationHaveABody()) continue;
    std::optional<std::vector<const clang::FunctionDecl*>> since_cleared;
    const auto visit = [&](const auto& self, const clang::Stmt* stmt) -> void {
      if (clears(stmt)) {
        since_cleared.emplace();
        return;
      }
      for_each_part(stmt, [&](const clang::Stmt* part) { self(self, part); });
      if (reads(stmt)) readers_.insert(function->getCanonicalDecl());
      if (!since_cleared || callee_of(stmt) == nullptr) return;
      since_cleared->push_back(callee_of(stmt));
      if (!reads(stmt)) return;
      for (const clang::FunctionDecl* callee : *since_cleared) add_called(*callee);
      since_cleared.reset();
    };
    visit(visit, function->getBody());
  }
}

void Watched::add_called(const clang::FunctionDecl& function) {
  if (!called_.insert(function.getCanonicalDecl()).second || !function.hasBody()) return;
  any_part(function.getBody(), [&](const clang::Stmt* stmt) {
    if (const clang::FunctionDecl* callee = callee_of(stmt)) add_called(*callee);
    return false;
  });
}

}  // namespace treadle::c
