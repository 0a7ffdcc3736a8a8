#pragma once

#include "passes/remarks.h"
#include "targets/cuda/pipeline.h"

namespace treadle::cuda {

/// Turns float16 and float64 matrix products into kernels for the tensor cores, where that beats
/// cuBLAS. A product waits for the first statement that depends on it, and if that is an
/// element-wise Map over the result, the kernel runs the Map too.
ir::Function tile_products(const ir::Function& function, const Machine& machine,
                           passes::Remarks& remarks);

}  // namespace treadle::cuda
