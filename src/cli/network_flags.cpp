#include "cli/network_flags.h"

namespace treadle::cli {

void add_network_flags(CLI::App& command, chiplet::NetworkSettings& settings) {
  using chiplet::Model;
  using chiplet::Style;
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return command.add_option(name, value, help)->group("Network")->option_text(type);
  };
  CLI::Option* mesh = add("--mesh", settings.mesh, "WxH", "A mesh, such as 4x4");
  CLI::Option* torus = add("--torus", settings.torus, "WxH", "A torus")->excludes(mesh);
  CLI::Option* ring = add("--ring", settings.ring, "N", "A ring")->excludes(mesh, torus);
  add("--topology", settings.graph, "FILE", "Any graph, in Graphviz")->excludes(mesh, torus, ring);
  add("--link", settings.link, "LINK",
      "ucie-advanced, ucie-standard, nvlink-c2c, nvlink4 or pcie5, and/or settings: "
      "delay=CYCLES,width=BYTES,energy=PJ,buffer=FLITS");
  CLI::Option* die = add("--die", settings.die, "WxH", "Cut the grid into dies of this size");
  die->needs(add("--die-link", settings.die_link, "LINK", "The links between dies")->needs(die));
  add("--ghz", settings.gigahertz, "RATE", "The clock, for presets and measured time (default: 1)");
  add("--channels", settings.virtual_channels, "N", "Virtual channels (default: 3)")
      ->check(CLI::Range(1U, chiplet::NetworkOptions::max_virtual_channels));
  add("--buffer", settings.buffer, "FLITS", "For each virtual channel (default: 12)")
      ->check(CLI::Range(1, 1 << 30));
  add("-f,--flit", settings.flit_words, "WORDS",
      "A flit's payload, in 8 bytes (default: 2, or the widest link's width)")
      ->check(CLI::Range(1U, chiplet::NetworkSettings::most_flit_words));

  const auto choose = [&](const char* name, auto& value, auto second, const char* first_name,
                          const char* second_name, const char* help) {
    command
        .add_option_function<std::string>(
            name,
            [&value, second, second_name](const std::string& chosen) {
              if (chosen == second_name) value = second;
            },
            help)
        ->group("Network")
        ->check(CLI::IsMember({first_name, second_name}));
  };
  choose("--model", settings.model, Model::packet, "router", "packet",
         "Cycle-accurate routers (the default), or the faster packet model");
  choose("--style", settings.style, Style::booksim, "popnet", "booksim",
         "Whose conventions for injection, ejection and credits (default: popnet)");
}

void add_popnet_flags(CLI::App& command, chiplet::PopnetSettings& settings) {
  const auto add = [&](const char* name, auto& value, const char* help) {
    return command.add_option(name, value, help)->group("popnet")->take_last();
  };
  add("-A", settings.extent, "Routers in each dimension (default: 8)");
  add("-c", settings.dimensions, "Dimensions (default: 2)")->check(CLI::Range(1, 16));
  add("-V", settings.virtual_channels, "Virtual channels (default: 2)");
  add("-B", settings.buffer, "Flits for each virtual channel (default: 64)");
  add("-F", settings.flit_words, "A flit's width, in 8 bytes")
      ->check(CLI::Range(1U, chiplet::NetworkSettings::most_flit_words));
  add("-L", settings.link_micrometres,
      "A link's length in micrometres, for energy (default: 1000)");
  add("-R", settings.routing, "0 for a mesh, 1 for a torus, 4 for a graph");
  add("-G", settings.graph, "The graph, in Graphviz");
  for (const char* ignored : {"-O", "-T"}) {
    command.add_option(ignored)->description("Ignored")->group("popnet")->take_last();
  }
}

std::filesystem::path simulator_root() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "simulator";
}

}  // namespace treadle::cli
