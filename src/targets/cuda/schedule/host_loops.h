#pragma once

#include "analysis/sizes.h"
#include "ir/builder.h"
#include "targets/cuda/schedule/limits.h"

namespace treadle::cuda {

/// The seconds that `loop` takes on one of the host's cores, with its arrays' way there and back.
/// Infinite unless it is long, and what must run in order would take a GPU several times that.
double seconds_on_host(const ir::Stmt& loop, const Limits& limits, const analysis::Sizes& sizes);

/// Adds `loop` as host code that works on copies of the buffers that are `on_device`.
void add_on_host(ir::Builder& builder, const ir::Stmt& loop, const analysis::Memory& memory,
                 FunctionRef<bool(const ir::Buffer&)> on_device);

}  // namespace treadle::cuda
