#include "chiplet/formats/network_settings.h"

#include <fmt/core.h>

#include <cmath>

#include "chiplet/formats/graphviz.h"
#include "chiplet/formats/text.h"

namespace treadle::chiplet {
namespace {

std::vector<uint32_t> grid_extents(std::string_view text) {
  std::vector<uint32_t> extents = parse_extents(text);
  if (extents.empty()) throw Mistake(fmt::format("'{}' is not a size such as 4x4", text));
  return extents;
}

void require_within(double value, double least, double most, std::string_view what) {
  if (value >= least && value <= most) return;
  throw Mistake(fmt::format("{} must be from {} to {:.0f}, not {}", what, least, most, value));
}

Topology topology_from(const NetworkSettings& settings) {
  Grid grid;
  std::filesystem::path graph = settings.graph;
  if (settings.popnet) grid.link.energy *= settings.popnet->link_micrometres / 1000;
  if (!settings.link.empty()) grid.link = LinkType::parse(settings.link, settings.gigahertz);

  if (settings.names_topology()) {
    grid.wraps = settings.mesh.empty();
    if (graph.empty()) grid.extents = grid_extents(settings.mesh + settings.torus + settings.ring);
    if (!settings.ring.empty() && grid.extents.size() != 1) throw Mistake("a ring has one size");
  } else if (settings.popnet) {
    const PopnetSettings& popnet = *settings.popnet;
    const int routing = popnet.routing.value_or(popnet.graph.empty() ? 0 : 4);
    if (routing == 4) {
      if (popnet.graph.empty()) throw Mistake("-R 4 needs a topology: -G FILE");
      graph = popnet.graph;
    } else if (routing == 0 || routing == 1) {
      grid.extents.assign(popnet.dimensions, popnet.extent);
      grid.wraps = routing == 1;
    } else {
      throw Mistake(
          fmt::format("-R {} is not supported: use 0 (mesh), 1 (torus), or 4 with the "
                      "layout as a Graphviz file",
                      routing));
    }
  } else {
    throw Mistake("name a network: --mesh, --torus, --ring or --topology");
  }

  if (!graph.empty()) {
    if (!settings.die.empty())
      throw Mistake("--die is for a grid; a graph's edges say what they are");
    return parse_graphviz(read_text(graph, "topology"), graph.string(), grid.link,
                          settings.gigahertz);
  }
  if (!settings.die.empty()) {
    grid.die = grid_extents(settings.die);
    grid.die_link = LinkType::parse(settings.die_link, settings.gigahertz);
  }
  return Topology(grid);
}

}  // namespace

std::unique_ptr<Network> NetworkSettings::build() const {
  require_within(gigahertz, 1e-3, 1e3, "the clock in GHz");
  if (popnet) require_within(popnet->link_micrometres, 0, 1e9, "-L");
  if (flit_words != 0) require_within(flit_words, 1, most_flit_words, "a flit's words");
  Topology topology = topology_from(*this);
  NetworkOptions options = {model, style};
  for (const Link& each : topology.links()) {
    options.flit_bytes =
        std::max(options.flit_bytes, 8 * static_cast<uint32_t>(std::ceil(each.type.width / 8)));
  }
  if (popnet) {
    options.virtual_channels = popnet->virtual_channels;
    options.buffer = popnet->buffer;
    if (popnet->flit_words != 0) options.flit_bytes = 8 * popnet->flit_words;
  }
  if (virtual_channels != 0) options.virtual_channels = virtual_channels;
  if (buffer != 0) options.buffer = buffer;
  if (flit_words != 0) options.flit_bytes = 8 * flit_words;
  return Network::create(std::move(topology), options);
}

}  // namespace treadle::chiplet
