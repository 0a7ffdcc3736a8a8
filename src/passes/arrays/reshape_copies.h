#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Where a temporary is a rearranged copy that only loads read, and only in another shape, makes
/// the copy in that shape, so that it can be forwarded. The extents must be constants.
ir::Function reshape_copies(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
