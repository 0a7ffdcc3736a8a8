#pragma once

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::cpu {

/// In a loop that carries arrays whose lengths change, as by `z = z[alive]`, gives each temporary
/// the most room that it has needed so far. The pool then hands the same blocks back, where it
/// would map new ones for each smaller size. An array that may be returned gets no spare room.
/// Their first extents are then too large, so no pass that reads extents may follow.
ir::Function keep_room(const ir::Function& function, passes::Remarks& remarks);

}  // namespace treadle::cpu
