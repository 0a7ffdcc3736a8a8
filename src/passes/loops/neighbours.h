#pragma once

#include "analysis/memory.h"
#include "passes/remarks.h"
#include "support/function_ref.h"

namespace treadle::passes {

/// Offers `join` each two parallel statements of `scope` that are near each other, share an array,
/// and can be brought together by moving what lies between them ahead or behind. What it gives,
/// unless that is empty, takes the place of both.
ir::Stmt join_neighbours(const ir::Stmt& scope, const analysis::Memory& memory,
                         FunctionRef<ir::Stmt(const ir::Stmt&, const ir::Stmt&)> join);

/// What one of two parallel statements writes and the other never touches. Each is its own word
/// that those writes are independent, which no analysis could tell of a scatter.
analysis::Buffers written_by_one(const ir::Stmt& first, const ir::Stmt& second,
                                 const analysis::Memory& memory);

/// Says that `second` now shares the pass of `first`, unless they stand on one line.
void report_joined(const ir::Stmt& first, const ir::Stmt& second, Remarks& remarks);

}  // namespace treadle::passes
