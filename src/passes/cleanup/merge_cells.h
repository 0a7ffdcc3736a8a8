#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Makes one of the integer cells that are always set together to one value. The lengths of arrays
/// that a loop filters by one mask are then known to be equal, and need no broadcasting.
ir::Function merge_cells(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
