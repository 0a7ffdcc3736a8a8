#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace treadle::cpu {

/// The executable file that a shell would run for `name`, if there is one.
std::optional<std::string> find_program(const std::string& name);

struct Finished {
  bool succeeded;
  std::string output;  ///< Its standard output and error together.
};

/// Runs the program at `command[0]` without a shell, and waits for it. Throws std::system_error if
/// it cannot be started. This thread's Interruption ends the program, and what that has started.
Finished run_program(const std::vector<std::string>& command, std::string_view input);

}  // namespace treadle::cpu
