#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Whether it has a node for the passes below.
bool has_own_transfers(const ir::Function& function);

/// Turns each Library node that makes its own transfers ("cuda.gemm") into Allocate, Transfer,
/// Library, Transfer and Free nodes. Operands that lie on the device already stay as they are.
ir::Function extract_transfers(const ir::Function& function, Remarks& remarks);

/// For a target that keeps all arrays on the device: makes those nodes plain ones.
ir::Function omit_transfers(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
