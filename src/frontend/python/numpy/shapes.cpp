#include "frontend/python/numpy/shapes.h"

#include <algorithm>

#include "frontend/python/core/program.h"
#include "frontend/python/flow/join.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/flat.h"

namespace treadle::python {
namespace {

/// The one argument of `a.f(x)`, or the tuple of those of `a.f(x, y)`.
Value one_or_all(const Value& arguments) {
  const Values items = items_of(arguments);
  return items.size() == 1 ? items[0] : arguments;
}

/// The array with its axes in the order in which that letter reads them.
Array in_order(const Array& a, char letter) {
  return letter == 'C' ? a : transpose(a, letter == 'F' ? reversed_axes(a.rank()) : a.order());
}

/// As in_order() for a call's array, whose order is C's unless it gives one.
Array in_asked_order(const Call& c) {
  const Array a = to_array(c[0]);
  return c.has("order") ? in_order(a, order_letter(c["order"], &a)) : a;
}

Value reshaped(const Value& array, const Value& given, const Value& order) {
  const Array a = to_array(array);
  const Exprs shape = resolved_shape(a, given);
  const char letter = order.is_none() ? 'C' : order_letter(order, &a);
  if (letter == 'K') fail("ValueError", "order 'K' is not permitted for reshaping");
  if (letter == 'C') return reshape(a, shape);
  return in_order(reshape(in_order(a, letter), {shape.rbegin(), shape.rend()}), letter);
}

/// Unlike reshape, ravel copies whatever has gaps.
Value raveled(const Call& c) {
  const Array a = in_asked_order(c);
  const auto viewed = [&] { return reshape(a, {a.size()}); };
  const auto copied = [&] { return reshape(a.copy(), {a.size()}); };
  if (!a.is_stored()) return viewed();
  if (const auto known = decide(is_contiguous(a))) return *known ? viewed() : copied();
  return branch(is_contiguous(a), viewed, copied);
}

Value transposed(const Value& array, const Value& given) {
  const Array a = to_array(array);
  const Axes axes = given.is_none() ? reversed_axes(a.rank()) : to_axes(given, a.rank());
  if (std::ssize(axes) != a.rank()) fail("ValueError", "axes don't match array");
  return array.is<Number>() ? from_array(a) : transpose(a, axes);
}

Value swap_axes(const Value& array, const Value& first, const Value& second) {
  const Array a = to_array(array);
  Axes axes = first_axes(a.rank());
  std::swap(axes[to_axis(first, a.rank())], axes[to_axis(second, a.rank())]);
  return transpose(a, axes);
}

Value move_axes(const Call& c) {
  const Array a = to_array(c[0]);
  const Axes from = to_axes(c[1], a.rank());
  const Axes to = to_axes(c[2], a.rank());
  if (from.size() != to.size()) {
    fail("ValueError",
         "`source` and `destination` arguments must have the same number of elements");
  }
  Axes axes(a.rank());
  for (size_t k = 0; k < to.size(); ++k) axes[to[k]] = from[k];
  const Axes rest = other_axes(from, a.rank());
  const Axes places = other_axes(to, a.rank());
  for (size_t k = 0; k < rest.size(); ++k) axes[places[k]] = rest[k];
  return transpose(a, axes);
}

Value with_new_axes(const Call& c) {
  Array a = to_array(c[0]);
  Axes axes = to_axes(c[1], a.rank() + static_cast<int>(to_integers(c[1]).size()));
  std::ranges::sort(axes);
  for (const int axis : axes) a = expand_dims(a, axis);
  return a;
}

Value squeezed(const Call& c) {
  const Array a = to_array(c[0]);
  Axes dropped = to_axes(c["axis"], a.rank());
  if (!c.has("axis")) {
    std::erase_if(dropped, [&](int d) {
      const Expr is_one = eq(a.extent(d), 1);
      return proves(negation(is_one)) || constant_of(is_one, "a squeeze of an extent") == 0;
    });
  }
  for (const int d : dropped) {
    check(eq(a.extent(d), 1), "ValueError",
          "cannot select an axis to squeeze out which has size not equal to one");
  }
  const Axes kept = other_axes(dropped, a.rank());
  return a.view(picked(a.shape(), kept), [&](const Index& i) {
    Index at(a.rank(), 0);
    for (size_t k = 0; k < kept.size(); ++k) at[kept[k]] = i[k];
    return at;
  });
}

Value flipped(const Value& array, const Value& axes) {
  Array a = to_array(array);
  for (const int axis : to_axes(axes, a.rank())) a = flip(a, axis);
  return from_array(a);
}

Value rotated(const Call& c) {
  const Array a = to_array(c[0]);
  const Values axes = c.has("axes") ? exactly(c["axes"], 2) : Values{0, 1};
  switch (constant_of(mod(to_index(c["k"]), 4), "a number of turns")) {
    case 0: return a.view(a.shape(), std::identity());
    case 1: return swap_axes(flipped(a, axes[1]), axes[0], axes[1]);
    case 2: return flipped(a, Tuple{axes});
    default: return flipped(swap_axes(a, axes[0], axes[1]), axes[1]);
  }
}

Value windows(const Call& c) {
  const Array a = to_array(c[0]).stored();
  const Exprs window = to_shape(c["window_shape"]);
  const Axes axes = to_axes(c["axis"], a.rank());
  if (axes.size() != window.size())
    fail("ValueError", "window_shape needs one entry for each axis");
  Exprs shape = a.shape();
  for (size_t k = 0; k < axes.size(); ++k) {
    check(le(window[k], shape[axes[k]]), "ValueError",
          "window shape cannot be larger than input array shape");
    shape[axes[k]] = shape[axes[k]] - window[k] + 1;
  }
  const auto map = [&](const Index& i) {
    Index at = part(i, 0, shape.size());
    for (size_t k = 0; k < axes.size(); ++k) at[axes[k]] = at[axes[k]] + i[shape.size() + k];
    return at;
  };
  return a.view(joined(shape, window), map).read_only();
}

Value broadcast_all(const Call& c) {
  Arrays arrays;
  std::vector<Exprs> shapes;
  for (const Value& item : items_of(c[0]))
    shapes.push_back(arrays.emplace_back(to_array(item)).shape());
  const Exprs shape = broadcast_shape(shapes);
  Tuple result;
  for (const Array& a : arrays) result.items.emplace_back(stretched(a, shape));
  return result;
}

Value diagonal_of(const Call& c) {
  const Array a = to_array(c[0]);
  if (a.rank() < 2) fail("ValueError", "diag requires an array of at least two dimensions");
  const Array result = diagonal(a, settled(to_index(c["offset"])), to_axis(c["axis1"], a.rank()),
                                to_axis(c["axis2"], a.rank()));
  return result.read_only();
}

}  // namespace

Array transpose(const Array& a, const Axes& axes) {
  return a.view(picked(a.shape(), axes), [&](const Index& i) { return picked(i, inverse(axes)); });
}

Array move_axis(const Array& a, int from, int to) {
  if (from == to) return a;
  Axes axes = other_axes({from}, a.rank());
  axes.insert(axes.begin() + to, from);
  return transpose(a, axes);
}

Array expand_dims(const Array& a, int axis) {
  return a.view(inserted(a.shape(), axis, 1), [&](const Index& i) { return without(i, axis); });
}

Array at_least(const Array& a, int rank) {
  return a.rank() < rank ? at_least(expand_dims(a, 0), rank) : a;
}

Array broadcast_to(const Array& a, const Exprs& shape) {
  if (a.rank() > std::ssize(shape))
    fail("ValueError", "input operand has more dimensions than allowed");
  const size_t lead = shape.size() - a.rank();
  const auto map = [&](const Index& i) {
    Index at = part(i, lead);
    for (int d = 0; d < a.rank(); ++d) {
      if (a.extent(d) != shape[lead + d])
        at[d] = at[d] * simplified(cast(Type::Int64, ne(a.extent(d), 1)));
    }
    return at;
  };
  return fitted(a.stored(), shape).view(shape, map).read_only();
}

Array stretched(const Array& a, const Exprs& shape) {
  if (a.shape() == shape) return a;
  const auto is_same = [](const Expr& x, const Expr& y) { return proves(eq(x, y)); };
  return std::ranges::equal(a.shape(), shape, is_same) ? a.view(shape, std::identity())
                                                       : broadcast_to(a, shape);
}

Exprs batch_shape(const Array& matrices) { return part(matrices.shape(), 0, matrices.rank() - 2); }

Array in_batch(const Array& matrices, const Exprs& batch) {
  return stretched(matrices, joined(batch, part(matrices.shape(), matrices.rank() - 2)));
}

Array flip(const Array& a, int axis) {
  return a.view(a.shape(),
                [&](const Index& i) { return with(i, axis, a.extent(axis) - 1 - i[axis]); });
}

Array diagonal(const Array& a, const Expr& offset, int first, int second) {
  if (first == second) fail("ValueError", "axis1 and axis2 cannot be the same");
  const Expr row = simplified(max(-offset, 0));
  const Expr column = simplified(max(offset, 0));
  const Expr length = at_least_zero(min(a.extent(first) - row, a.extent(second) - column));
  const Axes rest = other_axes({first, second}, a.rank());
  return a.view(joined(picked(a.shape(), rest), {length}), [&](const Index& i) {
    Index at(a.rank());
    for (size_t k = 0; k < rest.size(); ++k) at[rest[k]] = i[k];
    return with(with(at, first, i.back() + row), second, i.back() + column);
  });
}

Axes other_axes(const Axes& axes, int rank) {
  Axes rest = first_axes(rank);
  std::erase_if(rest, [&](int d) { return std::ranges::find(axes, d) != axes.end(); });
  return rest;
}

std::pair<Array, int> along(const Value& array, const Value& axis) {
  const Array a = to_array(array);
  if (axis.is_none() || a.rank() == 0) return {flatten(a), 0};
  return {a, to_axis(axis, a.rank())};
}

Builtins shape_builtins() {
  using C = const Call&;
  constexpr int method = Builtin::Method;
  constexpr int attribute = Builtin::Attribute;
  return {
      {"numpy.reshape", "a, shape, order='C'", [](C c) { return reshaped(c[0], c[1], c[2]); }},
      {"ndarray.reshape", "self, *shape, order='C'",
       [](C c) { return reshaped(c[0], one_or_all(c[1]), c[2]); }},
      {"numpy.ravel", "a, order='C'", raveled, method},
      {"ndarray.flatten", "self, order='C'", [](C c) { return flatten(in_asked_order(c).copy()); }},
      {"ndarray.flat", "self", [](C c) { return flat(to_array(c[0])); }, attribute},
      {"numpy.transpose", "a, axes=None", [](C c) { return transposed(c[0], c[1]); }},
      {"ndarray.transpose", "self, *axes",
       [](C c) { return transposed(c[0], items_of(c[1]).empty() ? Value() : one_or_all(c[1])); }},
      {"ndarray.T", "self", [](C c) { return transposed(c[0], {}); }, attribute},
      {"ndarray.mT", "self", [](C c) { return swap_axes(c[0], -1, -2); }, attribute},
      {"numpy.matrix_transpose", "x", [](C c) { return swap_axes(c[0], -1, -2); }},
      {"numpy.swapaxes", "a, axis1, axis2", [](C c) { return swap_axes(c[0], c[1], c[2]); },
       method},
      {"numpy.moveaxis", "a, source, destination", move_axes},
      {"numpy.expand_dims", "a, axis", with_new_axes},
      {"numpy.squeeze", "a, axis=None", squeezed, method},
      {"numpy.atleast_1d", "a", [](C c) { return at_least(to_array(c[0]), 1); }},
      {"numpy.atleast_2d", "a", [](C c) { return at_least(to_array(c[0]), 2); }},
      {"numpy.atleast_3d", "a",
       [](C c) {
         const Array a = at_least(to_array(c[0]), 2);
         return a.rank() == 2 ? expand_dims(a, 2) : a;
       }},
      {"numpy.broadcast_to", "array, shape",
       [](C c) { return broadcast_to(to_array(c[0]), to_shape(c[1])); }},
      {"numpy.broadcast_arrays", "*args", broadcast_all},
      {"numpy.flip", "m, axis=None", [](C c) { return flipped(c[0], c[1]); }},
      {"numpy.flipud", "m", [](C c) { return flipped(c[0], 0); }},
      {"numpy.fliplr", "m", [](C c) { return flipped(c[0], 1); }},
      {"numpy.rot90", "m, k=1, axes=None", rotated},
      {"numpy.diagonal", "a, offset=0, axis1=0, axis2=1", diagonal_of, method},
      {"numpy.lib.stride_tricks.sliding_window_view", "x, window_shape, axis=None", windows},
  };
}

}  // namespace treadle::python
