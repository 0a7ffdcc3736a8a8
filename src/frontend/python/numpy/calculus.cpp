// Differences, integrals, interpolation and convolution.

#include <algorithm>

#include "frontend/python/core/program.h"
#include "frontend/python/flow/join.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/operators.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/indexing.h"
#include "frontend/python/numpy/reductions.h"
#include "frontend/python/numpy/shapes.h"
#include "frontend/python/numpy/ufuncs.h"

namespace treadle::python {
namespace {

/// Without its first `front` and its last `back` elements along an axis.
Array trimmed(const Array& a, int axis, int front, int back) {
  return slice_along(a.stored("tmp"), axis, front, at_least_zero(a.extent(axis) - front - back));
}

Value differences(const Call& c) {
  Array a = to_array(c[0]);
  const int64_t order = constant_of(to_index(c["n"]), "an order");
  if (order == 0) return a;
  if (order < 0) fail("ValueError", "order must be non-negative");
  if (a.rank() == 0) fail("ValueError", "diff requires input that is at least one dimensional");
  const int axis = to_axis(c["axis"], a.rank());
  Arrays pieces{a};
  for (const char* end : {"prepend", "append"}) {
    if (!c.has(end)) continue;
    const Array extra = to_array(c[end]);
    pieces.insert(*end == 'p' ? pieces.begin() : pieces.end(),
                  extra.rank() == 0 ? broadcast_to(extra, with(a.shape(), axis, 1)) : extra);
  }
  if (pieces.size() > 1) a = concatenate(pieces, axis);
  for (int64_t k = 0; k < order; ++k) {
    const At step(code().location());
    a = to_array(np(a.type() == Type::Bool ? "not_equal" : "subtract",
                    {trimmed(a, axis, 1, 0), trimmed(a, axis, 0, 1)}));
  }
  return a;
}

Value unwrap(const Call& c) {
  const Value& period = c["period"];
  const Array given = to_array(c["p"]);
  const Array p = given.cast(promote({given, period})).copy(given.order());
  if (is_unsigned(p.type())) fail("TypeError", "cannot unwrap to an unsigned type");
  const int axis = to_axis(c["axis"], p.rank());
  const Value half = operate(is_integer(p.type()) ? "FloorDiv" : "Div", {period, 2});
  const Value jump = to_array(np("diff", {p, 1, axis})).stored("jump");
  const Value turned = np("remainder", {jump + half, period});
  // A jump of exactly half a period keeps its sign.
  const Value rises =
      np("equal", {turned, 0}) * np("greater", {jump, 0}) * np("equal", {2 * half, period});
  const Value shortest = np("where", {rises, half, turned - half});
  const Value small =
      np("less", {np("absolute", {jump}), c.has("discont") ? c["discont"] : period / 2});
  const Value correction = np("where", {small, 0, shortest - jump});
  in_place("Add", trimmed(p, axis, 1, 0), np("cumsum", {correction, axis}));
  return p;
}

/// Along the last axis. `spacing` is a number, or the differences of the coordinates.
void write_gradient(const Array& out, const Array& f, const Value& spacing, bool second_order) {
  const int axis = f.rank() - 1;
  const auto f_at = [&](int k) { return at_along(f, axis, k < 0 ? f.extent(axis) + k : k); };
  const auto write = [&](const Array& target, const Value& value) {
    const Element read = to_array(value).cast(out.type()).reader();
    code().map(target.shape(), [&](const Index& i) { target.put(i, read(i)); });
  };
  const Array* gaps = spacing.as<Array>();
  const auto gap = [&](int k) { return gaps ? read_index(*gaps, k) : spacing; };
  const auto inner = [&](int front) { return trimmed(f, axis, front, 2 - front); };
  if (gaps == nullptr) {
    write(trimmed(out, axis, 1, 1), (inner(2) - inner(0)) / (2.0 * spacing));
  } else {
    const Value a = trimmed(*gaps, 0, 0, 1);
    const Value b = trimmed(*gaps, 0, 1, 0);
    write(trimmed(out, axis, 1, 1), (0 - b) / (a * (a + b)) * inner(0) +
                                        (b - a) / (a * b) * inner(1) +
                                        a / (b * (a + b)) * inner(2));
  }
  // The far edge mirrors the near one.
  for (const int sign : {1, -1}) {
    const auto nth = [&](int k) { return sign > 0 ? k : -1 - k; };
    const Value a = gap(nth(0));
    const Value b = second_order ? gap(nth(1)) : a;
    const Value slope = !second_order ? (f_at(nth(1)) - f_at(nth(0))) / a
                                      : (0 - (2.0 * a + b)) / (a * (a + b)) * f_at(nth(0)) +
                                            (a + b) / (a * b) * f_at(nth(1)) -
                                            a / (b * (a + b)) * f_at(nth(2));
    write(at_along(out, axis, sign > 0 ? 0 : f.extent(axis) - 1), sign > 0 ? slope : 0 - slope);
  }
}

Value gradient(const Call& c) {
  const Array f = to_array(c[0], inexact(to_array(c[0]).type())).stored("tmp");
  const Axes axes = to_axes(c["axis"], f.rank());
  const Values spacings = items_of(c["varargs"]);
  const int64_t order = constant_of(to_index(c["edge_order"]), "an order");
  if (order > 2) fail("ValueError", "'edge_order' greater than 2 not supported");
  if (spacings.size() > 1 && spacings.size() != axes.size())
    fail("TypeError", "invalid number of arguments");
  Values results;
  for (const int axis : axes) {
    check(lt(order, f.extent(axis)), "ValueError",
          "Shape of array too small to calculate a numerical gradient, at least (edge_order + 1) "
          "elements are required.");
    Value spacing = spacings.empty() ? 1.0 : spacings[results.size() % spacings.size()];
    if (const Array given = to_array(spacing); given.rank() != 0) {
      check(given.rank() == 1 ? eq(given.extent(0), f.extent(axis)) : ir::boolean(false),
            "ValueError",
            "when 1d, distances must match the length of the corresponding dimension");
      spacing = to_array(np("diff",
                            {slice_along(given.cast(inexact(given.type())), 0, 0, f.extent(axis))}))
                    .stored("gaps");
    } else if (!spacing.is<Number>()) {
      spacing = to_number(spacing);
    }
    const Array out = Array::allocate(f.type(), f.shape());
    write_gradient(move_axis(out, axis, f.rank() - 1), move_axis(f, axis, f.rank() - 1), spacing,
                   order == 2);
    results.emplace_back(out);
  }
  return results.size() == 1 ? results[0] : Tuple{results};
}

Value trapezoid(const Call& c) {
  const Array y = to_array(c[0]);
  const int axis = to_axis(c["axis"], y.rank());
  Value widths = c["dx"];
  if (c.has("x")) {
    const Array x = to_array(c["x"]);
    widths = x.rank() == 1
                 ? move_axis(at_least(to_array(np("diff", {x})), y.rank()), y.rank() - 1, axis)
                 : np("diff", {x, 1, axis});
  }
  return np("sum", {widths * (trimmed(y, axis, 1, 0) + trimmed(y, axis, 0, 1)) / 2.0, axis});
}

Value interpolate_periodically(const Call& c) {
  const Value period = operate("Abs", {c["period"]});
  check(truth(period), "ValueError", "period must be a non-zero value");
  const auto turned = [&](const Value& x) {
    return np("remainder", {to_array(x, Type::Float64), period});
  };
  const Value order = np("argsort", {turned(c["xp"])});
  const auto extended = [&](const Value& samples, const Value& shift) {
    const Array sorted = to_array(read_index(to_array(samples), order)).stored("samples");
    return np("hstack",
              {Tuple{{read_index(sorted, -1) - shift, sorted, read_index(sorted, 0) + shift}}});
  };
  return np("interp", {turned(c["x"]), extended(turned(c["xp"]), period), extended(c["fp"], 0)});
}

Value interpolate(const Call& c) {
  if (c.has("period")) return interpolate_periodically(c);
  if (is_complex(to_array(c["x"]).type()) || is_complex(to_array(c["xp"]).type()))
    fail("TypeError", "Cannot cast array data to dtype('float64') according to the rule 'safe'");
  const Type type = promote(to_array(c["fp"]).type(), Type::Float64);
  const Array x = to_array(c["x"], Type::Float64).stored("tmp");
  const Array xp = to_array(c["xp"], Type::Float64).stored("xp");
  const Array fp = to_array(c["fp"], type).stored("fp");
  if (xp.rank() != 1 || fp.rank() != 1) fail("ValueError", "object too deep for desired array");
  const Expr& n = xp.extent(0);
  check(eq(n, fp.extent(0)), "ValueError", "fp and xp are not of the same length.");
  check(lt(0, n), "ValueError", "array of sample points is empty");
  const Expr left = to_element(c.has("left") ? c["left"] : read_index(fp, 0), type);
  const Expr right = to_element(c.has("right") ? c["right"] : read_index(fp, -1), type);
  const auto value = [=](const Exprs& given) {
    const Expr& at = given[0];
    const Index below{max(given[1] - 1, 0)};
    const Index above{min(given[1], n - 1)};
    const Expr slope =
        divided(fp.at(above) - fp.at(below), cast(type, xp.at(above) - xp.at(below)));
    const auto from = [&](const Index& k) { return slope * cast(type, at - xp.at(k)) + fp.at(k); };
    // Next to an infinite sample, one of the two forms may still give a number.
    const Expr other = select(both(is_nan(from(above)), eq(fp.at(below), fp.at(above))),
                              fp.at(below), from(above));
    const Expr between =
        select(eq(at, xp.at(below)), fp.at(below), select(is_nan(from(below)), other, from(below)));
    return select(
        lt(at, xp.at({0})), left,
        select(lt(xp.at({n - 1}), at), right, select(is_nan(at), cast(type, at), between)));
  };
  return from_array(
      elementwise(type, {x, to_array(np("searchsorted", {xp, x, text_value("right")}))}, value));
}

/// `rounds_up` says where the middle is, when "same" cannot trim both ends alike.
Value convolve(const Array& first, const Array& second, const Value& given_mode,
               const Expr& rounds_up) {
  if (first.rank() > 1 || second.rank() > 1)
    fail("ValueError", "object too deep for desired array");
  const Type type = promote(first.type(), second.type());
  const Array a = at_least(first, 1).cast(type).stored("tmp");
  const Array v = at_least(second, 1).cast(type).stored("tmp");
  const Expr& n = a.extent(0);
  const Expr& m = v.extent(0);
  check(both(lt(0, n), lt(0, m)), "ValueError", "the arrays cannot be empty");
  const Expr shorter = expect(le(m, n)) ? m : simplified(min(n, m));
  const std::string mode = to_text(given_mode);
  if (mode != "full" && mode != "same" && mode != "valid")
    fail("ValueError", "mode must be one of 'valid', 'same', or 'full'");
  const Expr skipped = mode == "full"    ? 0
                       : mode == "valid" ? shorter - 1
                                         : floor_div(shorter - 1 + cast(Type::Int64, rounds_up), 2);
  const Expr length = n + m - 1 -
                      (mode == "full"    ? 0
                       : mode == "valid" ? 2 * shorter - 2
                                         : shorter - 1);
  const bool swaps = proves(lt(n, m));
  const Array& signal = swaps ? v : a;
  const Array& kernel = swaps ? a : v;
  const bool is_inside = mode == "valid" && shorter == kernel.extent(0);
  return reduce_over(Op::Add, type, {length}, kernel.shape(), [&](const Index& i, const Index& k) {
    const Expr at = i[0] + skipped - k[0];
    return if_else(is_inside ? ir::boolean(true) : within(at, 0, signal.extent(0)),
                   times(signal.at({at}), kernel.at(k)), constant(type, 0));
  });
}

Value correlate(const Call& c) {
  const Array a = at_least(to_array(c[0]), 1);
  const Array v = at_least(to_array(c[1]), 1);
  return convolve(a, flip(v.map(v.type(), conjugate), 0), c["mode"], lt(a.extent(0), v.extent(0)));
}

Value polynomial_value(const Call& c) {
  const Array p = to_array(c[0]).stored("coefficients");
  if (p.rank() != 1) unsupported("np.polyval of coefficients that are not one-dimensional");
  const Type type = promote({p, c[1].is<Number>() ? c[1] : to_array(c[1])});
  const Array x = to_array(c[1], type);
  const Element read = x.reader();
  const Array result = Array::allocate(type, x.shape());
  code().map(x.shape(), [&](const Index& i) {
    const Expr at = code().let("x", read(i));
    const ir::Buffer y = code().cell("y", constant(type, 0));
    code().loop("k", 0, p.extent(0), [&](const Expr& k) {
      code().store(y, {}, plus(times(load(y), at), cast(type, p.at({k}))));
    });
    result.put(i, load(y));
  });
  return from_array(result);
}

}  // namespace

Builtins calculus_builtins() {
  return {
      {"numpy.diff", "a, n=1, axis=-1, prepend=None, append=None", differences},
      {"numpy.unwrap", "p, discont=None, axis=-1, *, period=6.283185307179586", unwrap},
      {"numpy.gradient", "f, *varargs, axis=None, edge_order=1", gradient},
      {"numpy.trapezoid", "y, x=None, dx=1.0, axis=-1", trapezoid},
      {"numpy.interp", "x, xp, fp, left=None, right=None, period=None", interpolate},
      {"numpy.convolve", "a, v, mode='full'",
       [](const Call& c) {
         return convolve(to_array(c[0]), to_array(c[1]), c["mode"], ir::boolean(false));
       }},
      {"numpy.correlate", "a, v, mode='valid'", correlate},
      {"numpy.polyval", "p, x", polynomial_value},
  };
}

}  // namespace treadle::python
