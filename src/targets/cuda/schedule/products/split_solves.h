#pragma once

#include "targets/cuda/pipeline.h"

namespace treadle::cuda {

/// Turns each `lu_solve` of many columns into a copy that exchanges the rows, and two calls of
/// `trsm`. NVIDIA's routine spends most of its time on the exchanges, which it makes in turn.
ir::Function split_solves(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cuda
