#include "frontend/python/numpy/flat.h"

#include "frontend/python/core/program.h"
#include "frontend/python/flow/join.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/indexing.h"
#include "frontend/python/numpy/shapes.h"

namespace treadle::python {
namespace {

bool flattens_to_view(const Array& whole) {
  return whole.rank() <= 1 || expect(is_contiguous(whole));
}

/// The row-major positions that a subscript picks.
Value picked_positions(const Array& whole, const Value& index) {
  return read_index(to_array(np("arange", {whole.size()})), index);
}

void put_flat(const Array& whole, const Value& index, const Value& values) {
  if (flattens_to_view(whole)) return write_index(flatten(whole), index, values);
  const Value positions = picked_positions(whole, index);
  write_index(whole, np("unravel_index", {positions, tuple_of(whole.shape())}), values);
}

}  // namespace

Array flat(const Array& whole) {
  const bool is_view = flattens_to_view(whole.stored());
  // A write to a copy would be lost.
  return (is_view ? flatten(whole) : flatten(whole).read_only()).as_flat_of(whole);
}

Value read_flat(const Array& whole, const Value& index) {
  const auto source = [shape = whole.shape()](const Index& i) { return unravel(i[0], shape); };
  const Value picked = read_index(
      flattens_to_view(whole) ? flatten(whole) : whole.gather({whole.size()}, source), index);
  return picked.is<Array>() ? picked.as<Array>()->copy() : picked;
}

void write_flat(const Array& whole, const Value& index, const Value& value) {
  if (as_number(value) || as_number(index)) return put_flat(whole, index, value);
  const Array values = to_array(value, whole.type());
  const Value shape = tuple_of(to_array(picked_positions(whole, index)).shape());
  const auto write = [&] {
    put_flat(whole, index, np("resize", {values, shape}));
    return Value();
  };
  branch(lt(0, values.size()), write, [] { return Value(); });
}

}  // namespace treadle::python
