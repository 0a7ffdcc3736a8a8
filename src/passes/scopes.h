#pragma once

#include <map>

#include "analysis/memory.h"
#include "ir/visit.h"

/// Questions about the statements of one scope.
namespace treadle::passes {

/// Whether `stmt` is the Allocate of `buffer`.
bool allocates(const ir::Stmt& stmt, const ir::Buffer& buffer);

/// For each buffer, the positions of the statements that use it and do not declare it.
std::map<ir::Buffer, std::vector<size_t>> users_in(const ir::Stmts& stmts);

/// Whether `stmt` computes the same wherever it stands in a loop that writes `written`, and uses
/// only what is `known`.
bool is_steady(const ir::Stmt& stmt, const ir::FreeSymbols& known, const analysis::Buffers& written,
               const analysis::Memory& memory);

/// Offers `change` each statement that stands in no parallel one, outer ones first. What it gives,
/// unless that is empty, takes the statement's place.
ir::Stmt rewrite_outer(const ir::Stmt& stmt, FunctionRef<ir::Stmt(const ir::Stmt&)> change);

}  // namespace treadle::passes
