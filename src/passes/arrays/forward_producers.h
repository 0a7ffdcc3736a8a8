#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Computes a temporary array's elements where they are read, when that is cheaper than storing
/// them. Legal when nothing overwrites their inputs first; a consumer that itself overwrites them
/// must stay parallel. This is also what removes the temporary of an assignment.
ir::Function forward_producers(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
