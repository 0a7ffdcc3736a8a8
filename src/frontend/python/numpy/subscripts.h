#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace treadle::python {

/// An einsum's subscripts written out, with one label for each axis.
struct Subscripts {
  std::vector<std::string> inputs;
  std::string output;  ///< Each label once, and only those of the inputs.
};

/// Reads subscripts such as "...ij,jk" for operands of these ranks. The axes of an ellipsis get
/// labels that are no letters. Throws std::invalid_argument for what NumPy refuses.
Subscripts parse_subscripts(std::string_view text, std::span<const int> ranks);

}  // namespace treadle::python
