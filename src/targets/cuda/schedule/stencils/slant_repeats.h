#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::cuda {

/// Where a loop repeats a sweep whose every element waits for its neighbours, as in Gauss-Seidel,
/// runs all repeats at once, each a few wavefronts behind the one before. One sweep's wavefront
/// alone is too short to fill a GPU.
ir::Function slant_repeats(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cuda
