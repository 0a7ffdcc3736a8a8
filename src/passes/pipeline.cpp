#include "passes/pipeline.h"

#include <set>

#include "passes/arrays/carry_in_place.h"
#include "passes/arrays/contract_buffers.h"
#include "passes/arrays/forward_producers.h"
#include "passes/arrays/narrow_parameters.h"
#include "passes/arrays/place_outputs.h"
#include "passes/arrays/reshape_copies.h"
#include "passes/arrays/sink_scratch.h"
#include "passes/arrays/unroll_swaps.h"
#include "passes/arrays/update_in_place.h"
#include "passes/cleanup/fix_bounds.h"
#include "passes/cleanup/hoist_checks.h"
#include "passes/cleanup/hoist_invariants.h"
#include "passes/cleanup/join_branches.h"
#include "passes/cleanup/merge_cells.h"
#include "passes/cleanup/remove_dead_code.h"
#include "passes/cleanup/reuse_values.h"
#include "passes/cleanup/simplify.h"
#include "passes/contractions/hoist_contractions.h"
#include "passes/contractions/regroup_products.h"
#include "passes/contractions/thin_products.h"
#include "passes/loops/block_triangles.h"
#include "passes/loops/close_recurrences.h"
#include "passes/loops/count_whiles.h"
#include "passes/loops/fuse_maps.h"
#include "passes/loops/order_axes.h"
#include "passes/loops/parallelize.h"
#include "passes/loops/resolve_pivots.h"
#include "passes/loops/sink_loops.h"
#include "passes/loops/split_searches.h"
#include "passes/masks/bound_values.h"
#include "passes/masks/check_first.h"
#include "passes/masks/scatters.h"
#include "passes/masks/skip_packing.h"
#include "passes/masks/total_by_bins.h"
#include "passes/reductions/fuse_reductions.h"
#include "passes/reductions/multiply_in_order.h"
#include "passes/scheduled.h"
#include "passes/sweeps/spread_packed.h"
#include "support/interruption.h"

namespace treadle::passes {

ir::Function run(const Pipeline& pipeline, ir::Function function, Remarks& remarks,
                 const Observer& observer) {
  const bool scheduled = has_schedule(function);
  for (const Pass& pass : pipeline) {
    if (scheduled && pass.needs_unscheduled) continue;
    poll_interruption();
    function = pass.run(function, remarks);
    if (observer) observer(pass.name, function);
  }
  return function;
}

Pipeline joined(Pipeline first, const Pipeline& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Pipeline common_pipeline() {
  Pipeline all = {
      {"fix_bounds", fix_bounds},
      {"reuse_values", reuse_values},
      {"simplify", simplify},
      {"merge_cells", merge_cells},
      {"remove_dead_code", remove_dead_code},
      {"count_whiles", count_whiles},
      {"close_recurrences", close_recurrences},
      {"bound_values", bound_values},
      {"hoist_checks", hoist_checks},
      {"remove_dead_code", remove_dead_code},
      {"unroll_swaps", unroll_swaps},
      {"reshape_copies", reshape_copies},
      {"sink_scratch", sink_scratch},
      {"carry_in_place", carry_in_place},
      {"forward_producers", forward_producers},
      {"fix_bounds", fix_bounds},
      {"simplify", simplify},
      {"skip_packing", skip_packing},
      {"spread_packed", spread_packed},
      {"remove_dead_code", remove_dead_code},
      {"total_by_bins", total_by_bins},
      {"check_first", check_first},
      {"hoist_invariants", hoist_invariants},
      {"update_in_place", update_in_place},
      {"resolve_pivots", resolve_pivots},
      {"block_triangles", block_triangles},
      {"regroup_products", regroup_products},
      {"hoist_contractions", hoist_contractions},
      {"unroll_shallow_products", unroll_shallow_products},
      {"parallelize", parallelize},
      {"split_searches", split_searches},
      {"accumulate_atomically", accumulate_atomically},
      {"multiply_in_order", multiply_in_order},
      {"order_axes", order_axes},
      {"forward_producers", forward_producers},
      {"place_outputs", place_outputs},
      {"fuse_maps", fuse_maps},
      {"join_branches", join_branches},
      {"contract_buffers", contract_buffers},
      {"sink_loops", sink_loops},
      {"reuse_values", reuse_values},
      {"simplify", simplify},
      {"remove_dead_code", remove_dead_code},
      {"fuse_reductions", fuse_reductions},
      {"narrow_parameters", narrow_parameters},
  };
  const std::set<std::string_view> keep_schedules{"fix_bounds",  "simplify",   "remove_dead_code",
                                                  "parallelize", "order_axes", "narrow_parameters"};
  for (Pass& pass : all) pass.needs_unscheduled = !keep_schedules.contains(pass.name);
  return all;
}

}  // namespace treadle::passes
