#pragma once

#include "analysis/facts.h"
#include "analysis/sizes.h"
#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Splits each row of a sweep, windowed or not, into a Map over its Interior, which can be
/// vectorised, and the rest.
ir::Function split_interiors(const ir::Function& function, Remarks& remarks);

/// The same for the iterations of one sweep whose first counter is within `part`. Empty if the
/// sweep has no such edges.
ir::Stmt split_part(const ir::Stmt& sweep, const ir::Axis& part, analysis::Facts& facts,
                    const analysis::Sizes& sizes);

}  // namespace treadle::passes
