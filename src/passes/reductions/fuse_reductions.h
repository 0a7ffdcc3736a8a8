#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Joins a Reduce with a Map or another Reduce over the same data and the same extents, and the
/// reductions of columns with each other and with the Map that makes their matrix. Legal when
/// neither needs the other's totals, and the joint iterations are still independent.
ir::Function fuse_reductions(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
