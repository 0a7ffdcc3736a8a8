#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Spares a symmetric product its second matrix. Where a routine fills a triangle of a temporary,
/// and that is read once to make both halves of a new array, the two become one. Legal when nothing
/// else uses the temporary, and the new array holds nothing yet that was read from memory.
ir::Function triangles_in_place(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
