#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Where a loop takes the elements under a mask and later puts them back (`kept = f[:, solid]`, and
/// then `f[:, solid] = kept`), keeps each at its place in an array of the mask's shape, so that
/// nothing is counted or packed. Legal when the mask stays the same, and all that goes through the
/// packed arrays is Maps that do so in step.
ir::Function spread_packed(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
