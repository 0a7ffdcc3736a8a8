#pragma once

#include "ir/builder.h"

namespace treadle::passes {

/// Evaluates all of `values` now, and what several of them are sure to need only once. A single
/// value is returned as it is.
ir::Exprs computed_together(ir::Builder& builder, const ir::Exprs& values);

}  // namespace treadle::passes
