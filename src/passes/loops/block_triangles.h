#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Cuts into blocks a nest in which each element takes a term from every element before it, as in
/// a factorisation or a substitution that is written with inner products. A block of the innermost
/// counter is finished first where it meets the diagonal, then along its edges; what it gives to
/// all later elements is then a plain product, with nothing to wait for. Each element goes through
/// the same operations as before. Legal when no dependence goes back along any counter.
ir::Function block_triangles(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
