#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Writes as functions of a Loop's counter the scalars that would keep its iterations in order: an
/// integer that moves by a fixed step, a sign that flips, and a value of the iteration before, such
/// as `j` in `...; j = i`. For that the first iteration is set apart.
ir::Function close_recurrences(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
