#include "chiplet/network/topology.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

namespace treadle::chiplet {

Topology::Topology(const Grid& grid) : extents_(grid.extents), wraps_(grid.wraps) {
  if (!grid.die.empty() && grid.die.size() != extents_.size()) {
    throw Mistake(fmt::format("a die must have as many dimensions as the {}", name()));
  }
  uint64_t count = 1;
  std::vector<uint32_t> die;
  for (size_t d = 0; d < extents_.size(); ++d) {
    if (extents_[d] == 1) continue;
    dimensions_.push_back({extents_[d], static_cast<uint32_t>(count)});
    die.push_back(grid.die.empty() ? extents_[d] : grid.die[d]);
    count *= extents_[d];
    if (count == 0 || count > max_grid_nodes) {
      throw Mistake(fmt::format("a mesh or torus must have from 1 to {} nodes", max_grid_nodes));
    }
  }
  std::vector<Link> edges;
  for (Node node = 0; node < count; ++node) {
    for (size_t d = 0; d < dimensions_.size(); ++d) {
      const Dimension& along = dimensions_[d];
      const Node next = along.moved(node, 1);
      if (next < node && !wraps_) continue;
      const bool leaves_die = along.coordinate(node) / die[d] != along.coordinate(next) / die[d];
      edges.push_back({node, next, leaves_die ? grid.die_link : grid.link});
    }
  }
  connect(count, edges);
}

Topology::Topology(uint32_t nodes, std::span<const Link> edges) {
  if (nodes == 0 || nodes > max_graph_nodes) refuse_size_of_graph();
  connect(nodes, edges);
  check_connected();
}

void Topology::refuse_size_of_graph() {
  throw Mistake(fmt::format("a graph must have from 1 to {} nodes", max_graph_nodes));
}

void Topology::connect(uint32_t nodes, std::span<const Link> edges) {
  std::map<std::pair<Node, Node>, LinkType> sorted;
  for (const Link& edge : edges) {
    if (edge.from == edge.to) continue;
    sorted[{edge.from, edge.to}] = sorted[{edge.to, edge.from}] = edge.type;
  }
  first_link_.assign(nodes + 1, 0);
  for (const auto& [ends, type] : sorted) {
    links_.push_back({ends.first, ends.second, type});
    ++first_link_[ends.first + 1];
  }
  std::partial_sum(first_link_.begin(), first_link_.end(), first_link_.begin());
}

void Topology::check_connected() const {
  std::vector<bool> reached(nodes());
  std::vector<Node> frontier = {0};
  reached[0] = true;
  while (!frontier.empty()) {
    const Node node = frontier.back();
    frontier.pop_back();
    for (uint32_t i = first_link(node); i < first_link(node + 1); ++i) {
      if (!reached[links_[i].to]) frontier.push_back(links_[i].to);
      reached[links_[i].to] = true;
    }
  }
  const auto missed = std::find(reached.begin(), reached.end(), false);
  if (missed == reached.end()) return;
  throw Mistake(fmt::format("the topology is disconnected: no path leads from node 0 to node {}",
                            missed - reached.begin()));
}

uint32_t Topology::link(Node from, Node to) const {
  const auto end = links_.begin() + first_link(from + 1);
  const auto found = std::partition_point(links_.begin() + first_link(from), end,
                                          [&](const Link& link) { return link.to < to; });
  return found != end && found->to == to ? found - links_.begin() : none;
}

std::string Topology::name() const {
  if (extents_.empty()) return fmt::format("graph of {} nodes", nodes());
  if (extents_.size() == 1) return fmt::format("{} of {}", wraps_ ? "ring" : "line", extents_[0]);
  return fmt::format("{} {}", fmt::join(extents_, "x"), wraps_ ? "torus" : "mesh");
}

}  // namespace treadle::chiplet
