#pragma once

#include "analysis/memory.h"

namespace treadle::cpu {

/// `stmt` with its atomic stores as plain ones, and all around them in order. Threads would fight
/// over the elements, and make float sums differ from run to run.
ir::Stmt on_one_thread(const ir::Stmt& stmt);

/// A Map with atomic stores as loops for one thread. Where it pays, each stretch of iterations
/// first computes its indices and values in a Map of its own, which can use vectors, and then
/// stores them.
ir::Stmt staged_in_order(const ir::Map& map, const analysis::Memory& memory,
                         const SourceLocation& where);

}  // namespace treadle::cpu
