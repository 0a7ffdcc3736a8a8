#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Ends a loop at the first iteration that changes nothing, if no later one could: each of its
/// stores keeps the old value unless one condition holds, and the counter has no part in that.
/// This is what a masked update of arrays comes to for one element.
ir::Function stop_settled_loops(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
