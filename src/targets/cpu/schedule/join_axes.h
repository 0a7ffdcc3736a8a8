#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::cpu {

/// Makes one axis of the rows and columns of a long reduction, where all that it reads lies row
/// after row. Rows of a few elements then fill vectors.
ir::Function join_axes(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cpu
