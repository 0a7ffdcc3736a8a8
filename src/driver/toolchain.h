#pragma once

#include <optional>
#include <string>

#include "driver/binary.h"
#include "driver/options.h"
#include "passes/pipeline.h"
#include "targets/cpu/pipeline.h"
#include "targets/cuda/architectures.h"
#include "targets/cuda/pipeline.h"
#include "targets/emit.h"

namespace treadle::driver {

/// The way from a translated function to machine code for one processor. It needs no GPU, unless
/// it is to build for one whose architecture nothing names.
class Toolchain {
 public:
  Toolchain(Options options, Place place);

  /// The passes that the target has for `function`.
  passes::Pipeline pipeline(const ir::Function& function) const;
  /// Runs the pipeline, and verifies what it leaves.
  ir::Function schedule(const ir::Function& function, passes::Remarks& remarks) const;
  /// The code for what schedule() left.
  targets::Source emit(const ir::Function& scheduled) const;
  /// Runs the C compiler and NVRTC, side by side.
  Binary build(const targets::Source& source) const;

  /// Of all that decides what build() makes of `function`. Runs no pass and starts no process.
  Digest key(const ir::Function& function) const;

 private:
  Options options_;
  Place place_;
  cpu::Machine cpu_;
  cuda::Machine gpu_;
};

/// Throws an exception that says what to do, unless there is a GPU of this number, and an NVRTC
/// whose output its driver can load.
void require_gpu(int gpu);

/// The architecture to build for, to run on GPU number `gpu`.
cuda::Architecture architecture_for(const Options& options, int gpu);

}  // namespace treadle::driver
