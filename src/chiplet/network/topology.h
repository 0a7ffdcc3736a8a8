#pragma once

#include <span>
#include <string>
#include <vector>

#include "chiplet/network/link_type.h"

namespace treadle::chiplet {

struct Link {
  Node from;
  Node to;
  LinkType type;
};

/// A mesh, or with `wraps` a torus; a ring is a torus of one dimension. The first dimension
/// varies fastest: in two, node = x + y * width.
struct Grid {
  std::vector<uint32_t> extents;
  bool wraps = false;
  LinkType link;
  /// If not empty, the extents of one die. Links from one die to another are `die_link`.
  std::vector<uint32_t> die;
  LinkType die_link;
};

/// Routers and the links between them. It is connected.
class Topology {
 public:
  static constexpr uint32_t max_grid_nodes = 1 << 16;
  /// A graph's routes take a table with an entry for each pair of nodes.
  static constexpr uint32_t max_graph_nodes = 1 << 11;

  /// A dimension of a grid in which there is more than one node.
  struct Dimension {
    uint32_t extent;
    uint32_t stride;

    uint32_t coordinate(Node node) const { return node / stride % extent; }
    /// The node that lies `steps` further on, going round.
    Node moved(Node node, uint32_t steps) const {
      return node + ((coordinate(node) + steps) % extent - coordinate(node)) * stride;
    }
  };

  /// Throws Mistake.
  explicit Topology(const Grid& grid);
  /// Each of `edges` gives a link in both directions. Of several between the same nodes the last
  /// counts. Throws Mistake.
  Topology(uint32_t nodes, std::span<const Link> edges);

  /// Throws the Mistake that states the limit.
  [[noreturn]] static void refuse_size_of_graph();

  uint32_t nodes() const { return first_link_.size() - 1; }
  /// In order of `from`, then of `to`.
  const std::vector<Link>& links() const { return links_; }
  /// The links that leave `node` are first_link(node) up to first_link(node + 1).
  uint32_t first_link(Node node) const { return first_link_[node]; }
  /// The index of that link, or `none`.
  uint32_t link(Node from, Node to) const;

  /// A grid's extents; empty for a graph.
  const std::vector<uint32_t>& extents() const { return extents_; }
  const std::vector<Dimension>& dimensions() const { return dimensions_; }
  bool wraps() const { return wraps_; }
  /// "4x4 mesh", "ring of 8", "graph of 36 nodes".
  std::string name() const;

 private:
  void connect(uint32_t nodes, std::span<const Link> edges);
  void check_connected() const;

  std::vector<Link> links_;
  std::vector<uint32_t> first_link_;
  std::vector<uint32_t> extents_;
  std::vector<Dimension> dimensions_;
  bool wraps_ = false;
};

}  // namespace treadle::chiplet
