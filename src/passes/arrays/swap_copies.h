#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Where an iteration copies a whole temporary array to a lasting one, lets the two change places
/// instead, and unrolls the loop until each is back where it began. Legal when neither has another
/// name in the loop. A jump out of the loop first copies the arrays home.
ir::Function swap_copies(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
