#pragma once

#include <cstdint>

#include "ir/function.h"

namespace treadle::targets {

/// The threads of a kernel that must all get the same answer from a poll.
enum class Voters : uint8_t { Thread, Warp, Block, Grid };

/// Makes a scheduled function interruptible (support/interruption.h). Only emit() takes the result.
/// A loop that makes one light pass over an array is left as it is: memory bounds its length.
///
/// On the host, other loops count their work, and call `poll_routine` after about a million
/// operations. It fails if the call is to end.
///
/// In a kernel, `poll_routine` takes Voters, and sets its output if the host has set `failed` in
/// the tr_status that follows the call's own. Only the loop then ends. What comes after it runs as
/// it would after a shorter loop, so no thread misses a barrier, and nothing else need test that
/// word. A function with such kernels begins by calling `watch_routine`, which provides the word.
ir::Function with_polls(const ir::Function& function);

}  // namespace treadle::targets
