#pragma once

#include "analysis/memory.h"

namespace treadle::passes {

/// Where `nest` only adds a sum to an element, at once or by way of a temporary array, has it add
/// each term instead. The terms of the loops around are then of one sum with those.
ir::Stmt with_sums_merged(const ir::Stmt& nest, const analysis::Memory& memory);

}  // namespace treadle::passes
