#pragma once

#include "support/function_ref.h"

/// The library is a guest in a program that knows nothing of it.
namespace treadle::regions {

/// Runs `job` on a new thread, and passes on what it throws. The program's own threads may have
/// small stacks, or another rounding mode, and their signal masks are not for CUDA's to inherit.
void on_own_thread(FunctionRef<void()> job);

/// Runs `job` here, unless this thread is short of stack or on one of the program's own making.
void with_ample_stack(FunctionRef<void()> job);

/// How many of the running threads may be the program's: Treadle and CUDA name their own.
int program_thread_count();

/// If the library has threads, sees to it that they do not keep the process alive once the
/// program's have all ended, as they may by `pthread_exit`.
void end_with_program();

/// Whether this thread rounds to nearest, traps on nothing and, unless that is allowed, does not
/// flush tiny numbers to zero. Other threads and the GPU do so, whatever this one does.
bool computes_by_default(bool may_flush);

}  // namespace treadle::regions
