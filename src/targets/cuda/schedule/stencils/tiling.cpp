#include "targets/cuda/schedule/stencils/tiling.h"

#include <algorithm>
#include <cmath>

#include "support/cuda_limits.h"
#include "targets/cuda/schedule/stencils/tile_demand.h"

namespace treadle::cuda {
namespace {

using namespace ir;

// What a multiprocessor has.
constexpr double registers = 1 << 16;
constexpr double registers_per_thread = 190;  // Beyond this, too few warps run at once.
constexpr double schedulers = 4;
constexpr double most_warps = 64;

// Fitted to some 170 tilings of ten stencils on an H100, whose times they give to about 15%. Times
// are in cycles, and rates are those of one multiprocessor while all are busy.
constexpr double launch_cycles = 3600;
constexpr double grid_barrier_cycles = 2600;  // With the loads after it.
constexpr double barrier_cycles = 20;
constexpr double plane_cycles = 440;
constexpr double cycles_per_costly_operation = 45;
constexpr double cached_bytes_per_cycle = 14.3;
constexpr double uncached_bytes_per_cycle = 12.5;
constexpr double cache_bytes = 32 << 20;

// These bound the kernel's length, and so the time to compile it.
constexpr double most_instructions = 2400;
constexpr double largest_tile_patch = 48;
constexpr int most_streamed_steps = 4;

double real(int64_t count) { return static_cast<double>(count); }

class Chooser {
 public:
  Chooser(const Stencil& step, double trips, const analysis::Sizes& sizes, const Machine& machine)
      : step_(step), trips_(trips), processors_(machine.multiprocessors) {
    for (const Dimension d : dimensions) {
      extents_[d] = std::max(sizes.count(step.cover[d].extent()), 1.0);
      points_ *= extents_[d];
    }
  }

  std::variant<Tiling, passes::Refusal> choose() {
    for (int unrolled = 1; unrolled <= (streams() ? most_streamed_steps : 1); ++unrolled) {
      const Stencil stencil = step_.unrolled(unrolled);
      const Flow flow(stencil);
      demand_ = demand_of(stencil, flow);
      for (const int64_t columns : {1, 2, 4, 8, 16}) {
        if (step_.rank() == 1) try_shape({1, columns, 1, unrolled}, flow);
        for (const int64_t rows : {1, 2, 3, 4, 6, 8, 12}) {
          for (const int64_t warps : {4, 8, 12, 16, 32}) {
            if (step_.rank() > 1 && columns <= 4) try_shape({rows, columns, warps, unrolled}, flow);
          }
        }
      }
    }
    if (!best_) return "one step alone would fill the registers";
    if (least_ > untiled_cycles()) return "the halos of tiles would cost more than they save";
    return *best_;
  }

 private:
  bool streams() const { return step_.rank() == dimensions.size(); }
  double bytes() const { return points_ * (demand_.loaded_bytes + demand_.stored_bytes); }

  /// Of a step that is folded into one sweep for each neighbour that it reaches.
  double untiled_cycles() const {
    int64_t sweeps = 1;
    for (const Dimension d : dimensions)
      sweeps = std::max(sweeps, step_.halo(d, 2).first - step_.halo(d, 1).first);
    sweeps = std::min(sweeps, std::max<int64_t>(Flow(step_).barriers(), streams() ? 2 : 1));
    const double rate = bytes() <= cache_bytes ? cached_bytes_per_cycle : uncached_bytes_per_cycle;
    const double moving = bytes() / rate / processors_;
    return real(sweeps) * (moving + (moving < launch_cycles ? grid_barrier_cycles : launch_cycles));
  }

  double shared_use(const Tiling& tiling, const Flow& flow) const {
    int64_t bytes = 0;
    for (const auto& [type, count] : flow.exchanged_elements())
      bytes += tiling.pools * count * warp_size * size_of(type);
    std::set<Type> staged;
    for (const size_t output : step_.outputs) {
      const Type type = step_.values[output].field.type();
      if (tiling.stages(type) && staged.insert(type).second)
        bytes += tiling.staging_pitch(type) * size_of(type);
    }
    return real(bytes * tiling.columns * tiling.warps);
  }

  /// Of one thread.
  double register_use(const Tiling& tiling, const Flow& flow) const {
    const double held = demand_.held_words + (tiling.holds_borders ? demand_.border_words : 0);
    const double exchanged = demand_.exchanged_words / real(std::max<int64_t>(flow.barriers(), 1));
    return (demand_.costly_operations > 0 ? 34 : 15) + real(tiling.rows) +
           real(tiling.rows * tiling.columns) * (held + (streams() ? 1 : 0.4)) +
           real(tiling.columns) * exchanged * 0.87;
  }

  void try_shape(Tiling tiling, const Flow& flow) {
    const double patch = real(tiling.rows * tiling.columns);
    const double threads = real(tiling.warps * warp_size);
    tiling.holds_borders = streams() || step_.rank() == 1 || patch <= 8;
    if (shared_use(tiling, flow) > cuda_limits::shared_bytes) tiling.pools = 1;
    const double used = register_use(tiling, flow);
    const double most = std::min(registers_per_thread, registers / threads) / 1.05;
    if (used > most || shared_use(tiling, flow) > cuda_limits::shared_bytes ||
        tiling.rows < demand_.rows_reached || patch > largest_tile_patch ||
        (demand_.instructions * patch > most_instructions && patch > 1)) {
      return;
    }
    const double resident = std::clamp(std::floor(registers / (used * threads)), 1.0,
                                       std::min(most_warps / real(tiling.warps), 16.0));
    if (streams() && resident == 1 && 1.15 * used <= most &&
        3 * demand_.instructions * patch <= most_instructions / 2) {
      tiling.turns = 3;
    }
    const auto consider = [&] {
      const double cycles = cycles_per_step(tiling, flow, resident);
      if (best_ && cycles >= least_) return;
      best_ = tiling;
      least_ = cycles;
    };
    if (streams()) {
      if (!fit_halo(tiling)) return;
      for (; tiling.chunks <= 128; tiling.chunks += 1 + tiling.chunks / 32) consider();
      return;
    }
    for (; tiling.steps <= 1024 && fit_halo(tiling); tiling.steps += 1 + tiling.steps / 16)
      consider();
  }

  bool fit_halo(Tiling& tiling) {
    for (const Dimension d : {Row, Column}) {
      const auto known = halos_.try_emplace({d, tiling.steps});
      if (known.second) known.first->second = step_.halo(d, tiling.steps);
      const auto extent = step_.cover[d].extent().integer();
      const bool holds_all = !step_.wraps[d] && extent && *extent <= tiling.size(d);
      tiling.halo[d] = holds_all ? std::pair<int64_t, int64_t>() : known.first->second;
      if (tiling.core(d) <= 0 || (step_.wraps[d] && real(shortest_period(tiling, d)) > extents_[d]))
        return false;
    }
    return true;
  }

  /// `resident` is how many blocks a multiprocessor has room for.
  double cycles_per_step(const Tiling& tiling, const Flow& flow, double resident) const {
    double tiles = real(tiling.chunks);
    for (const Dimension d : {Row, Column}) {
      const double spare = real(step_.wraps[d] ? 0 : tiling.size(d) - tiling.core(d));
      tiles *= std::max(std::ceil((extents_[d] - spare) / real(tiling.core(d))), 1.0);
    }
    const double patch = real(tiling.rows * tiling.columns);
    const double per_processor = std::ceil(tiles / processors_);
    const double together = std::min(resident, per_processor);
    const double waves = std::ceil(per_processor / together);
    const double launches = std::max(2 * std::ceil(trips_ / real(2 * tiling.steps)), 2.0);
    const double steps = streams() ? real(tiling.steps) : trips_ / launches;
    const double planes = std::ceil(extents_[Plane] / real(tiling.chunks)) + real(flow.warm_up);

    const double moved =
        demand_.shuffled_words / real(tiling.columns) + demand_.exchanged_words / real(tiling.rows);
    const double per_point = std::max(
        {demand_.wide_instructions / 64, (demand_.instructions + moved) / 128, moved / 32});
    // Few warps cannot hide each other's waits.
    const double slowdown = 1.05 + 1.55 / std::max(together * real(tiling.warps), schedulers);
    const double warps = std::max(per_processor * real(tiling.warps), waves * schedulers);
    // Other blocks run while one divides.
    const double waiting =
        cycles_per_costly_operation * demand_.costly_operations * patch / together +
        barrier_cycles * real(flow.barriers() * (3 - tiling.pools)) +
        (streams() ? plane_cycles : 0);
    const double computing = (streams() ? planes : steps) *
                             (warps * warp_size * patch * per_point * slowdown + waves * waiting);

    const double loaded = per_processor * real(tiling.warps * warp_size) * patch *
                          demand_.loaded_bytes * (streams() ? planes : 1);
    const double moving =
        std::max((loaded + points_ * demand_.stored_bytes / processors_) / cached_bytes_per_cycle,
                 bytes() <= cache_bytes ? 0 : bytes() / processors_ / uncached_bytes_per_cycle);
    // A block that is alone on its multiprocessor computes only once it has loaded.
    const double unhidden = streams() ? 0.37 : together > 1 && waves > 1 ? 0.53 : 0.9;
    return (launch_cycles + std::max(computing, moving) + unhidden * std::min(computing, moving)) /
           steps;
  }

  const Stencil& step_;
  double trips_;
  double processors_;
  std::array<double, 3> extents_{};
  double points_ = 1;
  Demand demand_;
  std::map<std::pair<Dimension, int64_t>, std::pair<int64_t, int64_t>> halos_;
  std::optional<Tiling> best_;
  double least_ = 0;
};

}  // namespace

int64_t Tiling::staging_pitch(Type type) const {
  constexpr int64_t bank_bytes = 128;
  return warp_size + std::max<int64_t>(bank_bytes / (size_of(type) * columns), 1);
}

// The halo allows for each boundary once, so it must not reach all the way round.
int64_t shortest_period(const Tiling& tiling, Dimension d) {
  const auto [before, after] = tiling.halo[d];
  return std::max((before + after) * (tiling.steps + 2) / tiling.steps + 1, tiling.patch(d));
}

// Where a dimension ends, nothing spoils the tile.
Expr tile_count(const Stencil& stencil, const Tiling& tiling, Dimension d) {
  if (d == Plane) return tiling.chunks;
  const int64_t spare = stencil.wraps[d] ? 0 : tiling.size(d) - tiling.core(d);
  return max(ceil_div(stencil.cover[d].extent() - spare, tiling.core(d)), 1);
}

std::variant<Tiling, passes::Refusal> choose_tiling(const Stencil& step, double trips,
                                                    const analysis::Sizes& sizes,
                                                    const Machine& machine) {
  return Chooser(step, trips, sizes, machine).choose();
}

}  // namespace treadle::cuda
