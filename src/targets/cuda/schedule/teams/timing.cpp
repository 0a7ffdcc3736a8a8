#include "targets/cuda/schedule/teams/timing.h"

#include <algorithm>
#include <cmath>

#include "analysis/rates.h"
#include "analysis/reduction_shape.h"
#include "ir/visit.h"
#include "support/cuda_limits.h"

namespace treadle::cuda {
namespace {

using namespace ir;

const analysis::Rates rates = analysis::gpu_rates();
const analysis::Waits waits = analysis::gpu_waits();
/// Loads that jump use a quarter of what they fetch.
constexpr double scattered_waste = 4;

double barrier_seconds(Crew crew) {
  if (crew.blocks > 1)
    return crew.blocks <= cuda_limits::cluster_blocks ? waits.cluster_barrier : waits.grid_barrier;
  return waits.block_barrier * (crew.threads + 256) / (crew.threads == warp_size ? 4096 : 1280);
}

/// Of combining one value from each thread.
double combining_seconds(Crew crew) {
  if (crew == Crew{1, warp_size}) return waits.warp_total;
  return 2 * waits.warp_total + barrier_seconds(crew) +
         (crew.blocks > 1 ? 2 * waits.first_load : 0);
}

/// A thread, a warp and a block, as far as they are less than `crew`.
std::vector<Crew> parts_of(Crew crew) {
  std::vector<Crew> parts{{1, 1}};
  if (crew.threads > warp_size) parts.push_back({1, warp_size});
  if (crew.blocks > 1) parts.push_back({1, crew.threads});
  return parts;
}

bool writes_registers(const Stmt& stmt, const analysis::Memory& memory) {
  return std::ranges::any_of(analysis::effects_of(stmt).writes, [&](const Buffer& buffer) {
    return memory.storage(buffer) == Storage::Register;
  });
}

}  // namespace

bool can_share(const Stmt& parallel, const analysis::Memory& memory) {
  return !(parallel.is<Scan>() && contains<Check>(parallel)) && !writes_registers(parallel, memory);
}

bool walks_alone(const Stmt& parallel) {
  return contains<Loop>(body_of(parallel)) && !contains(body_of(parallel), is_parallel);
}

bool can_delegate(const Stmt& stmt, const analysis::Memory& memory) {
  return is_control(stmt) && !may_jump_out(stmt) && !writes_registers(stmt, memory);
}

double Timing::alone(const Stmt& stmt) const {
  const analysis::Cost cost = analysis::estimate(stmt, sizes_);
  return (cost.operations + cost.serial_operations) * waits.operation +
         cost.bytes * waits.streamed_byte;
}

const Timing::Plan& Timing::plan(const Stmt& stmt, Crew crew) const {
  const std::tuple key{&stmt.node(), crew};
  if (const auto known = plans_.find(key); known != plans_.end()) return known->second.second;
  const Plan made = crew == Crew{}                                  ? Plan{alone(stmt), crew}
                    : is_parallel(stmt) && can_share(stmt, memory_) ? plan_shared(stmt, crew)
                                                                    : plan_in_order(stmt, crew);
  return plans_.try_emplace(key, stmt, made).first->second.second;
}

Timing::Plan Timing::plan_shared(const Stmt& stmt, Crew crew) const {
  const double points = std::max(sizes_.points(axes_of(stmt)), 1.0);
  if (stmt.is<Scan>()) {
    const double round = waits.first_load + combining_seconds({1, warp_size});
    return {std::ceil(points / warp_size) * round + barrier_seconds(crew), {1, warp_size}};
  }
  const analysis::Cost cost = analysis::estimate(stmt, sizes_);
  const Stmt body = body_of(stmt);
  const bool nested = contains(body, is_parallel);
  const bool on_columns =
      nested && analysis::reduces_columns({axes_of(stmt), body}, sizes_, memory_);
  // The loads of a reduction's next terms need not wait for the last.
  const double wait = waits.first_load * (stmt.is<Reduce>() && body.empty() ? 0.25 : 1);

  Plan best{INFINITY, {}};
  for (const Crew part : parts_of(crew)) {
    const bool by_thread = part == Crew{};
    if (!by_thread && !nested) break;
    const double rounds = std::ceil(points * part.threads / crew.threads / crew.blocks);
    const double each = by_thread ? alone(stmt) / points + wait : of(body, part);
    const bool walks = by_thread && walks_alone(stmt);
    const double waste = walks || (nested && by_thread != on_columns) ? scattered_waste : 1;
    const double together = walks ? warp_size : by_thread ? crew.threads : 1;
    const double busy = std::min<double>(crew.blocks, std::ceil(points / together));
    const double seconds =
        std::max({rounds * each + waits.first_load - wait,
                  cost.operations / (busy * rates.operations_per_second / rates.cores),
                  cost.bytes * waste /
                      std::min(busy * rates.core_bytes_per_second, rates.bytes_per_second)});
    if (seconds < best.seconds) best = {seconds, part};
  }
  best.seconds += barrier_seconds(crew) + (stmt.is<Reduce>() ? combining_seconds(crew) : 0);
  return best;
}

Timing::Plan Timing::plan_in_order(const Stmt& stmt, Crew crew) const {
  const Stmt own = map_children(stmt, [](const Stmt& /*child*/) { return Stmt(); });
  double seconds = alone(own);
  const analysis::Effects effects = analysis::effects_of(own);
  const auto in_memory = [&](const Buffer& buffer) {
    return memory_.storage(buffer) != Storage::Register;
  };
  if (std::ranges::any_of(effects.reads, in_memory)) seconds += waits.first_load / 4;
  if (std::ranges::any_of(effects.writes, in_memory)) seconds += barrier_seconds(crew) / 2;
  for_each_child(stmt, [&](const Stmt& child) {
    seconds += analysis::typical_trips(stmt, sizes_) * of(child, crew);
  });

  Plan best{seconds, crew};
  if (!can_delegate(stmt, memory_)) return best;
  // With nothing to share, more threads would only wait for each other.
  if (!contains(stmt, is_parallel)) best.seconds = INFINITY;
  for (const Crew part : parts_of(crew)) {
    const double delegated = of(stmt, part) + barrier_seconds(crew);
    if (delegated < best.seconds) best = {delegated, part};
    if (!contains(stmt, is_parallel)) break;
  }
  return best;
}

}  // namespace treadle::cuda
