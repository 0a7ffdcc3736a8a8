#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "chiplet/network/network.h"

namespace treadle::chiplet {

/// What popnet's flags say of a network.
struct PopnetSettings {
  uint32_t extent = 8;
  uint32_t dimensions = 2;
  uint32_t virtual_channels = 2;
  uint32_t buffer = 64;
  uint32_t flit_words = 0;
  double link_micrometres = 1000;
  std::optional<int> routing;
  std::filesystem::path graph;
};

/// A network as users describe it. What is not given here comes from `popnet`, if that is.
struct NetworkSettings {
  static constexpr uint32_t most_flit_words = 1 << 24;

  std::string mesh;  ///< Such as "4x4".
  std::string torus;
  std::string ring;
  std::filesystem::path graph;
  std::string link;  ///< See LinkType::parse.
  std::string die;
  std::string die_link;
  double gigahertz = 1;
  Model model = Model::router;
  Style style = Style::popnet;
  uint32_t virtual_channels = 0;
  uint32_t buffer = 0;
  /// In words of 8 bytes. By default 2, or as many as the widest link carries in a cycle.
  uint32_t flit_words = 0;
  std::optional<PopnetSettings> popnet;

  bool names_topology() const { return !(mesh + torus + ring).empty() || !graph.empty(); }
  /// Throws Mistake.
  std::unique_ptr<Network> build() const;
};

}  // namespace treadle::chiplet
