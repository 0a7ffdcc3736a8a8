#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::cpu {

/// passes::privatize for threads. A piece runs in order, so nothing stays atomic. The pieces depend
/// on sizes alone and are combined in order, so float sums have the same bits on any machine. A
/// scatter that is not worth copies is one such piece.
ir::Function scatter_to_copies(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cpu
