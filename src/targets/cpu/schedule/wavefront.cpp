#include "targets/cpu/schedule/wavefront.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/rates.h"
#include "ir/builder.h"
#include "passes/common.h"
#include "passes/sweeps/split_interiors.h"
#include "passes/sweeps/time_loop.h"
#include "targets/cpu/schedule/grain.h"
#include "targets/cpu/schedule/lags.h"
#include "targets/cpu/schedule/straight.h"

namespace treadle::cpu {
namespace {

using namespace ir;
using passes::Refusal;
using passes::TimeLoop;

constexpr size_t most_stages = 32;
constexpr int64_t most_steps = 64;
/// The wedges stay small: a sweep trails by at most so small a part of the rows.
constexpr int64_t rows_per_trailing_row = 16;
/// The front advances by as many rows as fill this, half of a first-level cache.
constexpr int64_t front_bytes = 16 << 10;

/// The sizes of a tiling, which may be known only at run time.
struct Plan {
  Expr first_row;
  Expr end_row;
  Expr steps;  ///< Time steps in one sweep.
  Expr bands;
  Expr front;  ///< Rows that a stage does before the next has its turn.
};

/// The rows of all stages.
Axis rows_of(const TimeLoop& loop) {
  Axis rows = loop.stages[0].axes[0];
  for (const TimeLoop::Stage& stage : loop.stages) {
    rows.begin = min(rows.begin, stage.axes[0].begin);
    rows.end = max(rows.end, stage.axes[0].end);
  }
  return rows;
}

class Tiler {
 public:
  Tiler(const Function& function, const analysis::Memory& memory, const Machine& machine,
        passes::Remarks& remarks)
      : memory_(memory),
        sizes_(function),
        facts_(analysis::Facts::throughout(function)),
        dependences_(memory),
        machine_(machine),
        rates_(analysis::cpu_rates(machine.threads)),
        remarks_(remarks) {}

  /// A loop that could be tiled, but is a ring or not against `rings`, is refused without a reason.
  std::variant<Stmt, Refusal> tile(const Stmt& stmt, const TimeLoop& loop, bool rings) {
    if (loop.stages.size() > most_stages) return "a step has too many statements";
    const auto lags = lags_of(loop, dependences_, memory_, facts_);
    if (!lags) return "an element may depend on one that is many rows away";
    const int64_t slope = lags->slope();

    if (lags->is_ring && lt(rows_of(loop).extent(), rows_per_trailing_row * slope).is_true())
      return "its arrays have too few rows";
    if (Refusal reason = why_it_would_not_pay(stmt, loop, slope); !reason.empty()) return reason;
    if (lags->is_ring != rings) return "";

    Builder builder(stmt.where());
    const Plan plan = make_plan(builder, stmt, loop, slope);
    for (const Stmt& temporary : loop.temporaries) builder.add(temporary);
    builder.loop("sweep", 0, ceil_div(loop.time.extent(), plan.steps), [&](const Expr& sweep) {
      const Expr start = loop.time.begin + sweep * plan.steps;
      const Expr steps = builder.let("steps", min(plan.steps, loop.time.end - start));
      const Expr wedges = plan.bands - (lags->is_ring ? 0 : 1);
      builder.loop("phase", 0, min(wedges + 1, 2), [&](const Expr& phase) {
        builder.map(
            "band", 0, lags->is_ring ? plan.bands : plan.bands - phase,
            [&](const Expr& band) {
              add_band(builder, loop, plan, *lags, {start, steps, phase, band});
            },
            Schedule::Threads);
      });
    });
    const Stmt tiled = builder.finish();
    sizes_.learn(tiled);
    remarks_.done(stmt.where(),
                  fmt::format("is tiled in time: {:.0f} steps in each pass over memory",
                              sizes_.count(plan.steps)));
    Stmt whole(If{lt(loop.time.begin, loop.time.end), tiled, {}}, stmt.where());
    if (!lags->is_ring) return whole;
    // On a shorter ring, a wedge could meet itself.
    const Expr is_long = le(rows_per_trailing_row * slope, rows_of(loop).extent());
    if (facts_.proves(is_long)) return whole;
    return Stmt(If{is_long, whole, duplicate(stmt)}, stmt.where());
  }

 private:
  struct Band {
    Expr start;  ///< The first time step.
    Expr steps;
    Expr phase;  ///< 0 for a band that narrows, 1 for the wedge that widens after it.
    Expr number;
  };

  Refusal why_it_would_not_pay(const Stmt& stmt, const TimeLoop& loop, int64_t slope) const {
    double rows = 0;
    for (const TimeLoop::Stage& stage : loop.stages) {
      const double extent = sizes_.planned_count(stage.axes[0].extent());
      rows = std::max(rows, extent);
      const auto jumpiness = [&](const Axis& axis) {
        return sizes_.jumpiness(stage.body, axis.var, memory_);
      };
      if (extent > 1 && stage.axes.back().extent() != 1 &&
          jumpiness(stage.axes[0]) < jumpiness(stage.axes.back())) {
        return "its arrays are not stored row by row";
      }
    }
    const bool large = tasks_worth(stmt.as<Loop>()->body, sizes_, rates_) > 2;
    const double needed = 2.0 * machine_.threads * static_cast<double>(std::max<int64_t>(slope, 1));
    return large && rows < needed ? "its arrays have too few rows to share among threads" : "";
  }

  Plan make_plan(Builder& builder, const Stmt& stmt, const TimeLoop& loop, int64_t slope) const {
    analysis::Buffers arrays = loop.written;
    for (const TimeLoop::Stage& stage : loop.stages)
      arrays.merge(analysis::effects_of(stage.body).reads);
    Expr row_bytes = 0;
    Expr row_points = 1;
    for (const Buffer& array : arrays) {
      if (static_cast<size_t>(array.rank()) != loop.rank()) continue;
      Exprs shape = memory_.layout(array)->shape;
      shape[loop.outermost] = 1;
      const Expr points = product(shape);
      row_bytes = row_bytes + points * size_of(array.type());
      row_points = max(row_points, points);
    }
    row_bytes = builder.let("row_bytes", max(row_bytes, 1));

    const Axis all = rows_of(loop);
    Plan plan{builder.let("first_row", all.begin), builder.let("end_row", all.end)};
    const Expr rows = plan.end_row - plan.first_row;
    const int64_t lag = std::max<int64_t>(slope, 1);
    const double per_point =
        rates_.core_seconds(analysis::estimate(stmt.as<Loop>()->body, sizes_)) /
        std::max(sizes_.count(rows * row_points), 1.0);
    // A thread's share of a step must outweigh meeting the others, twice a sweep, and fetching the
    // rows at its band's edges from them.
    const double deepest =
        std::clamp(sizes_.count(rows) / static_cast<double>(2 * lag * machine_.threads), 1.0,
                   static_cast<double>(most_steps));
    const double overhead =
        4 * rates_.seconds_per_launch / deepest +
        sizes_.count(row_bytes * lag) / cache_line * rates_.seconds_per_moved_line / 2;
    const auto grain = static_cast<int64_t>(std::clamp(overhead / per_point, 1.0, largest_grain));
    const Expr threads =
        builder.let("threads", max(min(floor_div(rows * row_points, grain), machine_.threads), 1));

    // Rows that outgrow a core's cache are still reused from the shared one.
    const Expr cached = max(floor_div(machine_.cache_bytes * 3 / 4, row_bytes * lag) - 1, 2);
    // One thread has no wedge to fill, which matters less the more there are.
    const Expr wedges_stay_small = floor_div(rows, max(threads * 2, rows_per_trailing_row) * lag);
    plan.steps =
        builder.let("sweep_steps", max(min(min(cached, wedges_stay_small), most_steps), 1));
    plan.bands =
        builder.let("bands", max(min(floor_div(rows, plan.steps * (2 * lag)), threads), 1));
    plan.front = builder.let("front", max(floor_div(front_bytes, row_bytes), 1));
    return plan;
  }

  void add_band(Builder& builder, const TimeLoop& loop, const Plan& plan, const Lags& lags,
                const Band& band) {
    const int64_t slope = lags.slope();
    const Expr deepest = band.steps * slope;
    const auto border = [&](const Expr& number) {
      return plan.first_row + floor_div(number * (plan.end_row - plan.first_row), plan.bands);
    };
    const Expr is_wedge = eq(band.phase, 1);
    const Expr is_last = eq(band.number + 1, plan.bands);
    // Except on a ring, the outer bands start beyond the arrays, and so lose nothing by narrowing.
    const Expr beyond = lags.is_ring ? 0 : deepest;
    const Expr top = builder.let("top", border(band.number + band.phase) -
                                            select(eq(band.number + band.phase, 0), beyond, 0));
    const Expr bottom = builder.let("bottom", border(band.number + 1) + select(is_last, beyond, 0));
    const Expr start = builder.let("start", max(top, plan.first_row));
    const Expr stop = bottom + select(is_wedge, deepest * 2, 0);

    builder.loop("advance", 0, ceil_div(stop - start, plan.front), [&](const Expr& advance) {
      const Expr front = start + advance * plan.front;
      builder.loop("level", 0, band.steps, [&](const Expr& level) {
        builder.add(Let{loop.time.var, band.start + level});
        Expr lag = level * slope;
        for (size_t s = 0; s < loop.stages.size(); ++s) {
          const TimeLoop::Stage& stage = loop.stages[s];
          lag = lag + lags.rows[s];
          const Expr inset = select(is_wedge, -lag, lag);
          const auto add_lap = [&](const Expr& lap) {
            const Expr back = lap * (plan.end_row - plan.first_row);
            Axis rows = stage.axes[0];
            rows.begin = builder.let("from", max(max(front - lag, top + inset) - back, rows.begin));
            rows.end = builder.let(
                "to", min(min(front + plan.front - lag, bottom - inset) - back, rows.end));
            builder.add(part_of(stage, rows, lags.is_ring));
          };
          // The last wedge of a ring goes on into the first rows.
          if (lags.is_ring) builder.loop("lap", 0, select(both(is_wedge, is_last), 2, 1), add_lap);
          if (!lags.is_ring) add_lap(0);
        }
      });
    });
  }

  /// Where a ring's rows wrap round shows only beside the whole stage, so those are set apart now.
  Stmt part_of(const TimeLoop::Stage& stage, const Axis& rows, bool is_ring) {
    Map map{stage.axes, stage.body};
    if (is_ring) {
      const analysis::Facts::Scope scope(facts_);
      for (const Axis& axis : stage.axes) facts_.assume(axis);
      sizes_.learn(map);
      Stmt split = passes::split_part({map, stage.where}, rows, facts_, sizes_);
      if (!split.empty()) return split;
    }
    map.axes[0] = rows;
    return {map, stage.where};
  }

  const analysis::Memory& memory_;
  analysis::Sizes sizes_;
  analysis::Facts facts_;
  analysis::Dependences dependences_;
  const Machine& machine_;
  analysis::Rates rates_;
  passes::Remarks& remarks_;
};

}  // namespace

Function tile_in_time(const Function& function, const Machine& machine, passes::Remarks& remarks) {
  const analysis::Memory memory(function);
  Tiler tiler(function, memory, machine, remarks);
  return passes::tile_time_loops(function, memory, remarks,
                                 [&](const Stmt& stmt, const TimeLoop& loop) {
                                   return tiler.tile(stmt, loop, /*rings=*/false);
                                 });
}

Function tile_rings(const Function& function, const Machine& machine, passes::Remarks& remarks) {
  const analysis::Memory memory(function);
  Tiler tiler(function, memory, machine, remarks);
  passes::Remarks already_given;
  return passes::tile_time_loops(function, memory, already_given,
                                 [&](const Stmt& stmt, const TimeLoop& loop) {
                                   return tiler.tile(stmt, loop, /*rings=*/true);
                                 });
}

}  // namespace treadle::cpu
