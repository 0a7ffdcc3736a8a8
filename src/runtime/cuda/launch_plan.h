// Which kernel runs a plan, and with what parameters. Pure, so it is tested without a GPU.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/copy/plan.h"
#include "runtime/cuda/kernels/walk.h"

namespace treadle::runtime::cuda {

/// Kernels number their elements in 31 bits; a larger plan is cut into pieces of this many.
inline constexpr std::int64_t most_kernel_elements = std::int64_t{1} << 30;

struct KernelLaunch {
  std::string kernel;  ///< A type in the namespace `kernels`.
  std::int64_t blocks;
  kernels::Tiles parameters;  ///< A kernel that takes only a Walk finds it at the start.
};

/// The axis for a dimension, whose extent must be below 2^31.
kernels::Axis make_axis(const CopyDim& dim);

/// The walk over all of a plan's elements.
kernels::Walk make_walk(const CopyPlan& plan);

/// The launch that applies `operation` to each element of an ordered plan.
KernelLaunch plan_launch(const CopyPlan& plan, std::string_view operation);

/// The same without tiles, which only make a transpose faster.
KernelLaunch plan_plain_launch(const CopyPlan& plan, std::string_view operation);

/// The kernels that plan_plain_launch() chooses from for a copy.
std::vector<std::string> plain_copy_kernels();

}  // namespace treadle::runtime::cuda
