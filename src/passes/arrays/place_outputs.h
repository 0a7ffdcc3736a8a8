#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Where a routine fills a temporary that is only copied, has it write to the copy's destination.
/// The call takes the copy's place, so nothing between them may change its inputs, and the
/// destination must overlap none of its operands.
ir::Function place_outputs(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
