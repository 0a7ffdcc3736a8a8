#pragma once

#include "ir/function.h"
#include "passes/remarks.h"
#include "passes/sweeps/fold_plan.h"

namespace treadle::passes {

/// Turns a run of sweeps that write parts of arrays (interiors, boundaries, every other element,
/// single components) into as few sweeps over whole arrays as pays. Each element is computed by the
/// statements that would have written it, from arrays that are not overwritten meanwhile; so a
/// result may go to a second copy of its array, and be copied back at the end, which swap_copies
/// removes from a loop. Legal when the arrays do not overlap.
ir::Function fold_sweeps(const ir::Function& function, const SweepCosts& costs, Remarks& remarks);

}  // namespace treadle::passes
