#pragma once

#include <string_view>

#include "chiplet/network/topology.h"

namespace treadle::chiplet {

/// The topology of an undirected Graphviz graph whose nodes are 0 to N-1. An edge is `plain`, or
/// what its attribute `link` says (see LinkType::parse), changed by its attributes `weight` (the
/// delay), `width`, `energy` and `buffer`. `name` is for messages. Throws Mistake.
Topology parse_graphviz(std::string_view text, std::string_view name, const LinkType& plain,
                        double gigahertz);

}  // namespace treadle::chiplet
