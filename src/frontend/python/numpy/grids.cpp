// Arrays of coordinates.

#include "frontend/python/core/program.h"
#include "frontend/python/language/calls.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/operators.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/indexing.h"
#include "frontend/python/numpy/shapes.h"
#include "frontend/python/numpy/ufuncs.h"

namespace treadle::python {
namespace {

/// One axis of np.mgrid. An imaginary step is a number of points.
Array grid_line(const Value& item, bool alone) {
  const auto* slice = item.as<Slice>();
  if (slice == nullptr) unsupported("a grid of anything but slices");
  const Value start = slice->start.is_none() ? 0 : slice->start;
  const Value step = slice->step.is_none() ? 1 : slice->step;
  const auto line = [&](const Expr& count, const Value& spacing) {
    return to_array(np("arange", {count}) * spacing + start);
  };
  if (is_complex(to_number(step).type())) {
    const Expr count = whole_to_int(ir::apply(Op::Abs, {to_number(step).expr}));
    return line(count, (slice->stop - start) / Number{cast(Type::Float64, max(count - 1, 1))});
  }
  const Array plain = to_array(np("arange", {start, slice->stop, step}));
  return alone || is_integer(plain.type()) ? plain : line(plain.extent(0), step);
}

/// Each line along its own axis of the whole shape; with extents of 1 elsewhere if `sparse`.
Values spread(const Arrays& lines, const Axes& axes, bool sparse) {
  Exprs shape(lines.size());
  for (size_t k = 0; k < lines.size(); ++k) shape[axes[k]] = lines[k].extent(0);
  Values grids;
  for (size_t k = 0; k < lines.size(); ++k) {
    const int axis = axes[k];
    grids.emplace_back(
        lines[k].gather(sparse ? with(Exprs(shape.size(), 1), axis, shape[axis]) : shape,
                        [axis](const Index& i) { return Index{i[axis]}; }));
  }
  return grids;
}

/// The grids of all lines, one after another along a new first axis.
Value stacked_grids(const Arrays& lines, Type type) {
  Exprs shape{lines.size()};
  std::vector<Element> readers;
  for (const Array& line : lines) {
    shape.push_back(line.extent(0));
    readers.push_back(line.cast(type).reader());
  }
  return Array::lazy(type, shape, [readers, type](const Index& i) {
    Expr value = constant(type, 0);
    for (size_t k = 0; k < readers.size(); ++k) {
      value = k == 0 ? readers[0]({i[1]}) : select(eq(i[0], k), readers[k]({i[k + 1]}), value);
    }
    return value;
  });
}

Value grid(const Value& index, bool sparse) {
  if (!index.is<Tuple>()) return grid_line(index, true);
  Arrays lines;
  Type type = Type::Int64;
  for (const Value& item : items_of(index))
    type = promote(type, lines.emplace_back(grid_line(item, false)).type());
  if (!sparse) return stacked_grids(lines, type);
  for (Array& line : lines) line = line.cast(type);
  return Tuple{spread(lines, first_axes(static_cast<int>(lines.size())), true)};
}

Value meshgrid(const Call& c) {
  Arrays lines;
  for (const Value& item : items_of(c[0])) lines.push_back(flatten(to_array(item)).stored());
  Axes axes = first_axes(static_cast<int>(lines.size()));
  const std::string indexing = to_text(c["indexing"]);
  if (indexing != "xy" && indexing != "ij")
    fail("ValueError", "Valid values for `indexing` are 'xy' and 'ij'.");
  if (indexing == "xy" && axes.size() > 1) std::swap(axes[0], axes[1]);
  return Tuple{spread(lines, axes, to_flag(c["sparse"]))};
}

Value indices(const Call& c) {
  const Type type = to_type(c["dtype"], Type::Int64);
  Arrays lines;
  for (const Expr& extent : to_shape(c[0])) lines.push_back(to_array(np("arange", {extent}), type));
  if (!to_flag(c["sparse"])) return stacked_grids(lines, type);
  return Tuple{spread(lines, first_axes(static_cast<int>(lines.size())), true)};
}

Value from_function(const Call& c) {
  const Value grids = np("indices", {c["shape"], dtype_value(to_type(c["dtype"], Type::Float64))});
  return call(c[0], {exactly(grids, std::ssize(to_shape(c["shape"])))});
}

Value open_mesh(const Call& c) {
  Arrays lines;
  for (const Value& item : items_of(c[0])) {
    const Array line = to_array(item);
    if (line.rank() != 1) fail("ValueError", "Cross index must be 1 dimensional");
    lines.push_back(line.type() == Type::Bool ? true_indices(line)[0] : line);
  }
  return Tuple{spread(lines, first_axes(static_cast<int>(lines.size())), true)};
}

Value joined_pieces(const Value& index, bool as_columns) {
  Values pieces = index.is<Tuple>() ? items_of(index) : Values{index};
  for (Value& piece : pieces) {
    if (text_of(piece)) unsupported("a directive in np.r_ or np.c_");
    if (!piece.is<Slice>()) continue;
    const Slice& slice = *piece.as<Slice>();
    const bool counts = !slice.step.is_none() && is_complex(to_number(slice.step).type());
    piece = counts ? np("linspace", {slice.start, slice.stop,
                                     whole_to_int(to_number(operate("Abs", {slice.step})).expr)})
                   : grid_line(piece, true);
  }
  const Type type = promote(pieces);
  for (Value& piece : pieces) {
    const Array a = at_least(to_array(piece, type), 1);
    piece = as_columns && a.rank() == 1 ? expand_dims(a, 1) : a;
  }
  return np("concatenate", {Tuple{pieces}, as_columns ? -1 : 0});
}

Value triangle_indices(const Call& c, bool upper) {
  const Value k = upper ? c["k"] - 1 : c["k"];
  const Value below = np("tri", {c["n"], c["m"], k, dtype_value(Type::Bool)});
  return np("nonzero", {upper ? np("logical_not", {below}) : below});
}

Value unravel_index(const Call& c) {
  const Array flat = to_array(c[0], Type::Int64).stored();
  const Exprs shape = to_shape(c[1]);
  check_all(flat.map(Type::Bool, [&](const Expr& k) { return within(k, 0, product(shape)); }),
            "ValueError", {"index is out of bounds for array with size {}", {product(shape)}});
  Tuple result;
  for (size_t d = 0; d < shape.size(); ++d) {
    result.items.push_back(
        from_array(flat.map(Type::Int64, [=](const Expr& k) { return unravel(k, shape)[d]; })));
  }
  return result;
}

Value ravel_multi_index(const Call& c) {
  const Exprs shape = to_shape(c[1]);
  Arrays coordinates;
  for (const Value& item : exactly(c[0], std::ssize(shape))) {
    const Expr& extent = shape[coordinates.size()];
    const Array& k = coordinates.emplace_back(to_array(item, Type::Int64).stored());
    check_all(k.map(Type::Bool, [&](const Expr& x) { return within(x, 0, extent); }), "ValueError",
              "invalid entry in coordinates array");
  }
  return from_array(
      elementwise(Type::Int64, coordinates, [shape](const Exprs& i) { return ravel(i, shape); }));
}

}  // namespace

Builtins grid_builtins() {
  using C = const Call&;
  return {
      {"numpy.mgrid", "index", [](C c) { return grid(c[0], false); }},
      {"numpy.ogrid", "index", [](C c) { return grid(c[0], true); }},
      {"numpy.r_", "index", [](C c) { return joined_pieces(c[0], false); }},
      {"numpy.c_", "index", [](C c) { return joined_pieces(c[0], true); }},
      {"numpy.s_", "index", [](C c) { return c[0]; }},
      {"numpy.meshgrid", "*xi, sparse=False, indexing='xy'", meshgrid},
      {"numpy.indices", "dimensions, dtype=None, sparse=False", indices},
      {"numpy.fromfunction", "function, shape, *, dtype=None", from_function},
      {"numpy.ix_", "*args", open_mesh},
      {"numpy.tril_indices", "n, k=0, m=None", [](C c) { return triangle_indices(c, false); }},
      {"numpy.triu_indices", "n, k=0, m=None", [](C c) { return triangle_indices(c, true); }},
      {"numpy.diag_indices", "n",
       [](C c) { return Tuple{Values(2, to_array(np("arange", {c[0]})).stored())}; }},
      {"numpy.unravel_index", "indices, shape", unravel_index},
      {"numpy.ravel_multi_index", "multi_index, dims", ravel_multi_index},
  };
}

}  // namespace treadle::python
