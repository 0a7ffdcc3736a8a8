#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Takes the checks out of a loop that only their order keeps from being parallel, as when it
/// indexes by `int(x[i])`. A Reduce first finds the earliest iteration that fails, and that one
/// alone then raises its exception. Legal when the loop writes nothing that its checks read.
ir::Function check_first(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
