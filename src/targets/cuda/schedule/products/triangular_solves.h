#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::cuda {

/// Calls the library for each long loop that is a forward or back substitution: each element of a
/// vector is what remains of something after a sum over the earlier ones, each times an element of
/// a matrix, perhaps divided by the one on the diagonal. As a loop, it would be one reduction after
/// another.
ir::Function call_triangular_solves(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cuda
