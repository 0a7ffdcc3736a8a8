#pragma once

#include "ir/function.h"

namespace treadle::passes {

/// Whether anything in `stmt` says how or where to run: an axis with a schedule, Device memory, a
/// Transfer or a Free. A front end makes none of them; a user of the C++ API may.
bool has_schedule(const ir::Stmt& stmt);
bool has_schedule(const ir::Function& function);

/// Whether `function` has a kernel, or Device memory.
bool needs_gpu(const ir::Function& function);

bool is_kernel(const ir::Stmt& stmt);
/// Whether the blocks of a kernel with this body wait for each other.
bool waits_for_grid(const ir::Stmt& body);

}  // namespace treadle::passes
