#include <fmt/core.h>

#include <cctype>

#include "cli/commands.h"
#include "cli/network_flags.h"

namespace treadle::cli {
namespace {

/// As pkg-config does, so that a makefile's shell reads a path with spaces as one word.
std::string shell_word(const std::filesystem::path& path) {
  std::string word;
  for (const char c : path.string()) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 128 && std::isalnum(byte) == 0 && std::strchr("/._-+:@,=", c) == nullptr)
      word += '\\';
    word += c;
  }
  return word;
}

struct Flags {
  std::string compiler;
  std::string linker;
};

Flags chiplet_flags() {
  const std::filesystem::path folder = simulator_root() / "interchiplet";
  return {"-I" + shell_word(folder / "includes"),
          "-L" + shell_word(folder / "lib") + " -linterchiplet_c -ldl -lpthread"};
}

/// In forms that nvcc takes too. The program finds the module for MPI through its run path.
Flags runtime_flags(bool realm) {
  const std::string root = shell_word(simulator_root().parent_path());
  return {fmt::format("-I{}/include{}", root, realm ? "/treadle/realm" : ""),
          fmt::format("-L{0}/bin -L{0}/lib -Xlinker -rpath -Xlinker {0}/lib {1}"
                      "-ltreadle_standalone_runtime -ldl -lpthread",
                      root, realm ? "-ltreadle_realm " : "")};
}

}  // namespace

void add_config(CLI::App& app) {
  CLI::App* command = app.add_subcommand(
      "config", "Print what programs for chiplets, the runtime or Realm need to build");
  const CLI::Option* cflags = command->add_flag("--cflags")->description("The compiler's flags");
  const CLI::Option* libs = command->add_flag("--libs")->description("The linker's flags");
  const CLI::Option* realm = command->add_flag("--realm")->description(
      "For a program that uses realm.h; alone, both kinds of flags");
  const CLI::Option* runtime =
      command->add_flag("--runtime")
          ->description("For a program that uses treadle/runtime.h; alone, both kinds of flags")
          ->excludes("--realm");
  const CLI::Option* root = command->add_flag("--simulator-root")
                                ->description("A folder that serves as LegoSim's $SIMULATOR_ROOT")
                                ->excludes("--cflags", "--libs", "--realm", "--runtime");
  command->require_option();
  command->callback([=] {
    const Flags flags = *realm || *runtime ? runtime_flags(bool(*realm)) : chiplet_flags();
    if (*root) {
      fmt::print("{}\n", simulator_root().string());
    } else if (bool(*cflags) == bool(*libs)) {
      fmt::print("{} {}\n", flags.compiler, flags.linker);
    } else {
      fmt::print("{}\n", *cflags ? flags.compiler : flags.linker);
    }
  });
}

}  // namespace treadle::cli
