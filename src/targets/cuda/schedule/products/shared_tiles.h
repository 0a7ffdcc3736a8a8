#pragma once

#include "targets/cuda/pipeline.h"

namespace treadle::cuda {

/// Gives each large Tileable a kernel in which a block brings slabs of the operands to shared
/// memory, and each thread keeps a few rows by a few columns of results in registers. Each result
/// takes its terms in their order, so no rounding changes.
ir::Function tile_in_shared_memory(const ir::Function& function, const Machine& machine,
                                   passes::Remarks& remarks);

}  // namespace treadle::cuda
