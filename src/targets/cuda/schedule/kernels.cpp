#include "targets/cuda/schedule/kernels.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "analysis/rates.h"
#include "analysis/reduction_shape.h"
#include "passes/common.h"
#include "targets/cuda/schedule/teams/team.h"

namespace treadle::cuda {
namespace {

using namespace ir;

constexpr int usual_block = 256;
/// A larger block would leave each thread too few registers.
constexpr int largest_block = 512;
/// About as many threads as a large GPU runs at once.
constexpr double resident_threads = 1 << 18;
/// Each thread should have this many bytes of an array on their way at once.
constexpr int bytes_in_flight = 16;

class Launcher {
 public:
  Launcher(const Function& function, int block, passes::Remarks& remarks)
      : limits_(function), sizes_(function), block_(block), remarks_(remarks) {}

  Stmt launch_in(const Stmt& stmt) {
    const auto* map = stmt.as<Map>();
    if (map == nullptr)
      return map_children(stmt, [&](const Stmt& child) { return launch_in(child); });
    return map->is_kernel() ? stmt : launch(stmt, *map);
  }

 private:
  /// The most iterations of any parallel statement in `body` that a team could share.
  double width_of(const Stmt& body) const {
    if (is_parallel(body) && can_share(body, limits_.memory()))
      return sizes_.planned_points(axes_of(body));
    double width = 0;
    for_each_child(body, [&](const Stmt& child) { width = std::max(width, width_of(child)); });
    return width;
  }

  int team_size(const Map& map) const {
    const double points = sizes_.planned_points(map.axes);
    const double width = width_of(map.body);
    if (width < (points * warp_size > resident_threads ? warp_size : 4)) return 1;
    if (analysis::reduces_columns(map, sizes_, limits_.memory()) &&
        sizes_.planned_count(map.axes.back().extent()) >= fewest_columns &&
        points * warp_size > resident_threads) {
      return 1;
    }
    if (contains<Scan>(map.body)) return warp_size;
    // Enough threads to fill the GPU, and to keep a long row's share short; no more than have work.
    const double wanted = std::min(std::max(resident_threads / points, width / 32), width);
    const auto size =
        std::bit_ceil(static_cast<unsigned>(std::clamp<double>(wanted, warp_size, largest_block)));
    if (size < usual_block / 2) return warp_size;
    return block_ != 0 ? block_ : static_cast<int>(size);
  }

  /// A few iterations with loops of their own spread over all multiprocessors.
  int block_for_threads(const Map& map) const {
    if (!contains<Loop, While>(map.body)) return usual_block;
    const double even_share = sizes_.planned_points(map.axes) / analysis::gpu_rates().cores;
    return even_share < usual_block ? warp_size : usual_block / 2;
  }

  /// Cheap iterations go several to a thread, so that their loads overlap.
  int points_per_thread(const Map& map) const {
    const bool cheap = !contains<Map, Reduce, Scan, Loop, While, Allocate>(map.body) &&
                       analysis::estimate(map.body, sizes_).work() <= 64;
    if (!cheap || sizes_.points(map.axes) < 4 * resident_threads) return 1;
    int widest = bytes_in_flight / 8;
    for (const Buffer& buffer : free_symbols(map.body).buffers)
      widest = std::max(widest, size_of(buffer.type()));
    return bytes_in_flight / widest;
  }

  Stmt launch(const Stmt& stmt, const Map& map) {
    const int size = team_size(map);
    const Expr points = passes::point_count(map.axes);
    const int threads = block_ != 0 ? block_ : size == 1 ? block_for_threads(map) : usual_block;
    const auto known_points = std::clamp<int64_t>(points.integer().value_or(threads), 1, threads);
    const int per_block =
        size > warp_size ? 1 : static_cast<int>(std::min<int64_t>(threads / size, known_points));
    const int repeats = size == 1 ? points_per_thread(map) : 1;

    const Var block("block");
    const Var member("thread");
    const Var in_block(size == 1 ? "thread" : "warp");
    const Var repeat("repeat");
    const Var slab("slab");
    const Team team{{1, size},
                    per_block,
                    member,
                    in_block,
                    (block * Expr(repeats) + repeat) * per_block + in_block,
                    slab};
    const TeamCode code = for_team(stmt, team, limits_, &timing_);
    report(stmt, size, points);

    Builder builder(stmt.where());
    const auto add_kernel = [&](const Expr& first, const Expr& count) {
      Axes axes{{block, 0, ceil_div(count, per_block * repeats), Schedule::GridX}};
      axes.push_back({in_block, 0, per_block, size == 1 ? Schedule::BlockX : Schedule::BlockY});
      if (size > 1) axes.push_back({member, 0, size, Schedule::BlockX});
      const Stmt body =
          substitute(code.body, passes::counters_at(map.axes, first + team.in_launch));
      // With one team a block, all threads take the same way, as its barriers need.
      const Stmt guarded(If{lt(team.in_launch, count), body, {}}, stmt.where());
      builder.add(Map{
          axes, seq({seq(code.shared), Stmt(Loop{{repeat, 0, repeats, Schedule::Unrolled}, guarded},
                                            stmt.where())})});
    };
    if (code.scratch.empty()) {
      add_kernel(0, builder.let("points", points));
      return builder.finish();
    }
    const Expr bytes = code.scratch_bytes() + 1;
    builder.add(Let{slab, max(min(floor_div(most_scratch_bytes, bytes), points), 1)});
    for (const Scratch& scratch : code.scratch) {
      builder.add(Allocate{scratch.buffer, Layout::dense({Expr(slab) * scratch.elements}),
                           Storage::Device});
    }
    builder.loop("part", 0, ceil_div(points, slab), [&](const Expr& part) {
      const Expr first = builder.let("first", part * Expr(slab));
      add_kernel(first, builder.let("points", min(slab, points - first)));
    });
    return builder.finish();
  }

  void report(const Stmt& stmt, int team_size, const Expr& points) {
    if (points == 1) {
      return remarks_.done(stmt.where(),
                           team_size == 1
                               ? "runs on one GPU thread"
                               : fmt::format("runs in one block of {} GPU threads", team_size));
    }
    const std::string team = team_size == 1           ? "a thread"
                             : team_size == warp_size ? "a warp"
                                                      : fmt::format("{} threads", team_size);
    remarks_.done(stmt.where(), fmt::format("is a GPU kernel, with {} for each iteration", team));
  }

  Limits limits_;
  analysis::Sizes sizes_;
  Timing timing_{sizes_, limits_.memory()};
  int block_;
  passes::Remarks& remarks_;
};

}  // namespace

Function make_kernels(const Function& function, int block, passes::Remarks& remarks) {
  return function.with_body(Launcher(function, block, remarks).launch_in(function.body));
}

}  // namespace treadle::cuda
