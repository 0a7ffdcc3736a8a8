#pragma once

#include "analysis/dependences.h"
#include "analysis/facts.h"

namespace treadle::passes {

/// A Loop over rows whose body goes along the row, as a Loop over wavefronts: slanted lines through
/// the rows, on each of which no iteration depends on another. The body may be several loops that
/// continue each other, with other statements before, between or after them. Empty if the Loop has
/// another form, or no slant is legal. `facts` know the Loop's counters.
ir::Stmt in_wavefronts(const ir::Stmt& loop, const analysis::Dependences& dependences,
                       const analysis::Facts& facts);

}  // namespace treadle::passes
