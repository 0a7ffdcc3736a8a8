#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::cpu {

/// In an innermost sequential loop, computes both arms of each short branch on data, and selects:
/// a wrong guess costs a core more than they do. Legal when the arms only check and set integers,
/// either both the same element or a scalar that has a value, and their loads are always in bounds.
ir::Function unbranch(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cpu
