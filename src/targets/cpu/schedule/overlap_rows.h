#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::cpu {

/// Where each cell of a table waits for the one before it, as in dynamic programming, goes along
/// several rows at once, each a few cells behind the last, so that a core overlaps their chains.
/// Legal when no cell depends on one further along in an earlier row than that.
ir::Function overlap_rows(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cpu
