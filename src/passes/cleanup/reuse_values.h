#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Uses a variable again where it is known to hold the value of a load, a Let or a Reduce: nothing
/// since has written what that value was read from. A scalar in memory is known to hold what was
/// last stored there.
ir::Function reuse_values(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
