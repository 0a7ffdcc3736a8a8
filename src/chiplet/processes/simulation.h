#pragma once

#include <filesystem>
#include <functional>

#include "chiplet/fabric/fabric.h"
#include "chiplet/formats/scenario.h"

namespace treadle::chiplet {

struct Simulation {
  std::vector<Command> commands;
  std::filesystem::path folder;          ///< The run's; absolute.
  std::filesystem::path client_library;  ///< What the programs load to reach the simulator.
  double gigahertz = 1;                  ///< The network's clock, for measured time.
  double network_rate = 1;               ///< Its rate, in the unit of the commands' clock rates.
  std::vector<std::string> notes;        ///< To begin the outcome's.
  /// Called about every 50 ms with the cycle that has been reached, and the calls made so far.
  std::function<void(Cycle, uint64_t)> progress;
};

/// What a report needs to know besides the fabric.
struct Outcome {
  /// For each agent, where its compute time came from: "declared", "measured", ...
  std::vector<std::string> compute_sources;
  std::vector<std::string> notes;
};

/// A signal such as Ctrl-C's ended the simulation.
struct Interrupted : std::runtime_error {
  explicit Interrupted(int number) : std::runtime_error("interrupted"), signal(number) {}
  int signal;
};

/// Runs the commands as the agents of a fabric that has none, until all have exited. However it
/// ends, no process or pipe is left. The caller must have no other threads or children.
/// Throws Mistake or Interrupted.
Outcome run_processes(const Simulation& simulation, Fabric& fabric);

}  // namespace treadle::chiplet
