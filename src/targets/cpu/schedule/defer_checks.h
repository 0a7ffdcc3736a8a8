#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::cpu {

/// Lets a parallel loop with checks run in vectors, as when it calls `math.sqrt`: iterations note
/// which check failed, and that is raised after the loop. One that has failed writes no argument.
/// Legal when the checks test floats alone, and so protect no index.
ir::Function defer_checks(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cpu
