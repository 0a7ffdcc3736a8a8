#pragma once

#include "analysis/facts.h"
#include "analysis/memory.h"

namespace treadle::targets {

/// Whether `omp simd` may stand ahead of the Map's innermost loop. Without it, the C compiler still
/// vectorises what it can prove or test.
bool suits_simd(const ir::Map& map, const analysis::Memory& memory, const analysis::Facts& facts);

}  // namespace treadle::targets
