#pragma once

#include "frontend/python/core/array.h"

/// `ndarray.flat`. Its subscripts read copies, write through any layout, and repeat short values.
namespace treadle::python {

Array flat(const Array& whole);
/// `whole.flat[index]`.
Value read_flat(const Array& whole, const Value& index);
void write_flat(const Array& whole, const Value& index, const Value& value);

}  // namespace treadle::python
