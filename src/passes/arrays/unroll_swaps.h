#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Unrolls a loop that ends by passing its arrays round (`old, new = new, old`) until each name is
/// back where it began. Every statement then has fixed arrays, whose dependences are known. The
/// loop as it was runs the iterations that are left over.
ir::Function unroll_swaps(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
