#pragma once

#include "ir/builder.h"
#include "targets/cuda/schedule/stencils/tiling.h"

namespace treadle::cuda {

/// One launch of a kernel that does several steps.
struct Launch {
  ir::Var counter;  ///< The time loop's.
  ir::Expr time;    ///< Its value in the first step.
  ir::Expr steps;   ///< With three dimensions, those that the stencil has been unrolled to.
  /// For the array of each output, the copy that is read and the copy that is written.
  std::unordered_map<ir::Buffer, std::pair<ir::Buffer, ir::Buffer>> copies;
};

/// Adds the kernel that advances the outputs of `stencil`. No value's range is empty, and no
/// dimension that wraps around is shorter than a thread's patch.
void add_tile_kernel(ir::Builder& builder, const Stencil& stencil, const Tiling& tiling,
                     const Launch& launch);

}  // namespace treadle::cuda
