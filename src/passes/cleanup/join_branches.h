#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Joins neighbouring Ifs on one condition, as fused Maps under one mask have, when the first does
/// not change what it reads.
ir::Function join_branches(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
