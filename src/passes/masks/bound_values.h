#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Finds bounds on the integers that the function's own arrays hold, from all that is stored to
/// them, and decides the comparisons that follow. Indices made by `%`, `clip`, `arange` or `argmin`
/// thus need no check and no test for being negative, even after they have been picked or packed.
ir::Function bound_values(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
