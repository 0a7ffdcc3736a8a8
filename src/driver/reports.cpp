#include "driver/reports.h"

#include <fmt/core.h>

#include "driver/placement.h"
#include "driver/toolchain.h"

namespace treadle::driver {
namespace {

std::string reason_for(Place place, const ir::Function& function, const Options& options,
                       const tr_value* arguments, Place data) {
  if (options.target != Target::Auto) return "as asked";
  const Forecast job = Placement(function, options).forecast_for(arguments);
  const bool refused = !place && !data && job.gpu * Placement::least_gain < job.cpu;
  return fmt::format(
      "as {:.3g} ms are predicted on the CPU and {:.3g} ms on a GPU, with transfers{}",
      1e3 * job.cpu, 1e3 * job.gpu,
      refused ? ", but no GPU here can take it (see `treadle devices`)" : "");
}

}  // namespace

Place reported_place(const ir::Function& function, const Options& options,
                     const tr_value* arguments, Place data) {
  if (options.target == Target::Cpu) return std::nullopt;
  return Placement(function, options).choose(arguments, data);
}

std::string placement_report(Place place, const ir::Function& function, const Options& options,
                             const tr_value* arguments, Place data) {
  return fmt::format("{} runs on {}, {}.", function.name, place ? "cuda" : "cpu",
                     reason_for(place, function, options, arguments, data));
}

std::string explain(const ir::Function& function, const Options& options, const tr_value* arguments,
                    Place data) {
  const Place place = reported_place(function, options, arguments, data);
  passes::Remarks remarks;
  Toolchain(options, place).schedule(function, remarks);
  return placement_report(place, function, options, arguments, data) + '\n' + remarks.report();
}

targets::Source source(const ir::Function& function, const Options& options,
                       const tr_value* arguments, Place data) {
  passes::Remarks remarks;
  const Toolchain toolchain(options, reported_place(function, options, arguments, data));
  return toolchain.emit(toolchain.schedule(function, remarks));
}

}  // namespace treadle::driver
