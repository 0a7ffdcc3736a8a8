#pragma once

#include "ir/stmt.h"

namespace treadle::c {

/// `loop` with its `if (x > cell) cell = x` and `cell = fmax(cell, x)` as maxima that may be taken
/// in any order, if it changes the float in `cell` in no other way. The cell must start at +0 or
/// above, so that neither a NaN nor the sign of a zero can tell one order from another.
ir::Stmt with_maxima_reorderable(const ir::Stmt& loop, const ir::Buffer& cell);

}  // namespace treadle::c
