#pragma once

#include "targets/cuda/pipeline.h"

namespace treadle::cuda {

/// Gives each ThinProduct a kernel in which a block keeps a piece of the few rows in shared memory,
/// and its threads walk down columns of the large matrix.
ir::Function stream_thin_products(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cuda
