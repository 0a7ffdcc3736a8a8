#include <fmt/core.h>

#include <chrono>
#include <cmath>
#include <csignal>

#include "chiplet/formats/text.h"
#include "chiplet/formats/trace_files.h"
#include "chiplet/processes/simulation.h"
#include "chiplet/report/report.h"
#include "chiplet/report/timeline.h"
#include "cli/commands.h"
#include "cli/network_flags.h"
#include "support/words.h"

namespace treadle::cli {
namespace {

namespace fs = std::filesystem;
using chiplet::Mistake;

struct SimOptions {
  std::vector<std::string> words;
  chiplet::NetworkSettings network;
  uint32_t width = 0;
  fs::path folder = ".";
  std::string compute = "auto";
  fs::path json;
  fs::path trace;
  fs::path html;
  bool debug = false;
};

bool names_yaml(const fs::path& path) {
  const std::string extension = plain_word(path.extension().string());
  return extension == ".yml" || extension == ".yaml";
}

/// Sets the network from the arguments of a `phase2` entry, and returns that entry's clock rate.
double configure_from(const chiplet::Command& popnet, const fs::path& folder,
                      chiplet::NetworkSettings& network) {
  CLI::App flags;
  add_popnet_flags(flags, network.popnet.emplace());
  for (const char* ignored : {"-I", "-D", "-r"}) flags.add_option(ignored)->take_last();
  flags.add_flag("-P");
  try {
    flags.parse(std::vector(popnet.words.rbegin(), popnet.words.rend() - 1));
  } catch (const CLI::ParseError& error) {
    throw Mistake(fmt::format("{}: in popnet's arguments: {}", popnet.origin, error.what()));
  }
  fs::path& graph = network.popnet->graph;
  if (!graph.empty()) graph = (folder / popnet.folder / graph).lexically_normal();
  network.popnet->flit_words = 0;  // LegoSim cuts messages by -f alone.
  return popnet.clock_rate;
}

void read_scenario(SimOptions& options, chiplet::Simulation& simulation) {
  if (options.words.size() > 1) {
    throw Mistake(fmt::format("'{}' is not an option of treadle sim", options.words[1]));
  }
  const fs::path file = options.words[0];
  const char* root = std::getenv("SIMULATOR_ROOT");
  chiplet::Scenario scenario =
      chiplet::parse_scenario(chiplet::read_text(file, "configuration"), file.string(),
                              fs::canonical(fs::absolute(file).parent_path()),
                              root == nullptr || *root == '\0' ? simulator_root().string() : root);
  simulation.commands = std::move(scenario.chiplets);
  simulation.notes = std::move(scenario.notes);
  const auto popnet = std::ranges::find_if(scenario.networks, [](const chiplet::Command& command) {
    const std::string name = plain_word(fs::path(command.words[0]).filename().string());
    return name.find("popnet") != std::string::npos;
  });
  if (popnet != scenario.networks.end()) {
    simulation.network_rate = configure_from(*popnet, simulation.folder, options.network);
  } else if (!options.network.names_topology()) {
    throw Mistake(file.string() +
                  ": phase2 has no popnet entry; add one, or pass --mesh or the like");
  }
}

/// The short form: the program once for each chiplet.
std::vector<chiplet::Command> one_each(std::vector<std::string> words,
                                       const chiplet::Addresses& addresses) {
  if (words[0].find('/') != std::string::npos) words[0] = fs::absolute(words[0]).lexically_normal();
  std::vector<chiplet::Command> commands;
  commands.reserve(addresses.nodes);
  for (chiplet::Node node = 0; node < addresses.nodes; ++node) {
    commands.push_back(chiplet::command_at(node, addresses, words));
  }
  return commands;
}

/// After two seconds: a line that is rewritten on a terminal, and otherwise one now and then.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (terminal_ && shown_) std::fputs("\r\33[K", stderr);
  }

  void show(chiplet::Cycle cycle, uint64_t calls) {
    const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
    if (seconds < due_) return;
    due_ = seconds + (terminal_ ? 0.2 : std::min(seconds, 30.0));
    shown_ = true;
    fmt::print(stderr, "{:.0f} s: cycle {}, {} calls{}", seconds, chiplet::grouped(cycle),
               chiplet::grouped(static_cast<int64_t>(calls)), terminal_ ? "\33[K\r" : "\n");
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
  double due_ = 2;
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  bool shown_ = false;
};

/// Prints each transaction as it finishes.
class DebugLog final : public chiplet::Observer {
 public:
  void finished(const chiplet::Transaction& t) override {
    fmt::print("[debug] {} from node {} to {}, {} flits: sent {}, arrived {}\n",
               chiplet::name_of(t.operation), t.source, t.destination, t.flits, t.sent, t.arrived);
  }
};

chiplet::Outcome run_with_progress(chiplet::Simulation simulation, chiplet::Fabric& fabric) {
  try {
    ProgressLine line;
    simulation.progress = [&](chiplet::Cycle cycle, uint64_t calls) { line.show(cycle, calls); };
    return run_processes(simulation, fabric);
  } catch (const chiplet::Interrupted& interrupted) {
    // All is cleaned up. Dying by the signal lets a calling script stop too.
    std::signal(interrupted.signal, SIG_DFL);
    std::raise(interrupted.signal);
    throw;
  }
}

void simulate(SimOptions options) {
  using namespace chiplet;
  if (options.words.empty()) throw Mistake("name a YAML file, or a network and a program");
  Simulation simulation = {
      .folder = fs::canonical(options.folder),
      .client_library = simulator_root() / "interchiplet/lib/libtreadle_chiplet_client.so",
      .gigahertz = options.network.gigahertz};
  const bool from_yaml = names_yaml(options.words[0]) || !options.network.names_topology();
  if (from_yaml && !names_yaml(options.words[0]) && access(options.words[0].c_str(), X_OK) == 0) {
    throw Mistake("a program needs a network to run on, such as --mesh 4x4");
  }
  if (from_yaml) read_scenario(options, simulation);

  std::unique_ptr<Network> network = options.network.build();
  const Topology& topology = network->topology();
  uint32_t width = options.width;
  if (width == 0) {
    width = topology.extents().size() > 1      ? topology.extents()[0]
            : options.network.names_topology() ? topology.nodes()
                                               : 1;
  }
  Fabric fabric(std::move(network), width);
  if (!from_yaml) simulation.commands = one_each(options.words, fabric.addresses());
  for (Command& command : simulation.commands) {
    if (options.compute != "auto") command.compute = *parse_compute(options.compute);
  }
  for (const fs::path& output : {options.json, options.trace, options.html}) {
    if (!output.empty() && access(fs::absolute(output).parent_path().c_str(), W_OK) != 0) {
      fail_to("write " + output.string());
    }
  }

  TraceFiles files(simulation.folder);
  Timeline timeline(simulation.folder);
  DebugLog log;
  fabric.observe(files);
  if (!options.trace.empty() || !options.html.empty()) fabric.observe(timeline);
  if (options.debug) fabric.observe(log);
  Outcome outcome = run_with_progress(simulation, fabric);
  files.close();

  const Report report(fabric, outcome.compute_sources, std::move(outcome.notes));
  fmt::print("{}\n[info] **** End of Simulation ****\n[info] Benchmark elapses {} cycle.\n",
             as_text(report), std::llround(report.cycles / simulation.network_rate));
  if (!options.json.empty()) write_file(options.json, as_json(report));
  if (!options.html.empty()) write_file(options.html, as_html(report, timeline));
  if (!options.trace.empty()) write_perfetto(options.trace, report, timeline);
}

/// CLI11 would show how many words it can take.
class SimHelp final : public CLI::Formatter {
  std::string make_option_usage(const CLI::Option* /*words*/) const override {
    return "FILE.yml | PROGRAM [ARGUMENT...]";
  }
};

}  // namespace

void add_sim(CLI::App& app) {
  const auto options = std::make_shared<SimOptions>();
  CLI::App* command = app.add_subcommand("sim", "Simulate programs on chiplets");
  command->formatter(std::make_shared<SimHelp>());
  // Not an open-ended list, in which CLI11 would split a program's argument such as "[1,2]".
  command->add_option("what", options->words)
      ->expected(1 << 20)
      ->allow_extra_args(false)
      ->take_all()
      ->option_text("...")
      ->description(
          "A LegoSim YAML file, or a program and its arguments to start on each chiplet. "
          "Put -- before a program that has options of its own");
  add_network_flags(*command, options->network);
  command->add_option("-w,--width", options->width, "Chiplet (x,y) is node x + y * width")
      ->check(CLI::Range(1U, chiplet::Topology::max_grid_nodes));
  command->add_option("--cwd", options->folder, "The folder to run in")
      ->check(CLI::ExistingDirectory);
  command
      ->add_option("--compute", options->compute, "Where compute time comes from (default: auto)")
      ->check(CLI::IsMember({"auto", "declared", "measured", "zero"}));
  command->add_option("--json", options->json, "Write the report there as JSON")->group("Reports");
  command->add_option("--html", options->html, "Write it there as a page")->group("Reports");
  command->add_option("--trace", options->trace, "Write a trace for Perfetto there")
      ->group("Reports");
  command->add_flag("--debug", options->debug, "Print each transaction")->group("Reports");
  for (const char* ignored : {"-t,--timeout", "-e,--error", "-H"}) {
    command->add_option(ignored)->description("Ignored: there is one round")->group("LegoSim");
  }
  command->callback([options] { simulate(*options); });
}

}  // namespace treadle::cli
