#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Gives each bound of an axis that reads memory a variable of its own, so that later passes may
/// evaluate bounds again, and elsewhere.
ir::Function fix_bounds(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
