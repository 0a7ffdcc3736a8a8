#pragma once

#include "ir/function.h"
#include "passes/remarks.h"
#include "targets/cuda/pipeline.h"

namespace treadle::cuda {

/// Tiles time loops over fields of one to three dimensions, so that one kernel does several steps.
///
/// A block holds a tile in its threads' registers. Neighbouring columns come by shuffle, and rows
/// through shared memory. With three dimensions, the tile streams through the planes. Tiles overlap
/// by the halo that the steps spoil, so blocks never wait for each other; a kernel therefore reads
/// one copy of each array and writes another. Legal when each element is made from near neighbours,
/// which may lie across the ends of a dimension.
ir::Function tile_in_time(const ir::Function& function, const Machine& machine,
                          passes::Remarks& remarks);

}  // namespace treadle::cuda
