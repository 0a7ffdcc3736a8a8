#pragma once

#include "targets/cuda/pipeline.h"

namespace treadle::cuda {

/// Takes CrossedSums in one kernel, whose threads keep the totals of their columns in registers. A
/// warp walks down a strip; or, if the columns' terms need the sum of their row, a block walks down
/// whole rows, and finds each in its cache the second time.
ir::Function sweep_matrices(const ir::Function& function, const Machine& machine,
                            passes::Remarks& remarks);

}  // namespace treadle::cuda
