#include "mesh/compiled.h"

#include <fmt/core.h>

#include <algorithm>

#include "driver/guards.h"
#include "driver/toolchain.h"
#include "ir/print.h"
#include "mesh/partition/meter.h"
#include "mesh/partition/partition.h"

namespace treadle::mesh {
namespace {

/// A target's pipeline starts with these passes too, so they also tidy what partitioning leaves.
ir::Function after_common_passes(const ir::Function& translated, passes::Remarks& remarks) {
  return passes::run(passes::common_pipeline(), translated, remarks);
}

}  // namespace

Compiled::Compiled(const ir::Function& translated, const driver::Options& build,
                   const Options& options, driver::Place where)
    : place(where) {
  passes::Remarks remarks;
  whole = after_common_passes(translated, remarks);
  program = partition(whole, options.grid, options.halo_steps, remarks);
  if (options.purpose != Options::Purpose::Ranks) meter(program);
  const ir::Function run =
      options.purpose == Options::Purpose::Timing ? skeleton(program) : program.function;
  for (size_t i = 0; i < whole.parameters.size(); ++i) {
    needs.push_back(run.parameters[i].index() == whole.parameters[i].index());
  }
  identity = digest(ir::print(run));
  local = driver::compile(run, build, place);
}

bool Executable::accepts(const tr_value* arguments) const {
  return driver::guards_hold(compiled_.whole, arguments);
}

int Executable::result_capacity() const {
  size_t most = 0;
  for (const Exit& exit : compiled_.program.exits) most = std::max(most, exit.values.size());
  return static_cast<int>(most);
}

bool Executable::may_write(size_t argument) const {
  const auto* array = std::get_if<ir::ArrayParameter>(&compiled_.whole.parameters[argument]);
  return array != nullptr && array->writes;
}

std::string explain(const ir::Function& translated, const driver::Options& build,
                    const Options& options, driver::Place place) {
  passes::Remarks remarks;
  const Program program = partition(after_common_passes(translated, remarks), options.grid,
                                    options.halo_steps, remarks);
  passes::Remarks of_one_rank;
  driver::Toolchain(build, place).schedule(program.function, of_one_rank);
  for (const auto& [where, done, text] : of_one_rank.all()) {
    // The user's loops have had their reasons. Now messages would be given as one.
    if (text.starts_with("runs its iterations in order")) continue;
    done ? remarks.done(where, text) : remarks.missed(where, text);
  }
  return fmt::format("{} runs on a {} mesh, each rank on {}.\n{}{}", translated.name,
                     options.grid.name(), place ? "cuda" : "cpu", program.arrays, remarks.report());
}

ir::Function local_function(const ir::Function& translated, const Options& options) {
  passes::Remarks remarks;
  const ir::Function whole = after_common_passes(translated, remarks);
  return partition(whole, options.grid, options.halo_steps, remarks).function;
}

}  // namespace treadle::mesh
