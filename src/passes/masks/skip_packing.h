#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Never packs the rows that a mask picks if all that reads them goes through them once, in step:
/// those Maps, Reduces and Loops then go through the mask, and skip what it does not pick. Legal
/// when nothing changes the mask or the rows first.
///
/// The arrays that must be packed by one mask then share one Scan.
ir::Function skip_packing(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
