#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Drops an upload whose contents are on the device already, and a download that nothing reads.
/// Takes out of a loop an upload that is the same in each iteration. It deals with transfers
/// between a host view and the whole of a Device allocation, whose Free nodes it leaves to
/// free_early.
ir::Function remove_transfers(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
