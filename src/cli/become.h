#pragma once

#include <string>
#include <vector>

/// Each replaces this process by another program, or throws a std::system_error.
namespace treadle::cli {

/// The first word is the program, which is looked for as a shell would.
[[noreturn]] void become(std::vector<std::string> words);

/// The Python that the package's launcher names, running one of the package's modules.
[[noreturn]] void become_python(const std::string& module, std::vector<std::string> arguments);

}  // namespace treadle::cli
