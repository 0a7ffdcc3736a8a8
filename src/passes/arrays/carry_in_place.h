#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Gives a name that a loop binds to a new array in each iteration (`x = f(x)`) one array for the
/// whole loop. The new values are made in it if the old ones are no longer needed by then, and are
/// otherwise copied to it. Legal when nothing that the loop goes on with keeps the old array.
ir::Function carry_in_place(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
