#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

/// The elements of arrays that a loop uses as it would scalars.
namespace treadle::passes {

/// Loads of the elements that every iteration of a Loop stores to.
ir::Exprs fixed_elements(const ir::Stmt& loop);

/// `body` with `cell` for the element that `place` loads.
ir::Stmt with_cell_for(const ir::Stmt& body, const ir::Expr& place, const ir::Buffer& cell);

/// Keeps each such element in a register while its loop runs, if nothing else there may touch it.
/// Only in a Map's innermost loops, which one thread runs.
ir::Function hold_fixed_elements(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
