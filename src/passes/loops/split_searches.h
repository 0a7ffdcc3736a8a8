#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Cuts into pieces a long Loop that only looks for an extremum and notes where it is. All pieces
/// find their best values side by side; then the first piece with the best of all runs as written.
ir::Function split_searches(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
