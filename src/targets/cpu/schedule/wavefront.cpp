#include "targets/cpu/schedule/wavefront.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "analysis/dependences.h"
#include "analysis/rates.h"
#include "ir/builder.h"
#include "passes/common.h"
#include "passes/sweeps/time_loop.h"
#include "targets/cpu/schedule/grain.h"
#include "targets/cpu/schedule/straight.h"

namespace treadle::cpu {
namespace {

using namespace ir;
using passes::Refusal;
using passes::TimeLoop;

constexpr int64_t farthest_reach = 16;
constexpr size_t most_stages = 32;
constexpr int64_t most_steps = 64;
/// The front advances by as many rows as fill this, half of a first-level cache.
constexpr int64_t front_bytes = 16 << 10;

/// For each stage, how many rows it trails the stage before, which for the first is the last.
using Lags = std::vector<int64_t>;

std::optional<Lags> lags_of(const TimeLoop& loop, const analysis::Dependences& dependences) {
  // Two stages may be in different steps, so each side has a time of its own.
  const auto as_rows = [&](const TimeLoop::Stage& stage) {
    const Stmt row = passes::map_over({stage.axes.begin() + 1, stage.axes.end()}, stage.body, {});
    return *substitute(duplicate(Loop{stage.axes[0], row}), {{loop.time.var, Var("time")}})
                .as<Loop>();
  };
  const size_t count = loop.stages.size();
  std::vector<std::vector<int64_t>> reach(count, Lags(count));
  for (size_t a = 0; a < count; ++a) {
    for (size_t b = a; b < count; ++b) {
      const auto rows = dependences.reach(as_rows(loop.stages[a]), as_rows(loop.stages[b]));
      if (!rows || *rows > farthest_reach) return std::nullopt;
      reach[a][b] = reach[b][a] = *rows;
    }
  }
  Lags lags(count, 0);
  for (size_t gap = 1; gap <= count; ++gap) {
    for (size_t later = 0; later < count; ++later) {
      int64_t between = 0;
      for (size_t back = 0; back < gap; ++back) between += lags[(later + count - back) % count];
      lags[later] += std::max<int64_t>(reach[(later + count - gap) % count][later] - between, 0);
    }
  }
  return lags;
}

/// The sizes of a tiling, which may be known only at run time.
struct Plan {
  Expr first_row;
  Expr end_row;
  Expr steps;  ///< Time steps in one sweep.
  Expr bands;
  Expr front;  ///< Rows that a stage does before the next has its turn.
};

class Tiler {
 public:
  Tiler(const Function& function, const analysis::Memory& memory, const Machine& machine,
        passes::Remarks& remarks)
      : memory_(memory),
        sizes_(function),
        dependences_(memory),
        machine_(machine),
        rates_(analysis::cpu_rates(machine.threads)),
        remarks_(remarks) {}

  std::variant<Stmt, Refusal> tile(const Stmt& stmt, const TimeLoop& loop) {
    if (loop.stages.size() > most_stages) return "a step has too many statements";
    const auto lags = lags_of(loop, dependences_);
    if (!lags) return "an element may depend on one that is many rows away";
    const int64_t slope = std::reduce(lags->begin(), lags->end());

    if (Refusal reason = why_it_would_not_pay(stmt, loop, slope); !reason.empty()) return reason;

    Builder builder(stmt.where());
    const Plan plan = make_plan(builder, stmt, loop, slope);
    for (const Stmt& temporary : loop.temporaries) builder.add(temporary);
    builder.loop("sweep", 0, ceil_div(loop.time.extent(), plan.steps), [&](const Expr& sweep) {
      const Expr start = loop.time.begin + sweep * plan.steps;
      const Expr steps = builder.let("steps", min(plan.steps, loop.time.end - start));
      builder.loop("phase", 0, min(plan.bands, 2), [&](const Expr& phase) {
        builder.map(
            "band", 0, plan.bands - phase,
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
    return Stmt(If{lt(loop.time.begin, loop.time.end), tiled, {}}, stmt.where());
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
    Expr first = loop.stages[0].axes[0].begin;
    Expr end = loop.stages[0].axes[0].end;
    analysis::Buffers arrays = loop.written;
    for (const TimeLoop::Stage& stage : loop.stages) {
      first = min(first, stage.axes[0].begin);
      end = max(end, stage.axes[0].end);
      arrays.merge(analysis::effects_of(stage.body).reads);
    }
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

    Plan plan{builder.let("first_row", first), builder.let("end_row", end)};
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
    const Expr wedges_stay_small = floor_div(rows, max(threads * 2, 16) * lag);
    plan.steps =
        builder.let("sweep_steps", max(min(min(cached, wedges_stay_small), most_steps), 1));
    plan.bands =
        builder.let("bands", max(min(floor_div(rows, plan.steps * (2 * lag)), threads), 1));
    plan.front = builder.let("front", max(floor_div(front_bytes, row_bytes), 1));
    return plan;
  }

  static void add_band(Builder& builder, const TimeLoop& loop, const Plan& plan, const Lags& lags,
                       const Band& band) {
    const int64_t slope = std::reduce(lags.begin(), lags.end());
    const Expr deepest = band.steps * slope;
    const auto border = [&](const Expr& number) {
      return plan.first_row + floor_div(number * (plan.end_row - plan.first_row), plan.bands);
    };
    // The outer bands start beyond the arrays, so that narrowing takes nothing from their edges.
    const Expr is_wedge = eq(band.phase, 1);
    const Expr top = builder.let("top", border(band.number + band.phase) -
                                            select(eq(band.number + band.phase, 0), deepest, 0));
    const Expr bottom = builder.let(
        "bottom", border(band.number + 1) + select(eq(band.number + 1, plan.bands), deepest, 0));
    const Expr start = builder.let("start", max(top, plan.first_row));
    const Expr stop = bottom + select(is_wedge, deepest * 2, 0);

    builder.loop("advance", 0, ceil_div(stop - start, plan.front), [&](const Expr& advance) {
      const Expr front = start + advance * plan.front;
      builder.loop("level", 0, band.steps, [&](const Expr& level) {
        builder.add(Let{loop.time.var, band.start + level});
        Expr lag = level * slope;
        for (size_t s = 0; s < loop.stages.size(); ++s) {
          const TimeLoop::Stage& stage = loop.stages[s];
          lag = lag + lags[s];
          const Expr inset = select(is_wedge, -lag, lag);
          Axes axes = stage.axes;
          const Expr begin = builder.let("from", max(max(front - lag, top + inset), axes[0].begin));
          const Expr end =
              builder.let("to", min(min(front + plan.front - lag, bottom - inset), axes[0].end));
          axes[0].begin = begin;
          axes[0].end = end;
          builder.add(Stmt(Map{axes, stage.body}, stage.where));
        }
      });
    });
  }

  const analysis::Memory& memory_;
  analysis::Sizes sizes_;
  analysis::Dependences dependences_;
  const Machine& machine_;
  analysis::Rates rates_;
  passes::Remarks& remarks_;
};

}  // namespace

Function tile_in_time(const Function& function, const Machine& machine, passes::Remarks& remarks) {
  const analysis::Memory memory(function);
  Tiler tiler(function, memory, machine, remarks);
  return passes::tile_time_loops(
      function, memory, remarks,
      [&](const Stmt& stmt, const TimeLoop& loop) { return tiler.tile(stmt, loop); });
}

}  // namespace treadle::cpu
