#pragma once

#include <unordered_map>

#include "analysis/facts.h"
#include "analysis/memory.h"

/// Where scalars get their values from, in whatever order their statements run.
namespace treadle::analysis {

using ValueSources = std::unordered_multimap<ir::Expr, ir::Expr>;

/// The value of each Let's variable, and all values stored to each scalar that `body` allocates,
/// under the load of that scalar.
ValueSources value_sources(const ir::Stmt& body);

/// The int64 scalars that start far from the type's ends and move by short steps, so that no
/// feasible run brings them near those ends.
Buffers counters_in(const ir::Stmt& body, const Memory& memory, const Facts& facts);

}  // namespace treadle::analysis
