#include "cli/become.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "driver/files.h"

namespace treadle::cli {

void become(std::vector<std::string> words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execvp(pointers[0], pointers.data());
  driver::throw_system_error("cannot start " + words[0]);
}

void become_python(const std::string& module, std::vector<std::string> arguments) {
  const char* python = std::getenv("TREADLE_PYTHON");
  // -P: a folder named treadle where the user stands must not hide the package.
  arguments.insert(arguments.begin(), {python == nullptr ? "python3" : python, "-P", "-m", module});
  become(std::move(arguments));
}

}  // namespace treadle::cli
