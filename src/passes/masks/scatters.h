#pragma once

#include "analysis/memory.h"
#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

bool is_atomic_store(const ir::Stmt& stmt);

/// The arrays from outside `body` that it stores to at indices that depend on data.
analysis::Buffers scattered_to(const ir::Stmt& body);

/// A Loop with the updates of elements that its data picks as atomic stores, where they can be.
ir::Stmt with_atomic_updates(const ir::Stmt& loop);

/// Turns each loop that only accumulates into elements that its data picks, as in
/// `counts[labels[i]] += 1`, into a Map of atomic stores.
ir::Function accumulate_atomically(const ir::Function& function, Remarks& remarks);

}  // namespace treadle::passes
