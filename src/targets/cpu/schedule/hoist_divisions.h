#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::cpu {

/// Takes each integer division by a variable out of the loops in which it does not change. The
/// bounds of pieces hold such divisions, and reach every index; a C compiler leaves them there, as
/// they might trap, and then cannot vectorise.
ir::Function hoist_divisions(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cpu
