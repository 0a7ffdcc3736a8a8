#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Takes out of a loop the reductions and the arrays that each iteration would make alike, if their
/// loads are in bounds whether or not the loop runs. A Map that only checks such data runs once:
/// ahead of the loop, or, if that may stop early, when it is first reached.
ir::Function hoist_invariants(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
