#pragma once

#include <cstdint>

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Cuts a loop at its factorisations, solves and transforms, and calls each once for a batch of
/// iterations, whose arrays take no more than `most_bytes`. Legal when no part of the body hands
/// anything to a later iteration of an earlier part, and all its checks raise one type.
ir::Function batch_routines(const ir::Function& function, int64_t most_bytes, Remarks& remarks);

}  // namespace treadle::passes
