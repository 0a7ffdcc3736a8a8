#pragma once

#include "analysis/dependences.h"
#include "analysis/sizes.h"

namespace treadle::passes {

/// The parts of a Loop's body that can each run all their iterations before the next part starts:
/// none hands anything to a later iteration of an earlier one. A part repeats the Lets that it
/// needs of the others. Empty if the body cannot be cut.
ir::Stmts separable_parts(const ir::Loop& loop, const analysis::Memory& memory,
                          const analysis::Dependences& dependences);

/// A Loop, after a Map that has done those of its long reductions that no iteration has a part in.
/// Empty if it has none.
ir::Stmt with_totals_ahead(const ir::Stmt& stmt, const analysis::Memory& memory,
                           const analysis::Sizes& sizes);

}  // namespace treadle::passes
