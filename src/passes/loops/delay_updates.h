#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Tiles a loop each of whose steps reads a little of a large array, and then updates all of it
/// element by element, as elimination by pivots does. The updates of several steps wait, and are
/// then made in one pass; what is read meanwhile is brought up to date on its way. Each element
/// goes through the same operations as before. Arrays of no more than `small_bytes` gain nothing.
ir::Function delay_updates(const ir::Function& function, double small_bytes, Remarks& remarks);

}  // namespace treadle::passes
