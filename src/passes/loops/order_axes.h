#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Merges Maps that are nested perfectly, and orders the axes of each Map and Reduce so that the
/// innermost takes the shortest steps through memory.
ir::Function order_axes(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
