#include "runtime/cuda/copy.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "runtime/cuda/kernel_cache.h"
#include "runtime/cuda/launch_plan.h"

namespace treadle::runtime::cuda {
namespace {

/// Whether a canonical plan is rows that the copy engines move at full speed.
bool is_long_rows(const CopyPlan& plan) {
  const auto fits = [&](std::int64_t pitch) {
    return pitch >= plan.element && pitch <= std::numeric_limits<int>::max();
  };
  return plan.rank == 1 && plan.element >= 256 && fits(plan.dims[0].target) &&
         fits(plan.dims[0].source);
}

}  // namespace

void enqueue_copy(const CopyPlan& any_plan, const Queue& queue, Route route) {
  const CopyPlan plan = canonical(any_plan);
  if (plan.element == 0) return;
  if (plan.rank == 0) {
    api().copy(plan.target, plan.source, plan.element, queue.stream());
  } else if (route == Route::bus && is_long_rows(plan)) {
    const auto [height, target_pitch, source_pitch] = plan.dims[0];
    const RowsCopy rows{{.address = plan.source, .pitch = std::size_t(source_pitch)},
                        {.address = plan.target, .pitch = std::size_t(target_pitch)},
                        std::size_t(plan.element),
                        std::size_t(height)};
    api().copy_rows(&rows, queue.stream());
  } else {
    const std::int64_t word = widest_word(plan, 16);
    enqueue_operation(in_words(plan, word), fmt::format("Assign<{}>", word), queue);
  }
}

void enqueue_operation(const CopyPlan& plan, std::string_view operation, const Queue& queue,
                       std::string_view definitions) {
  const Pieces pieces(plan, most_kernel_elements * plan.element);
  for (std::int64_t index = 0; index < pieces.count(); ++index) {
    const auto planner = queue.device().kernels().is_plain() ? plan_plain_launch : plan_launch;
    KernelLaunch launch = planner(ordered(pieces[index]), operation);
    void* parameters = &launch.parameters;
    queue.launch(queue.device().kernels().get(launch.kernel, definitions),
                 LaunchShape::line(launch.blocks, kernels::block_threads), &parameters);
  }
}

}  // namespace treadle::runtime::cuda
