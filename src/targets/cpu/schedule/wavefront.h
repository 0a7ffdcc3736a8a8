#pragma once

#include "ir/function.h"
#include "passes/remarks.h"
#include "targets/cpu/pipeline.h"

namespace treadle::cpu {

/// Tiles time loops along the arrays' first dimension, in place and with no work done twice.
///
/// Each thread takes a band of rows through several time steps in one sweep, every stage trailing
/// the one before by as many rows as their dependences reach, so that rows are reused from cache.
/// A band narrows from stage to stage by the same amount, which makes bands independent; a second
/// phase fills the wedges between them. Legal when that reach is a constant.
ir::Function tile_in_time(const ir::Function& function, const Machine& machine,
                          passes::Remarks& remarks);

/// The same where the last row is next to the first, as with np.roll: one more wedge joins the
/// ends. It follows `fold_sweeps`, since folding the copies of ghost rows away gains more.
ir::Function tile_rings(const ir::Function& function, const Machine& machine,
                        passes::Remarks& remarks);

}  // namespace treadle::cpu
