#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Moves a Loop inside the Maps in it, along each axis on which no iteration ever touches what
/// another writes. A recurrence over whole rows thus becomes one independent recurrence for each
/// line, and no step waits for all lines to finish the one before.
ir::Function sink_loops(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
