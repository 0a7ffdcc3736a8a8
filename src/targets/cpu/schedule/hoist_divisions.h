#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::cpu {

/// Whether it is the quotient or the remainder of integers, by a divisor that is no constant.
bool divides_by_variable(const ir::Expr& expr);

/// Takes each integer division by a variable out of the loops in which it does not change. The
/// bounds of pieces hold such divisions, and reach every index; a C compiler leaves them there, as
/// they might trap, and then cannot vectorise.
ir::Function hoist_divisions(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cpu
