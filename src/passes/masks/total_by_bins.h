#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Takes the masked reductions of a loop over bins, such as `x[labels == j].sum()` or
/// `x[(edges[j] <= r) & (r < edges[j + 1])].max()`, in one pass over the data ahead of the loop:
/// each element finds its bin, and is scattered to it. Legal when the loop changes nothing that
/// they read. Intervals that turn out not to be in order are reduced one by one.
ir::Function total_by_bins(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
