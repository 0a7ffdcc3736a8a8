#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Moves an array into the one loop that uses it, if each iteration sets all its elements before it
/// reads any. The iterations then no longer share it.
ir::Function sink_scratch(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
