#include <fmt/core.h>
#include <treadle/chiplet/calls.h>

#include <cstdlib>
#include <memory>
#include <stdexcept>

#include "chiplet/formats/scenario.h"
#include "cli/become.h"
#include "cli/commands.h"
#include "cli/network_flags.h"
#include "mesh/grid.h"

namespace treadle::cli {
namespace {

/// As Open MPI's launcher or MPICH's says.
int launcher_number(const char* open_mpi, const char* mpich, int alone) {
  const char* text = std::getenv(std::getenv(open_mpi) != nullptr ? open_mpi : mpich);
  return text != nullptr ? std::atoi(text) : alone;
}

[[noreturn]] void become_chiplet(const mesh::Grid& grid, const std::vector<std::string>& words,
                                 bool with_address) {
  const int ranks = launcher_number("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", 1);
  const int rank = launcher_number("OMPI_COMM_WORLD_RANK", "PMI_RANK", 0);
  if (ranks != grid.ranks()) {
    throw std::invalid_argument(
        fmt::format("the mesh {0} has {1} chiplets, and this job has {2}: use `mpirun -n {1}`",
                    grid.name(), grid.ranks(), ranks));
  }
  const auto client = simulator_root() / "interchiplet/lib/libtreadle_chiplet_mpi.so";
  if (!exists(client)) throw std::runtime_error("Treadle was built where MPI is not installed");
  const chiplet::Addresses addresses = {static_cast<uint32_t>(grid.width),
                                        static_cast<uint32_t>(ranks)};
  const chiplet::Command command = chiplet::command_at(rank, addresses, words);
  setenv(TREADLE_CLIENT_VARIABLE, client.c_str(), 1);
  for (const std::string& setting : command.environment) putenv(const_cast<char*>(setting.c_str()));
  become(with_address ? command.words : words);
}

}  // namespace

void add_rank(CLI::App& app) {
  struct Options {
    std::string mesh;
    std::vector<std::string> words;
    bool without_address = false;
  };
  const auto options = std::make_shared<Options>();
  CLI::App* command =
      app.add_subcommand("rank", "Under mpirun: run a chiplet program, with its calls over MPI");
  command->add_option("--mesh", options->mesh, "Such as 4x4: one chiplet for each rank")
      ->required();
  command->add_flag("--no-address", options->without_address, "Do not add X Y to its arguments");
  command->add_option("program", options->words, "With its arguments")->required();
  command->positionals_at_end();
  command->callback([options] {
    become_chiplet(mesh::Grid::parse(options->mesh), options->words, !options->without_address);
  });
}

}  // namespace treadle::cli
