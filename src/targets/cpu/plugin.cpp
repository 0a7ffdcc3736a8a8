#include "analysis/memory.h"
#include "library/fft.h"
#include "library/hints.h"
#include "library/routines.h"
#include "passes/arrays/extract_transfers.h"
#include "passes/arrays/remove_transfers.h"
#include "passes/expand_sorts.h"
#include "targets/context.h"

namespace treadle {
namespace {

ir::Function expand_host_ffts(const ir::Function& function, passes::Remarks& /*remarks*/) {
  const analysis::Memory memory(function);
  return library::expand(function, [&](const ir::Library& call) {
    return library::is_fft(call) && !call.name.starts_with(library::on_gpu_prefix) &&
           memory.storage(call.outputs[0].buffer) != ir::Storage::Device;
  });
}

passes::Pipeline cpu_passes(const ir::Function& function, const Machines& machines) {
  passes::Pipeline all = passes::common_pipeline();
  if (!machines.cpu.has_fft) all.insert(all.begin(), {"expand_ffts", expand_host_ffts});
  if (!machines.cpu.has_sort) all.insert(all.begin(), {"expand_sorts", passes::expand_sorts});
  if (passes::has_own_transfers(function)) {
    all = passes::joined(
        all, {{"extract_transfers", passes::extract_transfers},
              {"remove_transfers", passes::remove_transfers, /*needs_unscheduled=*/true}});
  }
  return passes::joined(all, cpu::pipeline(machines.cpu));
}

}  // namespace

void register_cpu(Context& context) {
  context.add(Target{"cpu", false, cpu_passes});
  for (const std::string_view hint : library::hints)
    context.add(LibraryNode{std::string(hint), library::expand_hint});
}

}  // namespace treadle
