#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "chiplet/formats/output_file.h"
#include "chiplet/formats/replay.h"
#include "chiplet/formats/text.h"
#include "chiplet/report/report.h"
#include "chiplet/report/sweep.h"
#include "cli/commands.h"
#include "cli/format.h"
#include "cli/network_flags.h"

namespace treadle::cli {
namespace {

struct NocOptions {
  chiplet::NetworkSettings network;
  chiplet::PopnetSettings popnet;
  std::filesystem::path trace;
  std::filesystem::path delays;
  bool protocol = false;
  chiplet::Traffic traffic;
  std::vector<double> loads;
  bool sweep = false;
  std::filesystem::path html;
  bool json = false;
};

std::string description_of(const chiplet::Network& network) {
  return chiplet::describe_network(network.topology().name(), network.options());
}

void replay_trace(const NocOptions& options) {
  using namespace chiplet;
  const std::unique_ptr<Network> network = options.network.build();
  const size_t dimensions = network->topology().extents().size();
  const bool coordinates = dimensions > 0 && !options.network.names_topology();
  const TraceFormat format = {options.protocol,
                              coordinates ? static_cast<uint32_t>(dimensions) : 1};
  const std::string trace = read_text(options.trace, "trace");
  if (std::error_code absent; std::filesystem::equivalent(options.trace, options.delays, absent)) {
    throw Mistake(fmt::format("-D would overwrite the trace {}", options.trace.string()));
  }
  std::optional<OutputFile> delays;
  // Only once the trace has been found good, so that a mistake destroys no earlier result.
  const auto write = [&](std::string_view line) {
    if (!delays && !options.delays.empty()) delays.emplace(options.delays);
    if (delays) delays->write(line);
  };
  const Replayed result = replay(*network, trace, options.trace.string(), format, write);
  write("");
  if (delays) delays->flush();

  double picojoules = 0;
  for (size_t i = 0; i < network->link_flits().size(); ++i) picojoules += network->picojoules(i);
  if (options.json) {
    print_json({{"network", description_of(*network)},
                {"transactions", result.transactions},
                {"cycles", result.cycles},
                {"mean_latency", result.mean_latency},
                {"longest_latency", result.longest_latency},
                {"flit_hops", result.flit_hops},
                {"picojoules", picojoules}});
    return;
  }
  fmt::print("Network: {}\n{} transactions delivered by cycle {}\n", description_of(*network),
             grouped(static_cast<int64_t>(result.transactions)), grouped(result.cycles));
  fmt::print("Latency: mean {:.2f}, longest {}\nLinks: {} flit-hops, about {} pJ\n",
             result.mean_latency, grouped(result.longest_latency),
             grouped(static_cast<int64_t>(result.flit_hops)), grouped(std::llround(picojoules)));
}

void run_traffic(const NocOptions& options) {
  using namespace chiplet;
  const std::unique_ptr<const Network> unused = options.network.build();
  Sweep sweep = {description_of(*unused), options.traffic};
  const auto run = [&](double load) {
    Traffic traffic = options.traffic;
    traffic.load = load;
    const LoadPoint point = measure(*unused->clone(), traffic);
    if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "load {:.3f}\r", load);
    sweep.points.push_back(point);
    return point.saturated;
  };
  if (options.sweep) {
    find_saturation(run);
  } else {
    for (const double load : options.loads.empty() ? std::vector{0.1} : options.loads) run(load);
  }
  std::ranges::sort(sweep.points, {}, &LoadPoint::offered);

  if (!options.html.empty()) write_file(options.html, as_html(sweep));
  if (options.json) return fmt::print("{}", as_json(sweep));
  fmt::print("Network: {}\nTraffic: {}, {} flits a packet\n\noffered  accepted    latency\n",
             sweep.network, sweep.traffic.pattern, sweep.traffic.packet_flits);
  for (const LoadPoint& point : sweep.points) {
    fmt::print("{:7.4f}  {:8.4f} {:>10}\n", point.offered, point.accepted,
               point.saturated      ? "saturated"
               : point.packets == 0 ? "no packets"
                                    : fmt::format("{:.2f}", point.latency));
  }
}

}  // namespace

void add_noc(CLI::App& app) {
  const auto options = std::make_shared<NocOptions>();
  CLI::App* command = app.add_subcommand("noc", "Run the chiplets' network on a trace or traffic");
  add_network_flags(*command, options->network);
  add_popnet_flags(*command, options->popnet);
  CLI::Option* trace =
      command->add_option("-I", options->trace, "The trace")->group("popnet")->take_last();
  command->add_option("-D", options->delays, "Write each transaction's delay there")
      ->group("popnet")
      ->take_last()
      ->needs(trace);
  command->add_flag("-P", options->protocol, "The files are LegoSim's bench.txt and delayInfo.txt")
      ->group("popnet");
  chiplet::Traffic& traffic = options->traffic;
  command->add_option("-r,--seed", traffic.seed, "For synthetic traffic (default: 1)")->take_last();

  const auto add = [&](const char* name, auto& value, const char* help) {
    return command->add_option(name, value, help)->group("Synthetic traffic")->excludes(trace);
  };
  add("--traffic", traffic.pattern, "Who sends to whom (default: uniform)")
      ->check(CLI::IsMember(chiplet::traffic_patterns()));
  CLI::Option* load =
      add("--load", options->loads, "Flits a node a cycle, or a list (default: 0.1)")
          ->delimiter(',');
  command->add_flag("--sweep", options->sweep, "Raise the load until the network saturates")
      ->group("Synthetic traffic")
      ->excludes(trace, load);
  add("--packet", traffic.packet_flits, "Flits a packet (default: 5)")
      ->check(CLI::Range(1, 1 << 24));
  add("--warm-up", traffic.warm_up, "Cycles before the measurement (default: 5000)")
      ->check(CLI::Range(0, 1 << 30));
  add("--cycles", traffic.cycles, "Cycles to measure (default: 20000)")
      ->check(CLI::Range(2, 1 << 30));
  add("--html", options->html, "Plot latency against load there");
  command->add_flag("--json", options->json, "Print the results as JSON");

  command->callback([options, command] {
    const auto given = [&](const char* name) { return command->count(name) > 0; };
    // A trace is taken to come from popnet, whose defaults are not ours.
    if (std::ranges::any_of(std::array{"-A", "-c", "-V", "-B", "-F", "-L", "-R", "-G"}, given) ||
        (given("-I") && !options->network.names_topology())) {
      options->network.popnet = options->popnet;
    }
    given("-I") ? replay_trace(*options) : run_traffic(*options);
  });
}

}  // namespace treadle::cli
