#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Leaves the rows where they are in a loop that keeps filtering its arrays, as by `z = z[alive]`,
/// and marks which are left. The loop then allocates and moves nothing, so a GPU can run it without
/// the host. Legal when nothing depends on where a row lies, and the arrays end with the loop.
ir::Function filter_in_place(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
