#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Splits each row of a sweep into a Map over its Interior, which can be vectorised, and a loop
/// over the rest.
ir::Function split_interiors(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
