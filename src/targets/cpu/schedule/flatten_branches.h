#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::cpu {

/// In a parallel loop that will be vectorised, turns each short branch that sets scalars into
/// selects. A C compiler gives up on such a loop once its branches nest or load, as those of
/// `a[i] and b[i]` do: it does not know which loads are in bounds.
ir::Function flatten_branches(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cpu
