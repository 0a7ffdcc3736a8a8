#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Turns (A @ B) @ C into A @ (B @ C), or the other way, where that is clearly less work; C may be
/// a vector. Legal when nothing else reads the first product, and its factors do not change first.
ir::Function regroup_products(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
