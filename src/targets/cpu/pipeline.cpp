#include "targets/cpu/pipeline.h"

#include <algorithm>

#include "analysis/rates.h"
#include "passes/arrays/free_early.h"
#include "passes/arrays/swap_copies.h"
#include "passes/cleanup/remove_dead_code.h"
#include "passes/cleanup/simplify.h"
#include "passes/contractions/triangles_in_place.h"
#include "passes/loops/batch_routines.h"
#include "passes/loops/delay_updates.h"
#include "passes/reductions/expose_parallelism.h"
#include "passes/sweeps/fold_sweeps.h"
#include "passes/sweeps/split_interiors.h"
#include "targets/cpu/schedule/defer_checks.h"
#include "targets/cpu/schedule/divide_in_floats.h"
#include "targets/cpu/schedule/early_terms.h"
#include "targets/cpu/schedule/flatten_branches.h"
#include "targets/cpu/schedule/hoist_divisions.h"
#include "targets/cpu/schedule/interleave.h"
#include "targets/cpu/schedule/join_axes.h"
#include "targets/cpu/schedule/keep_room.h"
#include "targets/cpu/schedule/lay_out.h"
#include "targets/cpu/schedule/mirror_matrices.h"
#include "targets/cpu/schedule/overlap_rows.h"
#include "targets/cpu/schedule/overlap_sweeps.h"
#include "targets/cpu/schedule/pick_ahead.h"
#include "targets/cpu/schedule/place_arrays.h"
#include "targets/cpu/schedule/prefetch.h"
#include "targets/cpu/schedule/private_copies.h"
#include "targets/cpu/schedule/register_tiles.h"
#include "targets/cpu/schedule/row_sweep.h"
#include "targets/cpu/schedule/stop_early.h"
#include "targets/cpu/schedule/stream_stores.h"
#include "targets/cpu/schedule/tasks.h"
#include "targets/cpu/schedule/trim_reductions.h"
#include "targets/cpu/schedule/unbranch.h"
#include "targets/cpu/schedule/unclamp.h"
#include "targets/cpu/schedule/vectorize.h"
#include "targets/cpu/schedule/wavefront.h"

namespace treadle::cpu {
namespace {

ir::Function divide_for_threads(const ir::Function& function, passes::Remarks& remarks) {
  const passes::Division division{
      .rows = {.wanted = 128, .shortest = 8192},
      .columns = {.wanted = 1 << 16, .shortest = 256},
      .fewest_columns = 5,
      .scans = {.wanted = 64, .shortest = 8192},
      .splits_float_scans = false,
      .few_iterations = 16,
      .many_iterations = 1 << 14,
      .can_run = [](const ir::Stmt&) { return true; },
  };
  return passes::expose_parallelism(function, division, remarks);
}

ir::Function delay_for_cores(const ir::Function& function, passes::Remarks& remarks) {
  constexpr double quickly_updated_bytes = 1 << 17;
  return passes::delay_updates(function, quickly_updated_bytes, remarks);
}

ir::Function batch_for_cpu(const ir::Function& function, const Machine& machine,
                           passes::Remarks& remarks) {
  constexpr int64_t bytes_per_thread = 2 << 20;
  return passes::batch_routines(function, bytes_per_thread * std::min(machine.threads, 8), remarks);
}

ir::Function fold_for_cores(const ir::Function& function, passes::Remarks& remarks) {
  const analysis::Rates rates = analysis::cpu_rates(1);
  const passes::SweepCosts costs{rates.operations_per_second * rates.seconds_per_step,
                                 rates.operations_per_second / rates.bytes_per_second,
                                 /*fewest_points=*/1 << 15};
  return passes::fold_sweeps(function, costs, remarks);
}

}  // namespace

passes::Pipeline pipeline(const Machine& machine) {
  const auto on_machine = [machine](auto* pass) {
    return [machine, pass](const ir::Function& function, passes::Remarks& remarks) {
      return pass(function, machine, remarks);
    };
  };
  return {
      {"triangles_in_place", passes::triangles_in_place, /*needs_unscheduled=*/true},
      {"batch_routines", on_machine(batch_for_cpu), /*needs_unscheduled=*/true},
      {"swap_copies", passes::swap_copies, /*needs_unscheduled=*/true},
      {"tile_in_time", on_machine(tile_in_time), /*needs_unscheduled=*/true},
      {"delay_updates", delay_for_cores, /*needs_unscheduled=*/true},
      {"fold_sweeps", fold_for_cores, /*needs_unscheduled=*/true},
      {"swap_copies", passes::swap_copies, /*needs_unscheduled=*/true},
      {"tile_rings", on_machine(tile_rings), /*needs_unscheduled=*/true},
      {"tile_in_registers", tile_in_registers, /*needs_unscheduled=*/true},
      {"sweep_rows", sweep_rows, /*needs_unscheduled=*/true},
      {"stream_thin_products", stream_thin_products, /*needs_unscheduled=*/true},
      {"mirror_matrices", mirror_matrices, /*needs_unscheduled=*/true},
      {"reduce_early_terms", reduce_early_terms, /*needs_unscheduled=*/true},
      {"unclamp", unclamp, /*needs_unscheduled=*/true},
      {"overlap_sweeps", overlap_sweeps, /*needs_unscheduled=*/true},
      {"unbranch", unbranch, /*needs_unscheduled=*/true},
      {"overlap_rows", overlap_rows, /*needs_unscheduled=*/true},
      {"defer_checks", defer_checks, /*needs_unscheduled=*/true},
      {"split_interiors", passes::split_interiors, /*needs_unscheduled=*/true},
      {"trim_reductions", trim_reductions, /*needs_unscheduled=*/true},
      {"join_axes", join_axes, /*needs_unscheduled=*/true},
      {"stop_early", stop_early, /*needs_unscheduled=*/true},
      {"expose_parallelism", divide_for_threads},
      {"privatize", scatter_to_copies, /*needs_unscheduled=*/true},
      {"lay_out_for_lanes", lay_out_for_lanes, /*needs_unscheduled=*/true},
      {"interleave", on_machine(interleave), /*needs_unscheduled=*/true},
      {"assign_threads", on_machine(assign_threads)},
      {"simplify", passes::simplify},
      {"pick_ahead", pick_ahead, /*needs_unscheduled=*/true},
      {"flatten_branches", flatten_branches, /*needs_unscheduled=*/true},
      {"vectorize", vectorize},
      {"place_arrays", place_arrays, /*needs_unscheduled=*/true},
      {"simplify", passes::simplify},
      {"remove_dead_code", passes::remove_dead_code},
      {"free_early", passes::free_early, /*needs_unscheduled=*/true},
      {"prefetch_rows", on_machine(prefetch_rows), /*needs_unscheduled=*/true},
      {"stream_stores", stream_stores, /*needs_unscheduled=*/true},
      {"hoist_divisions", hoist_divisions, /*needs_unscheduled=*/true},
      {"divide_in_floats", divide_in_floats},
      {"keep_room", keep_room, /*needs_unscheduled=*/true},
  };
}

}  // namespace treadle::cpu
