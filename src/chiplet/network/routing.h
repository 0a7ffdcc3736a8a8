#pragma once

#include <vector>

#include "chiplet/network/graph_routes.h"

namespace treadle::chiplet {

/// Fixed, deadlock-free routes: in dimension order on a grid, and by a table on any other graph.
class Routing {
 public:
  struct Hop {
    uint32_t link;
    uint8_t state;          ///< To be given to next() at the link's far end.
    uint8_t channel_class;  ///< The packet may use only the virtual channels of this class.
  };

  /// Throws Mistake.
  Routing(const Topology& topology, uint32_t virtual_channels);

  /// How many classes of virtual channels the routes need. Never more than there are channels.
  uint32_t classes() const { return classes_; }
  /// False if some route is longer than it could be, for want of virtual channels.
  bool shortest() const { return table_.shortest; }

  /// The way on from `node`, which is not `destination`. A packet's state starts as 0.
  Hop next(Node node, Node destination, uint8_t state) const {
    if (dimensions_ == 0) {
      const GraphRoutes::Entry entry = table_.at(node, destination, state);
      return {first_links_[node] + entry.port, entry.phase, static_cast<uint8_t>(entry.phase / 2)};
    }
    const Place* here = &places_[node * dimensions_];
    const Place* there = &places_[destination * dimensions_];
    uint32_t d = 0;
    while (here[d].coordinate == there[d].coordinate) ++d;
    const int ahead = there[d].coordinate - here[d].coordinate;
    if (classes_ == 1) return {here[d].link[ahead > 0 ? 1 : 0], 0, 0};

    // Round a torus the shorter way; on a tie, as the parity says, so that the links share the
    // load. Packets that cross the seam of a ring keep to a class of their own while in it.
    const bool crosses = 2 * std::abs(ahead) + here[d].parity > extents_[d];
    if (state / 2U != d + 1) state = 2 * (d + 1) + (crosses ? 1 : 0);
    return {here[d].link[(ahead > 0) != crosses ? 1 : 0], state, static_cast<uint8_t>(state % 2)};
  }

 private:
  /// A node's place in one dimension of a grid.
  struct Place {
    uint16_t coordinate;
    uint16_t parity;   ///< Of the sum of the node's coordinates.
    uint32_t link[2];  ///< Backwards and forwards.
  };

  uint32_t dimensions_ = 0;
  uint32_t classes_ = 1;
  // Of a grid:
  std::vector<int> extents_;
  std::vector<Place> places_;
  // Of any other graph:
  std::vector<uint32_t> first_links_;
  GraphRoutes table_;
};

}  // namespace treadle::chiplet
