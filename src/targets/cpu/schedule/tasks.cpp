#include "targets/cpu/schedule/tasks.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/rates.h"
#include "analysis/reduction_shape.h"
#include "ir/builder.h"
#include "passes/common.h"
#include "passes/masks/scatters.h"
#include "targets/cpu/schedule/grain.h"
#include "targets/cpu/schedule/staging.h"
#include "targets/cpu/schedule/straight.h"

namespace treadle::cpu {
namespace {

using namespace ir;

/// A long Map has this many tasks a thread, so that one that falls behind is helped out.
constexpr int tasks_per_thread = 4;

class Sharer {
 public:
  Sharer(const Function& function, const Machine& machine, passes::Remarks& remarks)
      : memory_(function),
        sizes_(function),
        machine_(machine),
        rates_(analysis::cpu_rates(machine.threads)),
        remarks_(remarks) {}

  Stmt share(const Stmt& stmt) {
    if (!is_parallel(stmt)) {
      const bool starts_team = team_.empty() && (stmt.is<Loop>() || stmt.is<While>());
      if (starts_team) team_ = team_of(stmt, sizes_, memory_, rates_);
      Stmt shared = map_children(stmt, [&](const Stmt& child) { return share(child); });
      if (starts_team) team_.clear();
      return shared;
    }
    const auto* map = stmt.as<Map>();
    if (contains(stmt, passes::is_atomic_store)) return on_one_thread(stmt);
    if (map == nullptr || map->axes[0].schedule != Schedule::Unset) return stmt;
    return in_tasks(stmt);
  }

 private:
  /// Along the innermost axis, tasks start at multiples of this. If lanes take its iterations, they
  /// then share no cache line, and the number of threads does not decide what is a vector's tail.
  int innermost_unit(const Map& map) const {
    const auto is_long = [](const Stmt& stmt) {
      return stmt.is<While>() || !std::ranges::all_of(axes_of(stmt), is_tiny);
    };
    // A short walk down a column is divided as its rows are.
    if (sizes_.jumpiness(map.body, map.axes.back().var, memory_) > 1 &&
        sizes_.planned_count(map.axes.back().extent()) < whole_vectors * 4 * machine_.threads &&
        map.axes.size() == 1 && is_straight(map.body) && !calls_maths_library(map.body)) {
      return 1;
    }
    return !contains(map.body, is_long) || analysis::reduces_columns(map, sizes_, memory_)
               ? whole_vectors
               : 1;
  }

  /// The outermost axis that divides evenly enough, or else the longest.
  size_t axis_to_split(const Map& map) const {
    const auto length = [&](size_t d) {
      const double count = sizes_.planned_count(map.axes[d].extent());
      return d + 1 == map.axes.size() && d > 0 ? count / innermost_unit(map) : count;
    };
    size_t best = 0;
    for (size_t d = 1; d < map.axes.size() && length(best) < 4 * machine_.threads; ++d) {
      if (length(d) > length(best)) best = d;
    }
    return best;
  }

  Stmt in_tasks(const Stmt& whole) {
    const Map& map = *whole.as<Map>();
    const SourceLocation& where = whole.where();
    const auto member = team_.find(&whole.node());
    const double typical_tasks =
        member != team_.end() ? member->second : tasks_worth(whole, sizes_, rates_);
    const double points = std::max(sizes_.points(map.axes), 1.0);
    const auto grain = static_cast<int64_t>(std::clamp(points / typical_tasks, 1.0, largest_grain));
    const size_t along = axis_to_split(map);
    const Axis& axis = map.axes[along];
    const int64_t unit = along + 1 == map.axes.size() ? innermost_unit(map) : 1;

    const int threads = machine_.threads;
    const Expr worth = floor_div(passes::point_count(map.axes), grain);
    const int most = threads == 1 ? 1 : tasks_per_thread * threads;
    const Expr wanted = select(le(4 * most, worth), most, min(worth, threads));
    const Expr tasks = max(min(wanted, ceil_div(axis.extent(), unit)), 1);
    if (threads == 1 || tasks == 1) {
      if (threads > 1) remarks_.missed(where, "runs on one thread: it is too small to share");
      return whole;
    }
    remarks_.done(where, fmt::format("runs on up to {} threads", threads));

    Builder builder(where);
    const Expr count = builder.let("tasks", tasks);
    builder.map(
        "task", 0, count,
        [&](const Expr& task) {
          Map piece = map;
          piece.axes[along] = passes::piece_of(axis, task, count, unit);
          builder.add(piece);
        },
        Schedule::Threads);
    return builder.finish();
  }

  analysis::Memory memory_;
  analysis::Sizes sizes_;
  const Machine& machine_;
  analysis::Rates rates_;
  Team team_;
  passes::Remarks& remarks_;
};

}  // namespace

Function assign_threads(const Function& function, const Machine& machine,
                        passes::Remarks& remarks) {
  return function.with_body(Sharer(function, machine, remarks).share(function.body));
}

}  // namespace treadle::cpu
