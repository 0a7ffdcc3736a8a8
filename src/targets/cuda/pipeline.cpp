#include "targets/cuda/pipeline.h"

#include <cstdlib>

#include "analysis/rates.h"
#include "passes/arrays/free_early.h"
#include "passes/arrays/swap_copies.h"
#include "passes/cleanup/remove_dead_code.h"
#include "passes/cleanup/simplify.h"
#include "passes/cleanup/stop_settled_loops.h"
#include "passes/loops/batch_routines.h"
#include "passes/loops/delay_updates.h"
#include "passes/loops/fixed_elements.h"
#include "passes/masks/sink_checks.h"
#include "passes/reductions/expose_parallelism.h"
#include "passes/sweeps/fold_sweeps.h"
#include "support/error.h"
#include "support/words.h"
#include "targets/cuda/schedule/claims.h"
#include "targets/cuda/schedule/compare_squares.h"
#include "targets/cuda/schedule/kernels.h"
#include "targets/cuda/schedule/limits.h"
#include "targets/cuda/schedule/load_ahead.h"
#include "targets/cuda/schedule/offload.h"
#include "targets/cuda/schedule/place_loops.h"
#include "targets/cuda/schedule/products/shared_tiles.h"
#include "targets/cuda/schedule/products/split_solves.h"
#include "targets/cuda/schedule/products/sweep_kernel.h"
#include "targets/cuda/schedule/products/thin_kernel.h"
#include "targets/cuda/schedule/products/tile_products.h"
#include "targets/cuda/schedule/products/triangular_solves.h"
#include "targets/cuda/schedule/shared_copies.h"
#include "targets/cuda/schedule/split_columns.h"
#include "targets/cuda/schedule/stage_transposes.h"
#include "targets/cuda/schedule/stencils/share_neighbours.h"
#include "targets/cuda/schedule/stencils/slant_repeats.h"
#include "targets/cuda/schedule/stencils/tile_in_time.h"

namespace treadle::cuda {
namespace {

ir::Function divide_for_grid(const ir::Function& function, passes::Remarks& remarks) {
  const Limits limits(function);
  const passes::Division division{
      .rows = {.wanted = 1024, .shortest = 4096},
      .columns = {.wanted = 1 << 18, .shortest = 32},
      .fewest_columns = fewest_columns,
      .scans = {.wanted = 4096, .shortest = 256},
      .splits_float_scans = true,
      .few_iterations = 128,
      .many_iterations = 1 << 15,
      .can_run = [&](const ir::Stmt& stmt) { return limits.can_run(stmt); },
  };
  return passes::expose_parallelism(function, division, remarks);
}

ir::Function delay_large_updates(const ir::Function& function, passes::Remarks& remarks) {
  // A smaller array is updated in less time than a barrier takes.
  constexpr double quickly_updated_bytes = 2e6;
  return passes::delay_updates(function, quickly_updated_bytes, remarks);
}

ir::Function batch_for_cuda(const ir::Function& function, passes::Remarks& remarks) {
  return passes::batch_routines(function, /*most_bytes=*/512 << 20, remarks);
}

ir::Function fold_for_grid(const ir::Function& function, passes::Remarks& remarks) {
  // Arithmetic mostly hides behind the traffic, which so counts for more than its time.
  constexpr double hidden = 4;
  const analysis::Rates rates = analysis::gpu_rates();
  const double operations = hidden * rates.operations_per_second;
  const passes::SweepCosts costs{operations * rates.seconds_per_launch,
                                 operations / rates.bytes_per_second};
  return passes::fold_sweeps(function, costs, remarks);
}

}  // namespace

TensorCores chosen_tensor_cores() {
  const char* variable = std::getenv("TREADLE_TENSOR_CORES");
  const std::string word = plain_word(variable != nullptr ? variable : "");
  if (word.empty() || word == "auto") return TensorCores::Auto;
  if (word == "always") return TensorCores::Always;
  if (word == "never") return TensorCores::Never;
  throw CompileError({}, "unknown value '" + word + "' in TREADLE_TENSOR_CORES",
                     "The known ones are auto, always and never.");
}

passes::Pipeline pipeline(const Machine& machine) {
  const auto on_gpu = [machine](auto* pass) {
    return [machine, pass](const ir::Function& function, passes::Remarks& remarks) {
      return pass(function, machine, remarks);
    };
  };
  // One step, since between its halves host code touches the device's memory.
  const auto offload_to_kernels = [machine](const ir::Function& function,
                                            passes::Remarks& remarks) {
    return make_kernels(offload(function, remarks), machine.block, remarks);
  };
  return {
      {"batch_routines", batch_for_cuda, /*needs_unscheduled=*/true},
      {"tile_in_time", on_gpu(tile_in_time), /*needs_unscheduled=*/true},
      {"let_last_store_win", let_last_store_win, /*needs_unscheduled=*/true},
      {"delay_updates", delay_large_updates, /*needs_unscheduled=*/true},
      {"call_triangular_solves", call_triangular_solves, /*needs_unscheduled=*/true},
      {"split_columns", split_columns, /*needs_unscheduled=*/true},
      {"hold_fixed_elements", passes::hold_fixed_elements, /*needs_unscheduled=*/true},
      {"stop_settled_loops", passes::stop_settled_loops, /*needs_unscheduled=*/true},
      {"slant_repeats", slant_repeats, /*needs_unscheduled=*/true},
      {"fold_sweeps", fold_for_grid, /*needs_unscheduled=*/true},
      {"swap_copies", passes::swap_copies, /*needs_unscheduled=*/true},
      {"compare_squares", compare_squares},
      {"place_loops", on_gpu(place_loops), /*needs_unscheduled=*/true},
      {"split_solves", split_solves, /*needs_unscheduled=*/true},
      {"stream_thin_products", stream_thin_products, /*needs_unscheduled=*/true},
      {"tile_in_shared_memory", on_gpu(tile_in_shared_memory), /*needs_unscheduled=*/true},
      {"sweep_matrices", on_gpu(sweep_matrices), /*needs_unscheduled=*/true},
      {"tile_products", on_gpu(tile_products), /*needs_unscheduled=*/true},
      {"stage_transposes", stage_transposes, /*needs_unscheduled=*/true},
      {"share_neighbours", share_neighbours, /*needs_unscheduled=*/true},
      {"expose_parallelism", divide_for_grid},
      {"privatize", scatter_to_copies, /*needs_unscheduled=*/true},
      {"sink_checks", passes::sink_checks, /*needs_unscheduled=*/true},
      {"offload", offload_to_kernels},
      {"simplify", passes::simplify},
      {"load_ahead", load_ahead, /*needs_unscheduled=*/true},
      {"simplify", passes::simplify},
      {"remove_dead_code", passes::remove_dead_code},
      {"free_early", passes::free_early, /*needs_unscheduled=*/true},
  };
}

}  // namespace treadle::cuda
