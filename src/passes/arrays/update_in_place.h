#pragma once

#include "analysis/memory.h"
#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// An assignment that reads a row or a column of its own target goes through a temporary as large
/// as the target. This copies that row or column instead, and updates the target in place.
ir::Function update_in_place(const ir::Function& function, Remarks& remarks);

/// `map`, whose body is one Store, after copies of what it computes from its target along only some
/// of its axes. It loads those instead.
ir::Stmt with_narrow_copies(const ir::Map& map, const analysis::Memory& memory,
                            const SourceLocation& where);

}  // namespace treadle::passes
