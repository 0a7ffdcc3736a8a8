#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::cpu {

/// In vector lanes, works out each integer division by a variable in float64, since no processor
/// divides vectors of integers. The results are exact for all operands. uint64 stays as it is, and
/// so does int64 without AVX-512, which alone converts it, and a loop in which a division gives an
/// index.
ir::Function divide_in_floats(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cpu
