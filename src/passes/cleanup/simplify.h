#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Removes the checks, clamps and branches that the facts at each place decide, and loops that run
/// never or once. Inlines variables that are small sums, so that indices show their affine form.
ir::Function simplify(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
