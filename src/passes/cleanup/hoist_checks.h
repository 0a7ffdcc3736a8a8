#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Moves ahead of a loop the checks that do not depend on the iteration, or that bound its counter:
/// they are made for the first iteration, and for the first later one that would fail. Legal where
/// no jump can end an iteration early, and all the loop's checks raise one type of exception.
ir::Function hoist_checks(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
