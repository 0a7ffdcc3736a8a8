#include "runtime/cuda/launch_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "runtime/sizes.h"

namespace treadle::runtime::cuda {
namespace {

static_assert(kernels::max_axes == CopyPlan::max_rank);

std::int64_t power_above(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

/// The transposing launch, if the plan needs one and would fill its tiles.
std::optional<KernelLaunch> plan_transpose(const CopyPlan& plan, std::string_view operation) {
  const int dense = densest_in_source(plan);
  if (dense == 0 || plan.element > 16) return std::nullopt;
  const CopyDim along = plan.dims[0];
  const CopyDim across = plan.dims[dense];
  // With more than 8 elements a thread, too few blocks fit on a multiprocessor.
  const std::int64_t elements = plan.element > 8 ? 1024 : 2048;
  const std::int64_t side = 32;
  const std::int64_t width =
      std::min(power_above(across.extent), std::max(side, elements / power_above(along.extent)));
  const std::int64_t length = elements / width;

  CopyPlan tiles{plan.target, plan.source, plan.element};
  tiles.add({divide_up(along.extent, length), along.target * length, along.source * length});
  tiles.add({divide_up(across.extent, width), across.target * width, across.source * width});
  for (int d = 1; d < plan.rank; ++d) {
    if (d != dense) tiles.add(plan.dims[d]);
  }
  if (plan.count() * 4 < tiles.count() * elements) return std::nullopt;
  return KernelLaunch{fmt::format("Transpose<{}, {}, {}>", operation, length, width),
                      tiles.count(),
                      {make_walk(tiles), make_axis(along), make_axis(across)}};
}

}  // namespace

kernels::Axis make_axis(const CopyDim& dim) {
  const auto extent = static_cast<std::uint64_t>(dim.extent);
  const unsigned shift = std::bit_width(extent - 1);
  const std::uint64_t multiplier = (((std::uint64_t{1} << shift) - extent) << 32) / extent + 1;
  return {unsigned(extent), unsigned(multiplier), shift, dim.target, dim.source};
}

kernels::Walk make_walk(const CopyPlan& plan) {
  kernels::Walk walk{reinterpret_cast<char*>(plan.target),
                     reinterpret_cast<const char*>(plan.source),
                     static_cast<unsigned>(plan.count()), std::max(plan.rank, 1)};
  for (int d = 0; d < walk.rank; ++d)
    walk.axes[d] = make_axis(d < plan.rank ? plan.dims[d] : CopyDim{});
  return walk;
}

KernelLaunch plan_launch(const CopyPlan& plan, std::string_view operation) {
  if (auto transpose = plan_transpose(plan, operation)) return *std::move(transpose);
  return plan_plain_launch(plan, operation);
}

KernelLaunch plan_plain_launch(const CopyPlan& plan, std::string_view operation) {
  const std::int64_t per_thread = 4;  // Enough loads in flight to cover the memory's latency.
  return {fmt::format("Affine<{}, {}>", operation, per_thread),
          divide_up(plan.count(), kernels::block_threads * per_thread),
          {make_walk(plan)}};
}

std::vector<std::string> plain_copy_kernels() {
  std::vector<std::string> names;
  for (const int word : {1, 2, 4, 8, 16})
    names.push_back(plan_plain_launch({}, fmt::format("Assign<{}>", word)).kernel);
  return names;
}

}  // namespace treadle::runtime::cuda
