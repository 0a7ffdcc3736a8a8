#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Moves a temporary array into the one Map or Reduce that uses it, less the dimensions that its
/// axes index, so that each iteration has its own row or element.
ir::Function contract_buffers(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
