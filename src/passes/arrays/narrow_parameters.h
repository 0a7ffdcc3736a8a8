#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Finds which array parameters are never written, and which are overwritten before they are read,
/// so that only what is needed travels to and from a device.
ir::Function narrow_parameters(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
