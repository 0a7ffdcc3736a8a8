#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "targets/options.h"

namespace treadle {
struct Target;
}

namespace treadle::driver {

enum class Target : uint8_t { Auto, Cpu, Cuda };

/// What runs a function. The interpreter is an aid for tests and debugging.
enum class Engine : uint8_t {
  Native,
  InterpretScheduled,   ///< The function as the target's pipeline leaves it.
  InterpretTranslated,  ///< The function as the front end made it.
};

/// What a user chooses about a function.
struct Options {
  Target target = Target::Auto;
  Engine engine = Engine::Native;
  targets::BuildOptions build;
  std::string architecture;    ///< Such as "sm_90"; if empty, the environment or the GPU decides.
  int block = 0;               ///< As cuda::Machine::block.
  bool interruptible = false;  ///< Whether its loops heed an Interruption: see targets/polls.h.
  /// The standard context's target that schedules the function. If empty, "cpu" or "cuda".
  std::string_view schedule;
  /// A target from the user's own context, which then takes that one's place.
  const treadle::Target* plugin = nullptr;

  std::string_view schedule_on(bool gpu) const {
    if (!schedule.empty()) return schedule;
    return gpu ? "cuda" : "cpu";
  }
};

/// Reads a target's name, in any letter case. Throws std::invalid_argument for an unknown one or
/// an impossible block, and a CompileError for an unknown architecture.
Options parse_options(std::string_view target, std::string_view architecture, bool fastmath,
                      int block = 0);

/// The number of a GPU, or nothing for the host.
using Place = std::optional<int>;

}  // namespace treadle::driver
