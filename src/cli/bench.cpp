#include <string>

#include "bench/runtime/bench.h"
#include "cli/become.h"
#include "cli/commands.h"

namespace treadle::cli {

void add_bench(CLI::App& app) {
  CLI::App* command = app.add_subcommand("bench", "Run the benchmarks; see `treadle bench --help`");
  command->prefix_command()->set_help_flag();
  CLI::App* of_runtime = command->add_subcommand("runtime", "Time the runtime beside raw CUDA");
  of_runtime->prefix_command(false)->set_help_flag("-h,--help");
  const CLI::Option* filter =
      of_runtime->add_option("filter")->description("Only rows with this text");
  command->callback([=] {
    if (!of_runtime->parsed()) become_python("treadle.bench", command->remaining());
    runtime::bench::run(filter->count() != 0 ? filter->as<std::string>() : "");
  });
}

}  // namespace treadle::cli
