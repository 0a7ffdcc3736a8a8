#include "targets/cuda/schedule/host_loops.h"

#include <algorithm>
#include <cmath>

#include "analysis/rates.h"
#include "passes/reductions/totals.h"
#include "targets/cuda/schedule/teams/timing.h"

namespace treadle::cuda {
namespace {

using namespace ir;

/// The GPU would stand idle meanwhile, and the call could no longer return before it ends.
constexpr double least_gain = 3;
constexpr double least_seconds = 1e-3;

Stmt all_in_order(const Stmt& stmt) {
  return map_children(is_parallel(stmt) ? passes::in_order(stmt) : stmt, all_in_order);
}

}  // namespace

double seconds_on_host(const Stmt& loop, const Limits& limits, const analysis::Sizes& sizes) {
  const auto is_wide = [&](const Stmt& stmt) {
    Exprs extents;
    for (const Axis& axis : is_parallel(stmt) ? axes_of(stmt) : Axes{})
      extents.push_back(axis.extent());
    return limits.most_elements(extents).value_or(warp_size) >= warp_size;
  };
  if (contains<Alias>(loop) || !limits.can_run(loop)) return INFINITY;
  const bool wide = contains(loop, is_wide);
  const analysis::Memory& memory = limits.memory();
  const analysis::Cost cost = analysis::estimate(loop, sizes);
  // Wide statements are vectorised on the host, and are taken to cost a GPU nothing.
  const double in_order = cost.serial_operations + (wide ? 0 : cost.operations);
  double seconds = analysis::cpu_rates(1).seconds(
      {.operations = wide ? cost.operations : 0, .serial_operations = in_order});
  const analysis::Buffers written = analysis::effects_of(loop).writes;
  for (const Buffer& buffer : free_symbols(loop).buffers) {
    analysis::Buffers others = written;
    const int trips = 1 + static_cast<int>(others.erase(buffer));
    if (memory.layout(buffer) == nullptr || memory.may_overlap({buffer}, others)) return INFINITY;
    if (memory.storage(buffer) == Storage::Register) continue;
    const double bytes =
        sizes.count(product(memory.layout(buffer)->shape)) * size_of(buffer.type());
    seconds += trips * analysis::link_rates(1).seconds(bytes);
  }
  const double on_gpu = wide ? in_order * analysis::gpu_waits().operation
                             : Timing(sizes, memory).of(loop, {1, warp_size});
  return on_gpu > std::max(least_gain * seconds, least_seconds) ? seconds : INFINITY;
}

void add_on_host(Builder& builder, const Stmt& loop, const analysis::Memory& memory,
                 FunctionRef<bool(const Buffer&)> on_device) {
  const analysis::Buffers written = analysis::effects_of(loop).writes;
  std::unordered_map<Buffer, Buffer> copies;
  std::vector<Transfer> back;
  for (const Buffer& buffer : free_symbols(loop).buffers) {
    if (!on_device(buffer)) continue;
    const View there{buffer, 0, buffer.rank() == 0 ? Layout{} : *memory.layout(buffer)};
    const Exprs& shape = there.layout.shape;
    copies[buffer] = builder.allocate(buffer.name(), buffer.type(), shape,
                                      shape.empty() ? Storage::Register : Storage::Host);
    const View here{copies[buffer], 0, Layout::dense(shape)};
    builder.add(Transfer{here, there});
    if (written.contains(buffer)) back.push_back({there, here});
  }
  builder.add(all_in_order(substitute(loop, copies)));
  for (const Transfer& transfer : back) builder.add(transfer);
}

}  // namespace treadle::cuda
