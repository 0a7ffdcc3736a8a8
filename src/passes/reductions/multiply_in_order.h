#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Turns each Reduce or Scan that multiplies floats into a loop. In another order a product may
/// overflow, or vanish, where NumPy's does not.
ir::Function multiply_in_order(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
