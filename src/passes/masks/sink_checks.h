#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Moves the checks of index arrays into the Map that follows them, which then reads the indices
/// once. Legal when each iteration's own checks prove all its data-dependent accesses to be in
/// bounds. A Map with checks cannot use a CPU's vectors, so it is for a GPU.
ir::Function sink_checks(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
