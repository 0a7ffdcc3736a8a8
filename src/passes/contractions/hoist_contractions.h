#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Computes all the sums of each Contraction ahead of its nest, which then only reads them: by BLAS
/// if they are products that may be reordered, and otherwise in one Map for the target to tile.
/// Legal when the nest has not yet written what a term reads, and, where the sums build up in an
/// array, nothing else uses an element between its first term and the end of the summed loop.
ir::Function hoist_contractions(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
