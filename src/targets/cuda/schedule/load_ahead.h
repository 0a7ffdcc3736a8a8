#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::cuda {

/// Unrolls each straight-line loop of a kernel that stores to arrays or is a long sum, and starts
/// the loads of several iterations ahead of the first. What one of those iterations stores, the
/// others take from registers. A thread that walks along a line then waits for memory once for all
/// of them, and uses each sector that it fetches whole.
ir::Function load_ahead(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cuda
