// New arrays.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "frontend/python/core/program.h"
#include "frontend/python/flow/join.h"
#include "frontend/python/language/containers.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/operators.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/shapes.h"
#include "frontend/python/numpy/ufuncs.h"

namespace treadle::python {
namespace {

/// The order of axes that the letter asks for, of an array that is made from `like`.
Axes order_of(const Value& order, int rank, const Array* like = nullptr) {
  const char letter = order_letter(order, like);
  if (letter == 'F') return reversed_axes(rank);
  const bool keeps = letter == 'K' && like != nullptr && like->rank() == rank;
  return keeps ? like->order() : first_axes(rank);
}

/// Uninitialised if `value` is None.
Value new_array(const Exprs& shape, Type type, const Axes& order, const Value& value) {
  if (value.is_none()) return Array::allocate(type, shape, order);
  // Of Python's numbers, only an integer must fit the type.
  const Array fill =
      type_name(value) == "float" ? to_array(value).cast(type) : to_array(value, type);
  return Array::lazy(type, shape, broadcast_reader(fitted(fill, shape), shape), order);
}

Value of_shape(const Call& c, const Value& value, Type fallback = Type::Float64) {
  const Exprs shape = to_shape(c["shape"]);
  return new_array(shape, to_type(c["dtype"], fallback),
                   order_of(c["order"], static_cast<int>(shape.size())), value);
}

Value like_array(const Call& c, const Value& value) {
  const Array a = to_array(c[0]);
  const Exprs shape = c.has("shape") ? to_shape(c["shape"]) : a.shape();
  return new_array(shape, to_type(c["dtype"], a.type()),
                   order_of(c["order"], static_cast<int>(shape.size()), &a), value);
}

Array typed_array(const Call& c) {
  return to_array(c[0], c.has("dtype") ? std::optional(to_type(c["dtype"], {})) : std::nullopt);
}

Value copied(const Call& c) {
  const Array a = typed_array(c);
  return a.copy(order_of(c["order"], a.rank(), &a));
}

Value contiguous(const Call& c, bool reversed) {
  Array a = at_least(typed_array(c), 1);
  const Axes order = order_of(text_value(reversed ? "F" : "C"), a.rank());
  if (!a.is_stored()) return a.copy(order);
  const Expr is_so = is_contiguous(transpose(a, order));
  if (const auto known = decide(is_so)) return *known ? a : a.copy(order);
  return branch(is_so, [&] { return a; }, [&] { return a.copy(order); });
}

Value as_array(const Call& c) {
  // Without a copy, "A" asks for nothing.
  const bool is_any = text_of(c["order"]) == "A" || text_of(c["order"]) == "a";
  if (is_any || order_letter(c["order"]) == 'K') return typed_array(c);
  return contiguous(c, order_letter(c["order"]) == 'F');
}

Value make_array(const Call& c) {
  const bool is_new = fixed_items(c[0]) != nullptr && text_of(c["order"]) == "K";
  const bool copies = c.has("copy") && to_flag(c["copy"]) && !is_new;
  return at_least(to_array(copies ? copied(c) : as_array(c)),
                  static_cast<int>(constant_of(to_index(c["ndmin"]), "ndmin")));
}

Value as_array_or_copy(const Call& c) {
  if (!c.has("copy") || !to_flag(c["copy"])) return as_array(c);
  return np("array", {c[0], c["dtype"]},
            {{"order", c.has("order") ? c["order"] : text_value("K")}});
}

Value arange(const Call& c) {
  const Number start = to_number(c.has("stop") ? c[0] : 0);
  const Number stop = to_number(c.has("stop") ? c["stop"] : c[0]);
  const Number step = to_number(c.has("step") ? c["step"] : 1);
  const Type own = promote(promote(start.type(), stop.type()), promote(step.type(), Type::Int64));
  const Type type = to_type(c["dtype"], own);
  check(nonzero(step.expr), "ZeroDivisionError", "division by zero");
  if (is_integer(own)) {
    const Range range{settled(to_index(start)), settled(to_index(stop)), settled(to_index(step))};
    const auto element = [range, type](const Index& i) {
      return cast(type, range.start + i[0] * range.step);
    };
    return Array::lazy(type, {length_of(range)}, element);
  }
  const auto real = [](const Number& x) { return x.cast(Type::Float64); };
  if (is_complex(own)) unsupported("np.arange of complex numbers");
  // NumPy does this arithmetic on the scalars as they are given, so a narrow float rounds it.
  const bool is_narrow = std::ranges::any_of(std::array{start, stop, step}, [](const Number& x) {
    return is_float(x.type()) && x.type() != Type::Float64;
  });
  const auto computed = [&](const char* op, const Number& x, const Number& y) {
    return to_number(is_narrow ? operate(op, {x, y})
                               : operate(op, {Number{real(x)}, Number{real(y)}}));
  };
  const Expr steps =
      ir::apply(Op::Ceil, {real(computed("Div", computed("Sub", stop, start), step))});
  check(lt(ir::apply(Op::Abs, {steps}), constant(Type::Float64, 0x1p62)), "ValueError",
        "arange: cannot compute length");
  // NumPy takes the step from the first two elements, as they are rounded.
  const Expr first = cast(type, real(start));
  const Expr second = cast(type, real(computed("Add", start, step)));
  const auto element = [=](const Index& i) {
    return select(eq(i[0], 1), second, plus(first, times(cast(type, i[0]), minus(second, first))));
  };
  return Array::lazy(type, {let("count", max(cast(Type::Int64, steps), 0))}, element);
}

Value linspace(const Call& c) {
  const Expr count = settled(to_index(c["num"]));
  check(le(0, count), "ValueError", {"Number of samples, {}, must be non-negative.", {count}});
  const bool has_end = !c.has("endpoint") || to_flag(c["endpoint"]);
  const Type type = inexact(promote({c[0], c[1]}));
  const Array start = to_array(c[0], type);
  const Array stop = to_array(c[1], type);
  const Exprs shape = broadcast_shape({start.shape(), stop.shape()});
  const Expr parts = cast(type, has_end ? count - 1 : count);
  const Element from = broadcast_reader(start, shape);
  const Element to = broadcast_reader(stop, shape);
  const auto element = [=](const Index& i) {
    const Index j = part(i, 1);
    const Expr k = cast(type, i[0]);
    const Expr distance = to(j) - from(j);
    const Expr value =
        select(le(count, has_end ? 1 : 0), k * distance, k * divided(distance, parts)) + from(j);
    return has_end ? select(both(eq(i[0], count - 1), lt(1, count)), to(j), value) : value;
  };
  Array result = Array::lazy(type, joined({count}, shape), element);
  const Type wanted = to_type(c["dtype"], type);
  if (is_integer(wanted)) result = to_array(np("floor", {result}));
  result = move_axis(result.cast(wanted), 0, c.has("axis") ? to_axis(c["axis"], result.rank()) : 0);
  if (!to_flag(c["retstep"])) return result;
  const auto step = [=](const Index& j) {
    return select(le(count, has_end ? 1 : 0), constant(type, NAN), divided(to(j) - from(j), parts));
  };
  return Tuple{{result, from_array(Array::lazy(type, shape, step))}};
}

Value logspace(const Call& c) {
  const Value exponents = np("linspace", {c[0], c[1], c["num"], c["endpoint"]});
  const Array result = to_array(np("power", {c["base"], exponents}));
  return result.cast(to_type(c["dtype"], result.type()));
}

Value geomspace(const Call& c) {
  const Value sign = np("sign", {c[0]});
  const Array result = to_array(
      sign * np("logspace", {np("log10", {c[0] / sign}), np("log10", {c[1] / sign}), c["num"]}));
  if (result.rank() != 1) unsupported("np.geomspace between arrays");
  const Expr start = to_element(c[0], result.type());
  const Expr stop = to_element(c[1], result.type());
  check(both(nonzero(start), nonzero(stop)), "ValueError",
        "Geometric sequence cannot include zero");
  return Array::lazy(result.type(), result.shape(), [=, read = result.reader()](const Index& i) {
    return select(eq(i[0], 0), start, select(eq(i[0], result.extent(0) - 1), stop, read(i)));
  });
}

/// A matrix of whether `test(i + k, j)` holds.
Value pattern(const Call& c, Expr (*test)(const Expr&, const Expr&)) {
  const Exprs shape = to_shape(Tuple{{c[0], c.has("M") ? c["M"] : c[0]}});
  const Expr k = c.has("k") ? settled(to_index(c["k"])) : 0;
  const Type type = to_type(c["dtype"], Type::Float64);
  return Array::lazy(type, shape, [=](const Index& i) { return cast(type, test(i[1], i[0] + k)); });
}

Value diag(const Call& c) {
  const Array v = to_array(c[0]);
  if (v.rank() == 2) return np("diagonal", {v, c["k"]});
  if (v.rank() != 1) fail("ValueError", "Input must be 1- or 2-d.");
  const Expr k = settled(to_index(c["k"]));
  const Expr n = v.extent(0) + simplified(max(k, -k));
  return Array::lazy(v.type(), {n, n}, [k, v = v.stored()](const Index& i) {
    return if_else(eq(i[1], i[0] + k), v.at({min(i[0], i[1])}), constant(v.type(), 0));
  });
}

/// A window that is a sum of cosines with these weights.
Builtin window(const std::string& name, double a0, double a1, double a2) {
  const auto run = [=](const Call& c) {
    const Expr count = at_least_zero(settled(to_index(c[0])));
    return Array::lazy(Type::Float64, {count}, [=](const Index& i) {
      const auto real = [](double x) { return constant(Type::Float64, x); };
      const Expr angle = divided(real(std::numbers::pi) * cast(Type::Float64, 2 * i[0] + 1 - count),
                                 cast(Type::Float64, count - 1));
      Expr value = real(a0) + real(a1) * ir::apply(Op::Cos, {angle});
      if (a2 != 0) value = value + real(a2) * ir::apply(Op::Cos, {angle + angle});
      return select(eq(count, 1), real(1), value);
    });
  };
  return {"numpy." + name, "M", run};
}

}  // namespace

Builtins creation_builtins() {
  using C = const Call&;
  const std::string shaped = "shape, dtype=None, order='C'";
  const std::string like = "dtype=None, order='K', *, shape=None";
  return {
      {"numpy.array", "object, dtype=None, *, copy=True, order='K', ndmin=0", make_array},
      {"numpy.asarray", "a, dtype=None, order=None, *, copy=None", as_array_or_copy},
      {"numpy.asanyarray", "a, dtype=None, order=None, *, copy=None", as_array_or_copy},
      {"numpy.ascontiguousarray", "a, dtype=None", [](C c) { return contiguous(c, false); }},
      {"numpy.asfortranarray", "a, dtype=None", [](C c) { return contiguous(c, true); }},
      {"numpy.copy", "a, order='K'", copied},
      {"ndarray.copy", "self, order='C'", [](C c) { return c[0].is<Number>() ? c[0] : copied(c); }},
      {"copy.copy", "x",
       [](C c) {
         return c[0].is<Array>() ? copied(c) : as_list(c[0]) ? list_of(c[0]) : to_number(c[0]);
       }},
      {"numpy.empty", shaped, [](C c) { return of_shape(c, {}); }},
      {"numpy.ndarray", "shape, dtype=None, *, order='C'", [](C c) { return of_shape(c, {}); }},
      {"numpy.zeros", shaped, [](C c) { return of_shape(c, 0); }},
      {"numpy.ones", shaped, [](C c) { return of_shape(c, 1); }},
      {"numpy.full", "shape, fill_value, dtype=None, order='C'",
       [](C c) { return of_shape(c, c[1], promote({c[1]})); }},
      {"numpy.empty_like", "prototype, " + like, [](C c) { return like_array(c, {}); }},
      {"numpy.zeros_like", "a, " + like, [](C c) { return like_array(c, 0); }},
      {"numpy.ones_like", "a, " + like, [](C c) { return like_array(c, 1); }},
      {"numpy.full_like", "a, fill_value, " + like, [](C c) { return like_array(c, c[1]); }},
      {"numpy.arange", "start=0, stop=None, step=None, dtype=None", arange},
      {"numpy.linspace", "start, stop, num=50, endpoint=True, retstep=False, dtype=None, axis=0",
       linspace},
      {"numpy.logspace", "start, stop, num=50, endpoint=True, base=10.0, dtype=None", logspace},
      {"numpy.geomspace", "start, stop, num=50", geomspace},
      {"numpy.eye", "N, M=None, k=0, dtype=None", [](C c) { return pattern(c, ir::eq); }},
      {"numpy.identity", "n, dtype=None", [](C c) { return pattern(c, ir::eq); }},
      {"numpy.tri", "N, M=None, k=0, dtype=None", [](C c) { return pattern(c, ir::le); }},
      {"numpy.diag", "v, k=0", diag},
      window("hanning", 0.5, 0.5, 0),
      window("hamming", 0.54, 0.46, 0),
      window("blackman", 0.42, 0.5, 0.08),
  };
}

}  // namespace treadle::python
