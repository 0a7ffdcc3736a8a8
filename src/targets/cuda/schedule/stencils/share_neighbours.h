#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::cuda {

/// Gives each thread of a large sweep a few neighbouring rows, so that what they have in common is
/// loaded and computed once. Away from the edges, it runs a body that has no choices about them.
ir::Function share_neighbours(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cuda
