#include "targets/cuda/schedule/place_loops.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/timing.h"
#include "library/routines.h"
#include "passes/common.h"
#include "passes/loops/skew.h"
#include "support/cuda_limits.h"
#include "targets/cuda/schedule/host_loops.h"
#include "targets/cuda/schedule/products/shared_tiles.h"
#include "targets/cuda/schedule/shared_copies.h"
#include "targets/cuda/schedule/teams/team.h"

namespace treadle::cuda {
namespace {

using namespace ir;

/// A kernel for one statement has more threads and freer loads than a kernel for a whole loop.
constexpr double own_kernel_share = 0.8;
/// Only such a kernel has tiles in shared memory, and loads each operand once for many results.
constexpr double tiled_kernel_share = 0.25;
/// Where sizes are left to run time, each block has so many threads.
constexpr int flexible_threads = 512;

bool is_loop(const Stmt& stmt) {
  if (const auto* block = stmt.as<Block>())
    return std::ranges::any_of(statements(block->body), is_loop);
  return stmt.is<Loop>() || stmt.is<While>();
}

Stmt with_products_expanded(const Stmt& loop) {
  return rewrite(loop, [](const Stmt& stmt) {
    const auto* call = stmt.as<Library>();
    return call != nullptr && call->name == "gemm" ? library::expansion(stmt) : stmt;
  });
}

/// The most threads that `stmt`, which stands in `loop`, can keep busy; null if that is not known
/// ahead of the loop. `counters` are those of the loops between the two.
Expr threads_of_use(const Stmt& stmt, const Stmt& loop, Axes counters) {
  constexpr int64_t plenty = 1 << 20;
  Expr own = 1;
  for (const Axis& axis : is_parallel(stmt) ? axes_of(stmt) : Axes{}) {
    Expr extent = axis.extent();
    for (auto outer = counters.rbegin(); outer != counters.rend(); ++outer) {
      const auto at = [&](const Expr& value) { return substitute(extent, {{outer->var, value}}); };
      if (uses(extent, outer->var))
        extent =
            max(max(at(outer->begin), at(outer->end)), at(floor_div(outer->begin + outer->end, 2)));
    }
    if (!passes::is_invariant(extent, loop)) return {};
    own = min(own * max(min(extent, plenty), 1), plenty);
  }
  for (const Axis& axis : axes_of(stmt)) counters.push_back(axis);
  Expr inner = 1;
  for_each_child(stmt, [&](const Stmt& child) {
    const Expr wanted = inner ? threads_of_use(child, loop, counters) : Expr();
    inner = wanted ? max(inner, wanted) : wanted;
  });
  return inner ? min(own * inner, plenty) : inner;
}

/// Where a loop runs, and in what form.
struct Placement {
  double seconds = INFINITY;
  Stmt form;  ///< Empty if it stays as it is.
  Crew crew;
  Expr blocks;
  bool skewed = false;
  bool on_host = false;  ///< On one of its cores, which `offload` sees to.
};

/// Chooses the loops for kernels, and makes each the body of a Map of one iteration.
class LoopPlanner {
 public:
  LoopPlanner(const Function& function, const Machine& machine)
      : limits_(function), sizes_(function), machine_(machine) {}

  std::map<Var, Placement> chosen;  ///< By the counter of that Map.
  analysis::Buffers cells;          ///< The scalars that those loops change.

  Stmt mark(const Stmt& stmt) {
    if (is_parallel(stmt) || (is_loop(stmt) && best(stmt).on_host)) return stmt;
    if (!is_loop(stmt) || best(stmt).form.empty())
      return map_children(stmt, [&](const Stmt& child) { return mark(child); });
    const Var once("once");
    const Placement& placement = chosen[once] = best(stmt);
    return {Map{{{once, 0, 1}}, with_own_cells(placement.form)}, stmt.where()};
  }

 private:
  /// Scalars that the loop changes stay in each thread's registers until it ends.
  Stmt with_own_cells(const Stmt& loop) {
    Builder builder(loop.where());
    std::unordered_map<Buffer, Buffer> own;
    const analysis::Buffers written = analysis::effects_of(loop).writes;
    for (const Buffer& buffer : written) {
      if (buffer.rank() == 0 && limits_.memory().storage(buffer) == Storage::Register)
        own[buffer] = builder.cell(buffer.name(), load(buffer));
    }
    builder.add(substitute(loop, own));
    for (const Buffer& buffer : written) {
      if (!own.contains(buffer)) continue;
      builder.store(buffer, {}, load(own[buffer]));
      cells.insert(buffer);
    }
    return builder.finish();
  }

  /// Puts each run of small statements in a Block, which a few of the threads can then take whole.
  Stmt with_small_runs_joined(const Stmt& stmt) const {
    if (is_parallel(stmt)) return stmt;
    if (!stmt.is<Seq>())
      return map_children(stmt, [&](const Stmt& child) { return with_small_runs_joined(child); });
    Stmts result;
    Stmts run;
    const auto end_run = [&] {
      result.push_back(run.size() < 2 ? seq(run)
                                      : Stmt(Block{Label("small"), seq(run)}, run[0].where()));
      run.clear();
    };
    for (const Stmt& each : statements(stmt)) {
      if (each.is<Store>() ||
          (each.is<Map>() && sizes_.points(axes_of(each)) <= flexible_threads)) {
        if (can_delegate(Block{Label("small"), each}, limits_.memory())) {
          run.push_back(each);
          continue;
        }
      }
      end_run();
      result.push_back(with_small_runs_joined(each));
    }
    end_run();
    return seq(result);
  }

  bool fits_a_kernel(const Stmt& loop) const {
    // Many atomic updates are better made by a kernel of their own, in shared memory.
    const auto is_contended = [&](const Stmt& stmt) {
      return needs_shared_copies(stmt, limits_.memory(), sizes_);
    };
    return limits_.can_run(loop) && !contains(loop, is_contended) &&
           std::ranges::none_of(analysis::effects_of(loop).writes, [&](const Buffer& buffer) {
             return limits_.memory().storage(buffer) == Storage::Register &&
                    (buffer.rank() > 0 || !limits_.memory().is_alone(buffer));
           });
  }

  const Placement& best(const Stmt& loop) {
    if (const auto known = placements_.find(&loop.node()); known != placements_.end())
      return known->second;
    Placement placement;
    const Stmt plain =
        machine_.tensor_cores == TensorCores::Always ? loop : with_products_expanded(loop);
    sizes_.learn(plain);
    if (!contains(plain, is_parallel)) {
      placement.seconds = launch_ + timing_.of(loop, {});
    } else {
      placement.seconds = launched(loop);
      if (fits_a_kernel(plain)) try_in_kernel(with_small_runs_joined(plain), false, placement);
    }
    if (loop.is<Loop>() && fits_a_kernel(loop)) {
      const Stmt fronts = passes::in_wavefronts(loop, dependences_, limits_.facts());
      sizes_.learn(fronts);
      if (!fronts.empty()) try_in_kernel(fronts, true, placement);
    }
    // The host gains only on what must run in order, and wavefronts of wide steps leave little.
    const double on_host = seconds_on_host(loop, limits_, sizes_);
    if (on_host < placement.seconds && !(placement.skewed && contains(plain, is_parallel)))
      placement = {.seconds = on_host, .on_host = true};
    return placements_[&loop.node()] = placement;
  }

  void try_in_kernel(const Stmt& form, bool skewed, Placement& best) const {
    const auto consider = [&](Crew crew, const Expr& blocks) {
      const double seconds = launch_ + timing_.of(form, crew);
      if (seconds < best.seconds) best = {seconds, form, crew, blocks, skewed};
    };
    const int all = machine_.multiprocessors;
    const Expr wanted = threads_of_use(form, form, {});
    if (!wanted || wanted.constant() == nullptr) {
      const Expr blocks = wanted ? min(ceil_div(wanted, 2 * flexible_threads), all) : Expr(all);
      if (wanted)
        return consider({std::max(static_cast<int>(sizes_.count(blocks)), 2), flexible_threads},
                        blocks);
      return consider({all, flexible_threads}, blocks);
    }
    // A thread of a block of 1,024 has 64 registers, which long formulas outgrow.
    const bool long_formulas = contains(form, [](const Stmt& stmt) {
      return stmt.is<Store>() && analysis::operation_count(stmt.as<Store>()->value) > 100;
    });
    for (const int blocks : {1, std::min(cuda_limits::cluster_blocks, all), all}) {
      for (const int threads : {warp_size, 128, 256, 512, 1024}) {
        if ((threads == warp_size && blocks == all) || (threads == 1024 && long_formulas)) continue;
        consider({blocks, threads}, blocks);
      }
    }
  }

  /// The seconds that `stmt` takes if the host runs it.
  double launched(const Stmt& stmt) {
    if (is_parallel(stmt)) {
      const double share = suits_shared_tiles(stmt, limits_, sizes_, machine_) ? tiled_kernel_share
                           : walks_alone(stmt)                                 ? 1
                                                                               : own_kernel_share;
      const double run = share * timing_.of(stmt, {machine_.multiprocessors, 1024});
      return std::max(run + analysis::gpu_waits().grid_barrier, launch_) +
             (stmt.is<Reduce>() ? launch_ : 0);
    }
    if (stmt.is<Store>() && stmt.as<Store>()->buffer.rank() > 0) return launch_;
    if (stmt.is<Library>()) {
      // A small product gets a kernel of our own.
      analysis::Rates rates = analysis::gpu_rates();
      rates.seconds_per_routine = launch_;
      return analysis::seconds(stmt, sizes_, limits_.memory(), rates);
    }
    double seconds = stmt.is<Leave>() ? analysis::gpu_waits().host_round_trip : 0;
    for_each_child(stmt, [&](const Stmt& child) {
      seconds += analysis::typical_trips(stmt, sizes_) *
                 (is_loop(child) ? best(child).seconds : launched(child));
    });
    return seconds;
  }

  Limits limits_;
  analysis::Sizes sizes_;
  analysis::Dependences dependences_{limits_.memory()};
  Timing timing_{sizes_, limits_.memory()};
  const Machine& machine_;
  /// With the gap that it leaves on the GPU.
  const double launch_ = 1.4 * analysis::gpu_rates().seconds_per_launch;
  std::unordered_map<const StmtNode*, Placement> placements_;
};

std::string describe_crew(const Placement& placement) {
  const auto [blocks, threads] = placement.crew;
  if (blocks == 1) return fmt::format("one block of {} GPU threads", threads);
  if (placement.blocks.constant() == nullptr) return "one GPU kernel";
  return fmt::format("one GPU kernel, of {} blocks of {} threads", blocks, threads);
}

/// The kernel for a marked loop; empty if it would need too much memory.
Stmt loop_kernel(const Stmt& map, const Placement& placement, const Limits& limits,
                 const Timing& timing) {
  const Var block("block");
  const Var thread("thread");
  const Var count("blocks");
  const bool fixed = placement.blocks.constant() != nullptr;
  const Expr blocks = fixed ? placement.blocks : count;
  const Team team{
      placement.crew, 1, thread, 0, 0, 1, blocks, placement.crew.blocks > 1 ? Expr(block) : 0};
  const TeamCode code = for_team(map, team, limits, &timing);

  Builder builder(map.where());
  const auto bytes_for = [&](int64_t n) { return substitute(code.scratch_bytes(), {{count, n}}); };
  if (!fixed) {
    const Expr affordable = floor_div(most_scratch_bytes, max(bytes_for(2) - bytes_for(1), 1));
    builder.add(Let{count, max(min(placement.blocks, affordable), 1)});
  } else if (code.scratch_bytes().integer().value_or(0) > most_scratch_bytes) {
    return {};
  }
  for (const Scratch& scratch : code.scratch)
    builder.add(Allocate{scratch.buffer, Layout::dense({scratch.elements})});
  builder.add(Map{
      {{block, 0, blocks, Schedule::GridX}, {thread, 0, placement.crew.threads, Schedule::BlockX}},
      seq({seq(code.shared), code.body})});
  return builder.finish();
}

}  // namespace

Function place_loops(const Function& function, const Machine& machine, passes::Remarks& remarks) {
  LoopPlanner planner(function, machine);
  const Stmt body = planner.mark(function.body);
  if (planner.chosen.empty()) return function;
  // A kernel cannot write the host's registers.
  const Function marked = function.with_body(rewrite(body, [&](const Stmt& stmt) {
    const auto* cell = stmt.as<Allocate>();
    const bool moves = cell != nullptr && planner.cells.contains(cell->buffer);
    return moves ? Stmt(Allocate{cell->buffer, {}}, stmt.where()) : stmt;
  }));
  const Limits limits(marked);
  const analysis::Sizes sizes(marked);
  const Timing timing(sizes, limits.memory());
  return marked.with_body(rewrite(marked.body, [&](const Stmt& stmt) {
    const auto* map = stmt.as<Map>();
    if (map == nullptr || !planner.chosen.contains(map->axes[0].var)) return stmt;
    const Placement& placement = planner.chosen.at(map->axes[0].var);
    Stmt kernel = limits.can_run(map->body) ? loop_kernel(stmt, placement, limits, timing) : Stmt();
    if (kernel.empty()) return map->body;
    remarks.done(stmt.where(), fmt::format("runs whole in {}{}", describe_crew(placement),
                                           placement.skewed ? ", by wavefronts" : ""));
    return kernel;
  }));
}

}  // namespace treadle::cuda
