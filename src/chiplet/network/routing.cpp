#include "chiplet/network/routing.h"

#include <fmt/core.h>

#include <span>

namespace treadle::chiplet {

Routing::Routing(const Topology& topology, uint32_t virtual_channels)
    : classes_(topology.wraps() ? 2 : 1) {
  if (topology.extents().empty() || classes_ > virtual_channels) {
    if (topology.nodes() > Topology::max_graph_nodes) {
      throw Mistake(fmt::format("a {} needs two virtual channels", topology.name()));
    }
    table_ = GraphRoutes(topology, virtual_channels);
    classes_ = table_.classes;
    for (Node node = 0; node < topology.nodes(); ++node) {
      first_links_.push_back(topology.first_link(node));
    }
    return;
  }
  dimensions_ = topology.dimensions().size();
  for (const auto& along : topology.dimensions())
    extents_.push_back(static_cast<int>(along.extent));
  for (Node node = 0; node < topology.nodes(); ++node) {
    uint32_t sum = 0;
    for (const Topology::Dimension& along : topology.dimensions()) {
      const auto link = [&](uint32_t steps) {
        return topology.link(node, along.moved(node, steps));
      };
      places_.push_back(
          {static_cast<uint16_t>(along.coordinate(node)), 0, {link(along.extent - 1), link(1)}});
      sum += along.coordinate(node);
    }
    for (Place& place : std::span(places_).last(dimensions_)) place.parity = sum % 2;
  }
}

}  // namespace treadle::chiplet
