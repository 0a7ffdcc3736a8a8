#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Removes variables and arrays that nothing reads, and the work that computes them. Checks stay.
ir::Function remove_dead_code(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
