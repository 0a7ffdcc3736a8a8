#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Turns into a Map a nest of loops that updates an array element by element, and whose iterations
/// depend on each other only through a pivot: one row, column or element that all of them read.
/// Those after the pivot's own read its new value, which they can compute from the old ones.
ir::Function resolve_pivots(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
