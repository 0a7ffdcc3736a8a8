#pragma once

#include "frontend/python/numpy/broadcast.h"

namespace treadle::python {

enum class Copying : uint8_t { IfNeeded, Never };

/// The shape that a reshape is given, with its -1 worked out and its size checked.
Exprs resolved_shape(const Array& array, const Value& shape);
/// In row-major order, to a shape of the same size. It is a view where NumPy's would be.
Array reshape(const Array& array, const Exprs& shape, Copying copying = Copying::IfNeeded);
Array flatten(const Array& array);
/// Whether its elements lie in row-major order without gaps.
Expr is_contiguous(const Array& array);

/// An `order` argument as 'C', 'F' or 'K'. "A" is 'F' if `like` is in Fortran's order alone.
char order_letter(const Value& order, const Array* like = nullptr);

/// Its axis `d` is the array's `axes[d]`.
Array transpose(const Array& array, const Axes& axes);
Array move_axis(const Array& array, int from, int to);
Array expand_dims(const Array& array, int axis);
/// With leading axes of extent 1, up to that rank.
Array at_least(const Array& array, int rank);
Array broadcast_to(const Array& array, const Exprs& shape);
/// As broadcast_to(), but an array that has that shape already stays writable.
Array stretched(const Array& array, const Exprs& shape);
/// The shape of a stack of matrices, without theirs.
Exprs batch_shape(const Array& matrices);
/// Such a stack, broadcast to that one.
Array in_batch(const Array& matrices, const Exprs& batch);
Array flip(const Array& array, int axis);
Array diagonal(const Array& array, const Expr& offset, int first, int second);
Array concatenate(const Arrays& arrays, int axis);
/// The axes below `rank` that are not among these.
Axes other_axes(const Axes& axes, int rank);
/// The array and its axis; for None, the flattened array and 0.
std::pair<Array, int> along(const Value& array, const Value& axis);

}  // namespace treadle::python
