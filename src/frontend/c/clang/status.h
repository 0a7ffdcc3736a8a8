#pragma once

#include <clang/AST/Decl.h>

#include <set>
#include <string_view>

namespace treadle::c {

/// The functions of a file in which it matters what is left in a status, such as `errno`: those
/// that read it, and those that are called between clearing it and reading it.
class Watched {
 public:
  static Watched for_errno(const clang::TranslationUnitDecl& file);
  static Watched for_exception_flags(const clang::TranslationUnitDecl& file);

  bool has(const clang::FunctionDecl& function) const {
    return readers_.contains(function.getCanonicalDecl()) ||
           called_.contains(function.getCanonicalDecl());
  }

 private:
  /// A status is cleared by a call of `clearer`, or by assigning to a call of `reader`.
  Watched(const clang::TranslationUnitDecl& file, std::string_view clearer,
          std::string_view reader);

  void add_called(const clang::FunctionDecl& function);

  std::set<const clang::FunctionDecl*> readers_;
  std::set<const clang::FunctionDecl*> called_;
};

}  // namespace treadle::c
