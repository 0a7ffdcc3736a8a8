#pragma once

#include "ir/expr.h"

namespace treadle::ir {

/// The type of an operation other than a cast. Throws an InvalidGraph if it cannot take these
/// operands, none of which may be missing.
Type result_type(Op op, const Exprs& operands);

}  // namespace treadle::ir
