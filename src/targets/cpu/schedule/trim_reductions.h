#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::cpu {

/// Where a long Reduce along memory takes a neutral term before or after some value of its counter,
/// as at the ends of a convolution or in a triangle, that value becomes a bound.
ir::Function trim_reductions(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cpu
