#include "mesh/grid.h"

#include <fmt/core.h>

#include <stdexcept>

#include "chiplet/formats/text.h"

namespace treadle::mesh {

Grid Grid::parse(std::string_view text) {
  const std::vector<uint32_t> extents = chiplet::parse_extents(text);
  if (extents.empty() || extents.size() > 2) {
    throw std::invalid_argument(
        fmt::format(R"("{}" is not a mesh: give one or two sizes, such as "8" or "4x2")", text));
  }
  const int64_t width = extents[0];
  const int64_t height = extents.size() == 2 ? extents[1] : 1;
  if (width > most_ranks / height) {
    throw std::invalid_argument(
        fmt::format("the mesh {} is too large: the limit is {} ranks", text, most_ranks));
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

std::string Grid::name() const { return fmt::format("{}x{}", width, height); }

}  // namespace treadle::mesh
