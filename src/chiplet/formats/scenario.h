#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "chiplet/fabric/call.h"

namespace treadle::chiplet {

/// Where a process's compute time comes from, unless it states its own times.
enum class Compute : uint8_t {
  /// Declared. But a program that LegoSim would run on Sniper or GPGPU-Sim is measured, unless
  /// it declares.
  automatic,
  declared,
  measured,
  zero,
};

/// From "auto", "declared", "measured" or "zero".
std::optional<Compute> parse_compute(std::string_view name);

/// One process of a simulation.
struct Command {
  std::vector<std::string> words;  ///< The program and its arguments.
  std::string origin;              ///< "sim.yml:12", for messages.
  std::filesystem::path folder;    ///< To run in, below the run's folder; empty for that itself.
  std::string log;                 ///< In `folder`; empty for none.
  bool to_stdout = false;
  double clock_rate = 1;
  std::string pre_copy;
  Compute compute = Compute::automatic;
  std::vector<std::string> environment;  ///< "NAME=value", besides what is inherited.
  Node node = none;                      ///< If it is known beforehand.
};

/// A program that is told which chiplet it is: by two more arguments, and by TREADLE_X and the
/// like.
Command command_at(Node node, const Addresses& addresses, std::vector<std::string> words);

/// A LegoSim YAML file.
struct Scenario {
  std::vector<Command> chiplets;
  std::vector<Command> networks;
  std::vector<std::string> notes;  ///< On keys that mean nothing here.
};

/// Replaces $BENCHMARK_ROOT and $SIMULATOR_ROOT by the two folders. `name` is for messages.
/// Throws Mistake.
Scenario parse_scenario(const std::string& text, const std::string& name,
                        const std::string& benchmark_root, const std::string& simulator_root);

}  // namespace treadle::chiplet
