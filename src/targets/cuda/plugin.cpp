#include <algorithm>

#include "passes/arrays/extract_transfers.h"
#include "passes/arrays/narrow_parameters.h"
#include "passes/cleanup/fix_bounds.h"
#include "passes/cleanup/simplify.h"
#include "passes/expand_sorts.h"
#include "passes/masks/filter_in_place.h"
#include "passes/scheduled.h"
#include "targets/context.h"
#include "targets/cuda/schedule/users_kernels.h"

namespace treadle {
namespace {

passes::Pipeline cuda_passes(const ir::Function& function, const Machines& machines) {
  passes::Pipeline all = passes::joined(passes::common_pipeline(), cuda::pipeline(machines.gpu));
  // Ahead of the passes that would fuse what it looks for.
  all.insert(std::ranges::find(all, "total_by_bins", &passes::Pass::name),
             {"filter_in_place", passes::filter_in_place, /*needs_unscheduled=*/true});
  all.insert(all.begin(), {"expand_sorts", passes::expand_sorts});
  if (passes::has_own_transfers(function))
    all.insert(all.begin(), {"omit_transfers", passes::omit_transfers});
  if (!passes::has_schedule(function)) return all;
  const passes::Pipeline first{{"fix_bounds", passes::fix_bounds},
                               {"complete_kernels", cuda::complete_kernels}};
  if (!cuda::is_placed(function)) {
    return passes::joined(first,
                          passes::joined({{"drop_cpu_schedules", cuda::drop_cpu_schedules}}, all));
  }
  return passes::joined(first, {{"extract_transfers", passes::extract_transfers},
                                {"complete_host_code", cuda::complete_host_code},
                                {"simplify", passes::simplify},
                                {"narrow_parameters", passes::narrow_parameters}});
}

}  // namespace

void register_cuda(Context& context) { context.add(Target{"cuda", true, cuda_passes}); }

}  // namespace treadle
