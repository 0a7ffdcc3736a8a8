// Arrays made of several, and the parts of one.

#include <algorithm>

#include "frontend/python/core/program.h"
#include "frontend/python/language/containers.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/indexing.h"
#include "frontend/python/numpy/shapes.h"
#include "frontend/python/numpy/ufuncs.h"

namespace treadle::python {
namespace {

/// How a function prepares each of its arrays, and the axis along which it then joins them.
using Preparation = std::function<std::pair<Array, int>(const Array&)>;

Value join(const Value& sequence, const Preparation& prepare) {
  if (!growing_items(sequence) && !sequence.is<Array>()) {
    Arrays arrays;
    int axis = 0;
    for (const Value& item : items_of(sequence)) {
      const auto [array, own] = prepare(to_array(item));
      arrays.push_back(array);
      axis = own;
    }
    if (arrays.empty()) fail("ValueError", "need at least one array to concatenate");
    return concatenate(arrays, axis);
  }
  // The rows of one array, whose number need not be known.
  const Array rows = to_array(sequence).stored("tmp");
  if (rows.rank() == 0) fail("TypeError", "The first input argument needs to be a sequence");
  check(lt(0, rows.extent(0)), "ValueError", "need at least one array to concatenate");
  const auto prepared = prepare(at_along(rows, 0, 0));
  const Exprs& shape = prepared.first.shape();
  const int axis = prepared.second;
  if (shape.empty()) fail("ValueError", "zero-dimensional arrays cannot be concatenated");
  const Array result =
      Array::allocate(rows.type(), with(shape, axis, shape[axis] * rows.extent(0)));
  code().loop("row", 0, rows.extent(0), [&](const Expr& k) {
    const Element read = prepare(at_along(rows, 0, k)).first.reader();
    code().map(shape, [&](const Index& i) {
      result.put(with(i, axis, k * shape[axis] + i[axis]), read(i));
    });
  });
  return result;
}

Value concatenated(const Value& sequence, const Value& axis) {
  return join(sequence, [&](const Array& a) {
    if (a.rank() == 0 && !axis.is_none())
      fail("ValueError", "zero-dimensional arrays cannot be concatenated");
    return along(a, axis);
  });
}

Value stacked(const Call& c) {
  return join(c[0], [&](const Array& a) {
    const int axis = to_axis(c["axis"], a.rank() + 1);
    return std::pair(expand_dims(a, axis), axis);
  });
}

Value as_asked(const Value& joined, const Call& c) {
  const Array result = to_array(joined);
  const Type type = to_type(c["dtype"], result.type());
  if (!casts_within_kind(result.type(), type))
    fail("TypeError", {"Cannot cast array data from {} to {}", {result.type(), type}});
  return deliver(result.cast(type), c["out"], "concatenate");
}

Value split(const Value& array, const Value& sections, const Value& given_axis, bool evenly) {
  const Array a = to_array(array).stored("tmp");
  const int axis = to_axis(given_axis, a.rank());
  const Expr& n = a.extent(axis);
  Values parts;
  if (as_number(sections)) {
    const int64_t count = constant_of(to_index(sections), "a number of sections");
    if (count <= 0) fail("ValueError", "number sections must be larger than 0.");
    if (evenly)
      check(eq(mod(n, count), 0), "ValueError", "array split does not result in an equal division");
    const Expr size = floor_div(n, count);
    const Expr longer = evenly ? 0 : mod(n, count);
    for (const Value& k : items_of(Range{0, count, 1})) {
      const Expr position = to_index(k);
      parts.emplace_back(slice_along(a, axis, position * size + min(position, longer),
                                     size + cast(Type::Int64, lt(position, longer))));
    }
    return new_list(parts);
  }
  Values ends = items_of(sections);
  ends.emplace_back();
  Value start;
  for (const Value& end : ends) {
    const Span span = span_of({std::exchange(start, end), end, {}}, n);
    parts.emplace_back(slice_along(a, axis, span.start, span.length));
  }
  return new_list(parts);
}

Value block(const Value& value, int depth, int rank) {
  if (depth == 0) return at_least(to_array(value), rank);
  Values parts = items_of(value);
  for (Value& item : parts) item = block(item, depth - 1, rank);
  return concatenated(Tuple{parts}, -depth);
}

Value from_blocks(const Call& c) {
  int depth = 0;
  Value first = c[0];
  for (; as_list(first) != nullptr; ++depth) first = get_item(first, 0);
  return block(c[0], depth, std::max(depth, to_array(first).rank()));
}

/// As along(), for functions that do not take a 0-d array for a 1-D one.
std::pair<Array, int> strictly_along(const Call& c) {
  const Array a = to_array(c[0]);
  return c.has("axis") ? std::pair(a, to_axis(c["axis"], a.rank())) : std::pair(flatten(a), 0);
}

Value with_inserted(const Call& c) {
  const auto [a, axis] = strictly_along(c);
  const Expr& n = a.stored("tmp").extent(axis);
  if (!as_number(c["obj"])) unsupported("np.insert at several places");
  check(within(to_index(c["obj"]), -n, n + 1), "IndexError", "the index is out of bounds");
  const Expr at = wrapped(settled(to_index(c["obj"])), n);
  const Array values = move_axis(at_least(to_array(c["values"], a.type()), a.rank()), 0, axis);
  const Array middle = broadcast_to(values, with(a.shape(), axis, values.extent(axis)));
  return concatenate({slice_along(a, axis, 0, at), middle, slice_along(a, axis, at, n - at)}, axis);
}

Value with_deleted(const Call& c) {
  const auto [a, axis] = strictly_along(c);
  const Expr& n = a.stored("tmp").extent(axis);
  if (as_number(c["obj"])) {
    check(within(to_index(c["obj"]), -n, n), "IndexError", "the index is out of bounds");
    const Expr at = wrapped(settled(to_index(c["obj"])), n);
    return concatenate({slice_along(a, axis, 0, at), slice_along(a, axis, at + 1, n - at - 1)},
                       axis);
  }
  const Array kept = filled({n}, ir::boolean(true)).stored("kept");
  write_index(kept, c["obj"], false);
  const Array left = move_axis(to_array(read_index(move_axis(a, axis, 0), kept)), 0, axis);
  return axis == 0 ? left : left.copy();
}

}  // namespace

Array concatenate(const Arrays& arrays, int axis) {
  const Array& first = arrays[0];
  Type type = first.type();
  Expr length = 0;
  if (std::ranges::any_of(arrays, [&](const Array& a) { return a.rank() != first.rank(); }))
    fail("ValueError", "all the input arrays must have same number of dimensions");
  for (const Array& a : arrays) {
    for (const int d : other_axes({axis}, a.rank())) {
      insist(eq(a.extent(d), first.extent(d)), "ValueError",
             "all the input array dimensions except for the concatenation axis must match exactly");
    }
    type = promote(type, a.type());
    length = length + a.extent(axis);
  }
  const Array result =
      Array::allocate(type, with(first.shape(), axis, length), common_order(arrays, first.rank()));
  Expr start = 0;
  for (const Array& a : arrays) {
    const Element read = a.cast(type).reader();
    code().map(a.shape(),
               [&](const Index& i) { result.put(with(i, axis, i[axis] + start), read(i)); });
    start = start + a.extent(axis);
  }
  return result;
}

Builtins joining_builtins() {
  using C = const Call&;
  const auto joiner = [](const Preparation& prepare) {
    return [prepare](C c) {
      return c.has("dtype") ? as_asked(join(c[0], prepare), c) : join(c[0], prepare);
    };
  };
  return {
      {"numpy.concatenate", "arrays, axis=0, out=None, *, dtype=None",
       [](C c) { return as_asked(concatenated(c[0], c[1]), c); }},
      {"numpy.append", "arr, values, axis=None",
       [](C c) { return concatenated(Tuple{{c[0], c[1]}}, c[2]); }},
      {"numpy.stack", "arrays, axis=0, out=None, *, dtype=None",
       [](C c) { return as_asked(stacked(c), c); }},
      {"numpy.vstack", "tup, *, dtype=None",
       joiner([](const Array& a) { return std::pair(at_least(a, 2), 0); })},
      {"numpy.hstack", "tup, *, dtype=None",
       joiner([](const Array& a) { return std::pair(at_least(a, 1), a.rank() > 1 ? 1 : 0); })},
      {"numpy.dstack", "tup",
       joiner([](const Array& a) { return std::pair(to_array(np("atleast_3d", {a})), 2); })},
      {"numpy.column_stack", "tup", joiner([](const Array& a) {
         return std::pair(a.rank() < 2 ? expand_dims(at_least(a, 1), 1) : a, 1);
       })},
      {"numpy.block", "arrays", from_blocks},
      {"numpy.insert", "arr, obj, values, axis=None", with_inserted},
      {"numpy.delete", "arr, obj, axis=None", with_deleted},
      {"numpy.split", "ary, indices_or_sections, axis=0",
       [](C c) { return split(c[0], c[1], c[2], true); }},
      {"numpy.array_split", "ary, indices_or_sections, axis=0",
       [](C c) { return split(c[0], c[1], c[2], false); }},
      {"numpy.vsplit", "ary, indices_or_sections", [](C c) { return split(c[0], c[1], 0, true); }},
      {"numpy.hsplit", "ary, indices_or_sections",
       [](C c) { return split(c[0], c[1], to_array(c[0]).rank() > 1 ? 1 : 0, true); }},
  };
}

}  // namespace treadle::python
