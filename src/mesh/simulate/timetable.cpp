#include "mesh/simulate/timetable.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/timing.h"
#include "ir/visit.h"
#include "mesh/partition/nest.h"
#include "passes/common.h"

namespace treadle::mesh {
namespace {

using namespace ir;

constexpr int deepest_tile = 256;

/// One step of a loop of stencils.
struct Sweeps {
  double points = 1;
  double rows = 1;     ///< Along its outermost axis.
  double seconds = 0;  ///< On data that the cores hold.
  /// For each dimension, counted from the last, how much a step spoils of a tile's two ends.
  std::map<size_t, double> spoilt;

  /// The part of a tile of so many points that is still right after `steps`. It is a line or a
  /// square, which streams through any further dimensions.
  double kept_of(double tile, int steps) const {
    std::vector<double> widths;
    for (const auto& [dimension, width] : spoilt) {
      widths.size() < 2 ? widths.push_back(width * steps) : void(tile /= width * steps + 1);
    }
    const double side = widths.size() == 2 ? std::sqrt(tile) : tile;
    double kept = side > 0 ? 1 : 0;
    for (const double width : widths) kept *= side > width ? 1 - width / side : 0;
    return kept;
  }
};

/// The cost model, with what it takes besides to predict a time rather than to compare two.
class Predictor {
 public:
  Predictor(const Function& function, const ChipletKind& kind)
      : sizes_(function), memory_(function), kind_(kind), rates_(kind.rates) {}

  double seconds(const Stmt& stmt) const {
    analysis::Rates rates = rates_;
    // The cost model counts a byte once, even if it is read and written.
    const analysis::Effects effects = analysis::effects_of(stmt);
    const double streamed = analysis::estimate(stmt, sizes_).bytes;
    if (const double touched = bytes_of(all_of(effects)); streamed > 0 && touched > 0) {
      const double counted = std::min(streamed, bytes_of(effects.reads) + bytes_of(effects.writes));
      const double moved = traffic(effects) * std::min(streamed / touched, 1.0);
      rates.bytes_per_second *= counted / moved;
      rates.core_bytes_per_second *= counted / moved;
    }
    return analysis::seconds(stmt, sizes_, memory_, rates);
  }

  /// A loop is not the sum of its statements: they share a cache, and may be tiled in time.
  double factor_in(const Stmt& stmt) const {
    const Stmt& body = stmt.as<Loop>()->body;
    double apart = 0;
    for (const Stmt& each : statements(body)) apart += seconds(each);
    double step = seconds(body);
    if (const auto sweeps = sweeps_of(stmt)) step = std::min(step, tiled_step(stmt, *sweeps));
    return apart > 0 ? step / apart : 1;
  }

 private:
  static analysis::Buffers all_of(analysis::Effects effects) {
    effects.reads.merge(effects.writes);
    return effects.reads;
  }

  double bytes_of(const analysis::Buffers& buffers) const {
    double bytes = 0;
    for (const Buffer& buffer : buffers) {
      const Layout* layout = memory_.layout(buffer);
      if (layout != nullptr) bytes += sizes_.count(product(layout->shape)) * size_of(buffer.type());
    }
    return bytes;
  }

  /// Of one pass over the whole arrays.
  double traffic(const analysis::Effects& effects) const {
    const double read = bytes_of(effects.reads);
    const double only_written = bytes_of(all_of(effects)) - read;
    return read + bytes_of(effects.writes) + (kind_.write_cost - 1) * only_written;
  }

  /// Nothing unless each element is made from neighbours at constant offsets.
  std::optional<Sweeps> sweeps_of(const Stmt& loop) const {
    Sweeps sweeps;
    for (const Stmt& stage : statements(loop.as<Loop>()->body)) {
      if (stage.is<Let>() || stage.is<Allocate>() || stage.is<Free>()) continue;
      if (!stage.is<Map>() || contains<Loop, While, Reduce, Scan, Library>(stage) ||
          !add_stage(sweeps, nest_of(stage, memory_), loop)) {
        return std::nullopt;
      }
    }
    return sweeps;
  }

  bool add_stage(Sweeps& sweeps, const Nest& nest, const Stmt& loop) const {
    const double points = sizes_.points(axes_of(nest.stmt));
    std::map<std::pair<Buffer, size_t>, std::set<int64_t>> offsets;
    double bytes = 0;
    for (const Reference& reference : nest.references) {
      bytes += points * size_of(reference.buffer().type());
      for (size_t d = 0; d < reference.indices.size(); ++d) {
        const Index& index = reference.indices[d];
        if (!index.known || index.terms.size() > 1) return false;
        if (index.is_fixed() && !reference.writes) continue;
        if (!passes::is_invariant(index.offset, loop)) return false;
        if (index.is_fixed()) continue;
        const auto period = memory_.layout(reference.buffer())->shape[d].integer();
        const int64_t offset = Linear::of(index.offset).constant;
        offsets[{reference.buffer(), reference.indices.size() - d}].insert(
            index.wraps ? std::llround(std::remainder(offset, *period)) : offset);
      }
    }
    std::map<size_t, int64_t> widths;
    for (const auto& [key, all] : offsets) {
      widths[key.second] = std::max(widths[key.second], *all.rbegin() - *all.begin());
    }
    for (const auto& [dimension, width] : widths) {
      if (width > 0) sweeps.spoilt[dimension] += static_cast<double>(width);
    }
    const double arithmetic = analysis::estimate(nest.stmt, sizes_).operations -
                              points * static_cast<double>(nest.references.size());
    sweeps.seconds += std::max(arithmetic / rates_.operations_per_second,
                               bytes / (rates_.cores * kind_.tile_bytes_per_second));
    if (points > sweeps.points) sweeps.rows = sizes_.count(axes_of(nest.stmt)[0].extent());
    sweeps.points = std::max(sweeps.points, points);
    return true;
  }

  /// Each core takes what fits its cache through several steps for each pass over memory.
  double tiled_step(const Stmt& stmt, const Sweeps& sweeps) const {
    const Loop& loop = *stmt.as<Loop>();
    const analysis::Effects lasting = analysis::effects_of(stmt);
    analysis::Effects all = lasting;
    for (const Stmt& stage : statements(loop.body)) {
      if (stage.is<Allocate>()) all.writes.insert(*declared_buffer(stage));
    }
    // The part of the arrays that a core holds at once.
    const double held =
        std::min(rates_.cache_bytes / (bytes_of(all_of(all)) + 1), 1 / rates_.cores);
    const double bandwidth =
        std::min(rates_.bytes_per_second, rates_.cores * rates_.core_bytes_per_second);
    const double launch = rates_.cores > 1 ? rates_.seconds_per_launch : rates_.seconds_per_step;
    const auto step = [&](double moved, double steps, double kept) {
      const double pass = (1 - held * rates_.cores) * moved / bandwidth;
      return (sweeps.seconds + pass / steps) / kept + launch / steps;
    };
    const double most = std::min<double>(sizes_.points({loop.axis}), deepest_tile);
    if (held == 0 || most < 2) return HUGE_VAL;
    if (kind_.tiles_in_place) {
      const double lag = sweeps.spoilt.empty() ? 1 : sweeps.spoilt.rbegin()->second;
      return step(traffic(all), std::clamp(std::floor(held * sweeps.rows / lag) - 1, 1.0, most), 1);
    }
    const double moved = bytes_of(lasting.reads) + kind_.write_cost * bytes_of(lasting.writes);
    double least = HUGE_VAL;
    for (int steps = 2; steps <= most; ++steps) {
      const double kept = held == 1 ? 1 : sweeps.kept_of(held * sweeps.points, steps);
      if (kept > 0) least = std::min(least, step(moved, steps, kept));
    }
    return least;
  }

  analysis::Sizes sizes_;
  analysis::Memory memory_;
  const ChipletKind& kind_;
  const analysis::Rates& rates_;
};

}  // namespace

Timetable::Timetable(const Program& program, const ChipletKind& kind, double hertz)
    : rows_(program.steps.size()) {
  const Predictor predictor(program.function, kind);
  std::unordered_map<const StmtNode*, double> factors;
  for (size_t k = 0; k < rows_.size(); ++k) {
    const Step& step = program.steps[k];
    if (step.sample.empty()) continue;
    const auto [factor, is_new] = factors.try_emplace(&step.loop.node(), 1);
    if (is_new && step.loop.is<Loop>()) factor->second = predictor.factor_in(step.loop);
    const double all = predictor.seconds(step.sample) * factor->second;
    const bool launches = is_parallel(step.sample) || step.sample.is<Library>();
    const double fixed = launches ? std::min(all, kind.rates.seconds_per_step) : 0;
    rows_[k] = {fixed * hertz, (all - fixed) * hertz / step.sample_points};
  }
}

}  // namespace treadle::mesh
