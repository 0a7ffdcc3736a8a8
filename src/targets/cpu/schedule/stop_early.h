#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::cpu {

/// Lets a long `any`, `all` or search for a first place try its first terms, which often decide it.
/// More stops would halve the speed of one that finds nothing: threads could not keep their shares
/// of the data in their caches. Legal when it has no effect and no check.
ir::Function stop_early(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cpu
