#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::cuda {

/// Cuts a Map over columns in pieces, if each iteration both walks down its column in order and
/// has Maps of its own. The walks then take a thread each and the rest a thread for each element,
/// so that all read along rows. Scalars that pass between the pieces become arrays.
ir::Function split_columns(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cuda
