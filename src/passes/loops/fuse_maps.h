#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Joins neighbouring Maps that share data, over the outer axes that they have in common, when the
/// joint iterations are still independent.
ir::Function fuse_maps(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
