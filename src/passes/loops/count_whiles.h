#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Makes a Loop of each While that ends only when a scalar, which moves by a constant step, reaches
/// a fixed bound.
ir::Function count_whiles(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
