#include "cli/become.h"
#include "cli/commands.h"

namespace treadle::cli {

void add_view(CLI::App& app) {
  CLI::App* command = app.add_subcommand(
      "view", "Write a page of what the compiler makes of a call; see `treadle view --help`");
  command->prefix_command()->set_help_flag();
  command->callback([=] { become_python("treadle._view_command", command->remaining()); });
}

}  // namespace treadle::cli
