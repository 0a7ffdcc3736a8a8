#pragma once

#include "analysis/sizes.h"
#include "targets/cuda/pipeline.h"
#include "targets/cuda/schedule/limits.h"

namespace treadle::cuda {

/// Gives each large Tileable a kernel in which a block brings slabs of the operands to shared
/// memory, and each thread keeps a few rows by a few columns of results in registers. Each result
/// takes its terms in their order, so no rounding changes.
ir::Function tile_in_shared_memory(const ir::Function& function, const Machine& machine,
                                   passes::Remarks& remarks);

/// Whether it would give `stmt` such a kernel.
bool suits_shared_tiles(const ir::Stmt& stmt, const Limits& limits, const analysis::Sizes& sizes,
                        const Machine& machine);

}  // namespace treadle::cuda
