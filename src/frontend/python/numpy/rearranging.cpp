// Functions that copy elements to other places.

#include <algorithm>
#include <map>

#include "frontend/python/core/program.h"
#include "frontend/python/language/containers.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/operators.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/indexing.h"
#include "frontend/python/numpy/padding.h"
#include "frontend/python/numpy/reductions.h"
#include "frontend/python/numpy/shapes.h"
#include "frontend/python/numpy/ufuncs.h"

namespace treadle::python {
namespace {

Array roll(const Array& a, const Expr& shift, int axis) {
  const Expr& n = a.extent(axis);
  // A shift of less than a turn keeps the index piecewise affine.
  const bool is_short = shift.constant() != nullptr && expect(both(le(-n, shift), le(shift, n)));
  const Expr by =
      is_short ? (proves(lt(shift, 0)) ? shift + n : shift) : let("shift", mod(shift, n));
  const auto source = [=](const Index& i) {
    return by.integer() == 0
               ? i
               : with(i, axis, select(lt(i[axis], by), i[axis] - by + n, i[axis] - by));
  };
  return Array::lazy(
      a.type(), a.shape(), [read = a.reader(), source](const Index& i) { return read(source(i)); },
      a.order());
}

Value rolled(const Call& c) {
  Array a = to_array(c[0]);
  const Exprs shifts = to_integers(c["shift"]);
  const Exprs axes = c.has("axis") ? to_integers(c["axis"]) : Exprs{0};
  const Exprs shape = a.shape();
  if (!c.has("axis")) a = flatten(a);
  const size_t count = constant_of(broadcast_shape({{shifts.size()}, {axes.size()}})[0], "a count");
  std::map<int, Expr> totals;
  for (size_t k = 0; k < count; ++k) {
    Expr& total = totals[to_axis(axes[k % axes.size()], a.rank())];
    const Expr& shift = shifts[k % shifts.size()];
    total = total ? to_index(operate("Add", {total, shift})) : shift;
  }
  for (const auto& [axis, total] : totals) a = roll(a, total, axis);
  return c.has("axis") ? a : reshape(a, shape);
}

Value repeated_elements(const Call& c) {
  const auto source = along(c[0], c["axis"]);
  const Array a = source.first.stored("tmp");
  const int axis = source.second;
  if (as_number(c["repeats"])) {
    const Expr times = to_shape(c["repeats"])[0];
    return a.gather(with(a.shape(), axis, a.extent(axis) * times), [=](const Index& i) {
      return with(i, axis, a.extent(axis).integer() == 1 ? 0 : floor_div(i[axis], times));
    });
  }
  const Array counts = broadcast_to(to_array(c["repeats"], Type::Int64), {a.extent(axis)});
  check_all(counts.map(Type::Bool, [](const Expr& k) { return le(0, k); }), "ValueError",
            "repeats may not contain negative values.");
  const Expr total = only_element(reduce(Op::Add, counts, {0})).expr;
  assume_extent(total);
  const Array owners = to_array(
      np("searchsorted", {np("cumsum", {counts}), np("arange", {total}), text_value("right")}));
  return a.gather(with(a.shape(), axis, total), [=, owner = owners.reader()](const Index& i) {
    return with(i, axis, owner({i[axis]}));
  });
}

Value tiled(const Call& c) {
  Exprs times = to_shape(c[1]);
  const Array a = at_least(to_array(c[0]).stored("tmp"), static_cast<int>(times.size()));
  times.insert(times.begin(), a.rank() - times.size(), 1);
  Exprs shape = a.shape();
  for (int d = 0; d < a.rank(); ++d) shape[d] = shape[d] * times[d];
  return a.gather(shape, [=](Index i) {
    for (int d = 0; d < a.rank(); ++d)
      i[d] = times[d].integer() == 1 ? i[d] : mod(i[d], a.extent(d));
    return i;
  });
}

/// The subscript that has `index` at that axis.
Value at_axis(int axis, const Value& index) {
  Values items(axis, Slice{});
  items.push_back(index);
  return Tuple{items};
}

/// As np.take, at indices that are in range if any element is read.
Array taken_unchecked(const Array& a, int axis, const Array& indices) {
  const Exprs shape =
      joined(joined(part(a.shape(), 0, axis), indices.shape()), part(a.shape(), axis + 1));
  check(either(lt(0, a.extent(axis)), eq(product(shape), 0)), "IndexError",
        "cannot do a non-empty take from an empty axes.");
  const auto source = [axis, end = axis + indices.rank(),
                       read = indices.stored("indices").reader()](const Index& i) {
    return joined(joined(part(i, 0, axis), {read(part(i, axis, end))}), part(i, end));
  };
  return a.stored("tmp").gather(shape, source);
}

Value taken(const Call& c) {
  const auto [a, axis] = along(c[0], c["axis"]);
  const std::string mode = to_text(c["mode"]);
  if (mode != "raise" && mode != "wrap" && mode != "clip")
    fail("ValueError", {"clipmode must be one of 'clip', 'raise', or 'wrap' (got '{}')", {mode}});
  if (c[1].is<Array>() && is_inexact(c[1].as<Array>()->type()))
    fail("TypeError", "Cannot cast array data to dtype('int64') according to the rule 'same_kind'");
  Value indices = to_array(c[1], Type::Int64);
  if (mode == "wrap") indices = np("remainder", {indices, a.extent(axis)});
  if (mode == "clip") indices = np("clip", {indices, 0, a.extent(axis) - 1});
  // NumPy checks the indices once for each position along the axes before.
  const auto is_zero = [](const Expr& extent) { return expect(eq(extent, 0)); };
  const bool checks = mode == "raise" && std::ranges::none_of(part(a.shape(), 0, axis), is_zero);
  const Value result = checks ? read_index(a, at_axis(axis, indices))
                              : from_array(taken_unchecked(a, axis, to_array(indices)));
  return deliver(result.is<Array>() ? result.as<Array>()->copy() : result, c["out"], "take");
}

/// The subscript that takes these indices along one axis, and all along the others.
Value along_axis(const Array& a, const Value& given, int axis) {
  const Array indices = to_array(given);
  if (indices.rank() != a.rank())
    fail("ValueError", "`indices` and `arr` must have the same number of dimensions");
  Tuple subscript;
  for (int d = 0; d < a.rank(); ++d) {
    const Exprs shape = with(Exprs(a.rank(), 1), d, a.extent(d));
    subscript.items.emplace_back(
        d == axis ? indices
                  : Array::lazy(Type::Int64, shape, [d](const Index& i) { return i[d]; }));
  }
  return subscript;
}

Value triangle(const Call& c, bool upper) {
  Array a = to_array(c[0]);
  if (a.rank() == 1) a = broadcast_to(a, {a.extent(0), a.extent(0)});
  if (a.rank() == 0) fail("TypeError", "the input must have at least one dimension");
  const Expr k = settled(to_index(c["k"]));
  return Array::lazy(a.type(), a.shape(), [=, read = a.reader()](const Index& i) {
    const Expr edge = i[i.size() - 2] + k;
    return select(upper ? le(edge, i.back()) : le(i.back(), edge), read(i), constant(a.type(), 0));
  });
}

Value fill_diagonal(const Call& c) {
  const Array a = to_array(c[0]).stored();
  if (a.rank() < 2) fail("ValueError", "array must be at least 2-d");
  for (int d = 1; a.rank() > 2 && d < a.rank(); ++d) {
    check(eq(a.extent(d), a.extent(0)), "ValueError",
          "All dimensions of input must be of equal length");
  }
  const Array line = a.view({simplified(min(a.extent(0), a.extent(1)))},
                            [&](const Index& i) { return Index(a.rank(), i[0]); });
  const Array values = to_array(c[1], a.type());
  assign(line, values.rank() == 0 ? values : to_array(np("resize", {values, line.extent(0)})));
  return {};
}

Value resized(const Call& c) {
  const Array a = flatten(to_array(c[0])).stored("tmp");
  const Exprs shape = to_shape(c[1]);
  return Array::lazy(a.type(), shape, [=](const Index& i) {
    return if_else(lt(0, a.extent(0)), a.at({mod(ravel(i, shape), a.extent(0))}),
                   constant(a.type(), 0));
  });
}

Value shifted_spectrum(const Call& c, int direction) {
  Array a = to_array(c[0]);
  for (const Expr& given : to_integers(c.has("axes") ? c["axes"] : Range{0, a.rank(), 1})) {
    const int axis = to_axis(given, a.rank());
    a = roll(a, direction * floor_div(a.extent(axis), 2), axis);
  }
  return a;
}

}  // namespace

Builtins rearranging_builtins() {
  using C = const Call&;
  constexpr int method = Builtin::Method;
  return {
      {"numpy.roll", "a, shift, axis=None", rolled},
      {"numpy.fft.fftshift", "x, axes=None", [](C c) { return shifted_spectrum(c, 1); }},
      {"numpy.fft.ifftshift", "x, axes=None", [](C c) { return shifted_spectrum(c, -1); }},
      {"numpy.pad",
       "array, pad_width, mode='constant', *, stat_length=None, constant_values=0, end_values=0, "
       "reflect_type='even'",
       padded},
      {"numpy.repeat", "a, repeats, axis=None", repeated_elements, method},
      {"numpy.tile", "A, reps", tiled},
      {"numpy.resize", "a, new_shape", resized},
      {"numpy.take", "a, indices, axis=None, out=None, mode='raise'", taken, method},
      {"numpy.take_along_axis", "arr, indices, axis=-1",
       [](C c) {
         const auto [a, axis] = along(c[0], c["axis"]);
         return read_index(a, along_axis(a, c[1], axis));
       }},
      {"numpy.put_along_axis", "arr, indices, values, axis",
       [](C c) {
         const Array a = to_array(c[0]);
         write_index(a, along_axis(a, c[1], to_axis(c["axis"], a.rank())), c["values"]);
         return Value();
       }},
      {"numpy.tril", "m, k=0", [](C c) { return triangle(c, false); }},
      {"numpy.triu", "m, k=0", [](C c) { return triangle(c, true); }},
      {"numpy.fill_diagonal", "a, val", fill_diagonal},
  };
}

}  // namespace treadle::python
