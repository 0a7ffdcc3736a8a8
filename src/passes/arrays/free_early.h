#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Frees each temporary array after its last use, when another is allocated before its scope ends.
ir::Function free_early(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
