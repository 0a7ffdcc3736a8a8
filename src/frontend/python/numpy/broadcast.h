#pragma once

#include <functional>
#include <vector>

#include "frontend/python/core/array.h"
#include "frontend/python/core/errors.h"

namespace treadle::python {

using Arrays = std::vector<Array>;

/// The order of axes that all operands with a say agree on; otherwise empty, for C's.
Axes common_order(const Arrays& operands, int rank);
/// The shape that these broadcast to. Raises `exception` if there is none.
Exprs broadcast_shape(const std::vector<Exprs>& shapes, const char* exception = "ValueError");
/// Reads `array` at indices of a shape that it is known to broadcast to.
Element broadcast_reader(const Array& array, const Exprs& shape);
/// `array` without the leading axes that `shape` lacks, checked to broadcast to that.
Array fitted(const Array& array, const Exprs& shape);
/// A lazy array of `function` of the operands' elements, broadcast together.
Array elementwise(Type type, const Arrays& operands, std::function<Expr(const Exprs&)> function);
/// A way through all indices of a shape.
struct Path {
  Axes order;      ///< Outermost first; empty for C's.
  Axes backwards;  ///< Walked from their ends.
};
/// The one that NumPy's iterator takes through operands that broadcast to this rank.
Path path_through_memory(const Arrays& operands, int rank);
/// Raises unless every element of the bool array is true.
void check_all(const Array& holds, const std::string& exception, const Message& message);

/// `target[...] = source`, whichever memory they share.
void assign(const Array& target, const Array& source);

}  // namespace treadle::python
