#include "driver/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <stdexcept>

#include "targets/cuda/architectures.h"

namespace treadle::driver {
namespace {

struct NamedTarget {
  std::string_view name;
  Target target;
  Engine engine;
  std::string_view schedule;
};

constexpr auto named_targets = std::to_array<NamedTarget>({
    {"auto", Target::Auto, Engine::Native},
    {"cpu", Target::Cpu, Engine::Native},
    {"cuda", Target::Cuda, Engine::Native},
    {"interpreter", Target::Cpu, Engine::InterpretTranslated},
    {"interpreter-cpu", Target::Cpu, Engine::InterpretScheduled},
    {"interpreter-cuda", Target::Cuda, Engine::InterpretScheduled},
});

}  // namespace

Options parse_options(std::string_view target, std::string_view architecture, bool fastmath,
                      int block) {
  if (block < 0 || block > 1024 || block % 32 != 0) {
    throw std::invalid_argument(
        fmt::format("a block cannot have {} threads: choose a multiple of 32, up to 1024", block));
  }
  const auto* named = std::ranges::find_if(named_targets, [&](const NamedTarget& row) {
    return std::ranges::equal(row.name, target,
                              [](char a, unsigned char b) { return a == std::tolower(b); });
  });
  if (named == named_targets.end()) {
    throw std::invalid_argument(
        fmt::format(R"(unknown target "{}": choose "auto", "cpu" or "cuda")", target));
  }
  return {.target = named->target,
          .engine = named->engine,
          .build = {.fastmath = fastmath},
          .architecture = architecture.empty() ? "" : cuda::parse_architecture(architecture).name(),
          .block = block,
          .schedule = named->schedule};
}

}  // namespace treadle::driver
