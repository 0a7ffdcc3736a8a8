#include "frontend/python/numpy/reductions.h"

#include <algorithm>
#include <cmath>

#include "frontend/python/core/program.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/shapes.h"
#include "frontend/python/numpy/ufuncs.h"

namespace treadle::python {
namespace {

Op op_for(Op op, Type type) {
  if (!is_float(type) && op == Op::FMax) op = Op::Max;
  if (!is_float(type) && op == Op::FMin) op = Op::Min;
  if (type != Type::Bool || op == Op::Xor) return op;
  return op == Op::Add || op == Op::Max || op == Op::Or ? Op::Or : Op::And;
}

Type working_type(Type type) { return type == Type::Float16 ? Type::Float32 : type; }

/// The index whose entries along `axes` are `inner`, and whose others are `outer`.
Index interleaved(const Index& outer, const Index& inner, const Axes& axes) {
  Index i = outer;
  for (size_t k = 0; k < axes.size(); ++k) i = inserted(i, axes[k], inner[k]);
  return i;
}

Array nan_as(const Value& value, double number) {
  const Array a = to_array(value);
  return a.map(a.type(), [number](const Expr& x) {
    return select(is_nan(x), constant(x.type(), number), x);
  });
}

Value place_of_extreme(const Call& c, Op op, bool skips_nan) {
  const Array a = to_array(c[0]).stored("tmp");
  const Axes axes =
      c.has("axis") && a.rank() > 0 ? Axes{to_axis(c["axis"], a.rank())} : first_axes(a.rank());
  const Exprs inner = picked(a.shape(), axes);
  check(lt(0, product(inner)), "ValueError",
        {"attempt to get {} of an empty sequence", {op == Op::Max ? "argmax" : "argmin"}});
  const Array best = reduce(skips_nan ? (op == Op::Max ? Op::FMax : Op::FMin) : op, a, axes);
  const Element read = best.reader();
  if (skips_nan) {
    check_all(best.map(Type::Bool, [](const Expr& x) { return negation(is_nan(x)); }), "ValueError",
              "All-NaN slice encountered");
  }
  const auto place = [&](const Index& i, const Index& k) {
    const Expr x = a.at(interleaved(i, k, axes));
    return select(skips_nan ? eq(x, read(i)) : either(eq(x, read(i)), is_nan(x)), ravel(k, inner),
                  INT64_MAX);
  };
  // Some element is the best. Saying so spares the checks of what these places then index.
  const Array places = reduce_over(Op::Min, Type::Int64, best.shape(), inner, place);
  return finish_reduction(
      places.map(Type::Int64, [last = product(inner) - 1](const Expr& k) { return min(k, last); }),
      axes, c);
}

Value running(const Call& c, Op op, const Value& array) {
  const auto [a, axis] = along(array, c["axis"]);
  const Array result = accumulate(op, a.cast(to_type(c["dtype"], summed_type(a.type()))), axis);
  return finish_reduction(result, {}, c);
}

Builtin reduction(const std::string& name, const std::string& ufunc,
                  std::optional<double> for_nan = {}) {
  const bool sums = ufunc == "add" || ufunc == "multiply";
  const bool tests = ufunc.starts_with("logical");
  const auto run = [=](const Call& c) {
    const Array a = for_nan ? nan_as(c[0], *for_nan) : to_array(c[0]);
    return reduce_call(ufunc_named(ufunc), a, c,
                       sums    ? summed_type(a.type())
                       : tests ? Type::Bool
                               : a.type());
  };
  const std::string signature = std::string("a, axis=None, ") + (sums ? "dtype=None, " : "") +
                                "out=None, keepdims=False, " + (tests ? "*" : "initial=None") +
                                ", where=True";
  return {"numpy." + name, signature, run,
          name.starts_with("nan") || name.starts_with("am") ? 0 : Builtin::Method};
}

}  // namespace

Type summed_type(Type type) {
  return is_inexact(type) ? type : is_unsigned(type) ? Type::UInt64 : Type::Int64;
}

Array reduce_over(Op op, Type type, const Exprs& shape, const Exprs& inner,
                  FunctionRef<Expr(const Index&, const Index&)> term) {
  const auto combined = [&](const Index& i) {
    return cast(type, code().reduce(op_for(op, type), inner, [&](const Index& k) {
      return cast(working_type(type), term(i, k));
    }));
  };
  if (shape.empty()) return filled({}, let("total", combined({})));
  const Array result = Array::allocate(type, shape);
  code().map(shape, [&](const Index& i) { result.put(i, combined(i)); });
  return result;
}

Array reduce(Op op, const Array& array, const Axes& given) {
  Axes axes = given;
  std::ranges::sort(axes);
  const Type type = array.type();
  const Exprs shape = picked(array.shape(), other_axes(axes, array.rank()));
  const Exprs inner = picked(array.shape(), axes);
  if (!array.is_selected() || axes.empty() || axes[0] != 0) {
    const Element read = array.reader();
    return reduce_over(op, type, shape, inner, [&](const Index& i, const Index& k) {
      return read(interleaved(i, k, axes));
    });
  }
  const Selection rows = *array.selection();
  return reduce_over(
      op, type, shape, joined(rows.shape, part(inner, 1)), [&](const Index& i, const Index& k) {
        const Index row = part(k, 0, rows.shape.size());
        const Index rest = part(interleaved(i, joined({0}, part(k, row.size())), axes), 1);
        return select(rows.mask(row), rows.element(joined(row, rest)),
                      identity(op_for(op, type), type));
      });
}

Array accumulate(Op op, const Array& array, int axis) {
  const Element read = array.reader();
  const Array result = Array::allocate(array.type(), array.shape(), array.order());
  code().map(without(array.shape(), axis), [&](const Index& outer) {
    const ir::Axis along{ir::Var("k"), 0, array.extent(axis)};
    const Index i = inserted(outer, axis, along.var);
    const ir::Reduction prefix{ir::Var("so_far", array.type()), op_for(op, array.type()), read(i)};
    code().add(ir::Scan{along, prefix, code().nested([&] { result.put(i, prefix.result); })});
  });
  return result;
}

Array with_kept_axes(const Array& result, const Axes& axes) {
  Axes sorted = axes;
  std::ranges::sort(sorted);
  Array kept = result;
  for (const int axis : sorted) kept = expand_dims(kept, axis);
  return kept;
}

Value finish_reduction(const Array& result, const Axes& axes, const Call& call) {
  const Array shaped = to_flag(call["keepdims"]) ? with_kept_axes(result, axes) : result;
  if (!call.has("out")) return from_array(shaped);
  const Array out = to_array(call["out"]);
  if (out.rank() != shaped.rank())
    fail("ValueError", "the output has the wrong number of dimensions");
  assign(out.stored(), shaped);
  return call["out"];
}

Value reduce_call(const Ufunc& ufunc, const Array& array, const Call& call, Type fallback) {
  const Op op = ufunc.reduces.value_or(Op::Add);
  const Type type = to_type(call["dtype"], call.has("out") && fallback != Type::Bool
                                               ? promote(fallback, to_array(call["out"]).type())
                                               : fallback);
  // A 0-d array may be reduced along the axis of a 1-D one.
  Axes axes = to_axes(call["axis"], std::max(array.rank(), 1));
  if (array.rank() == 0) axes.clear();
  const bool is_masked = call.has("where") && integer_of(call["where"]) != 1;
  if ((op == Op::Min || op == Op::Max || op == Op::FMin || op == Op::FMax) &&
      !call.has("initial")) {
    if (is_masked) {
      fail("ValueError", {"reduction operation '{}' does not have an identity, so to use a where "
                          "mask one has to specify 'initial'",
                          {ufunc.name}});
    }
    for (const int axis : axes) {
      check(lt(0, array.extent(axis)), "ValueError",
            {"zero-size array to reduction operation {} which has no identity", {ufunc.name}});
    }
  }
  Array terms = array.cast(type);
  if (is_masked) {
    terms = elementwise(
        type, {fitted(to_array(call["where"], Type::Bool), array.shape()), terms},
        [=](const Exprs& x) { return select(x[0], x[1], identity(op_for(op, type), type)); });
  }
  Array result = reduce(op, terms, axes);
  if (call.has("initial"))
    result = elementwise(type, {to_array(call["initial"], type), result}, ufunc.element);
  return finish_reduction(result, axes, call);
}

Builtins reduction_builtins() {
  using C = const Call&;
  constexpr int method = Builtin::Method;
  const std::string places = "a, axis=None, out=None, *, keepdims=False";
  const std::string runs = "a, axis=None, dtype=None, out=None";
  return {
      reduction("sum", "add"),
      reduction("prod", "multiply"),
      reduction("max", "maximum"),
      reduction("min", "minimum"),
      reduction("amax", "maximum"),
      reduction("amin", "minimum"),
      reduction("any", "logical_or"),
      reduction("all", "logical_and"),
      reduction("nansum", "add", 0),
      reduction("nanprod", "multiply", 1),
      reduction("nanmax", "fmax"),
      reduction("nanmin", "fmin"),
      {"numpy.count_nonzero", "a, axis=None, *, keepdims=False",
       [](C c) {
         return reduce_call(ufunc_named("add"), to_array(c[0], Type::Bool), c, Type::Int64);
       }},
      {"numpy.argmax", places, [](C c) { return place_of_extreme(c, Op::Max, false); }, method},
      {"numpy.argmin", places, [](C c) { return place_of_extreme(c, Op::Min, false); }, method},
      {"numpy.nanargmax", places, [](C c) { return place_of_extreme(c, Op::Max, true); }},
      {"numpy.nanargmin", places, [](C c) { return place_of_extreme(c, Op::Min, true); }},
      {"numpy.cumsum", runs, [](C c) { return running(c, Op::Add, c[0]); }, method},
      {"numpy.cumprod", runs, [](C c) { return running(c, Op::Mul, c[0]); }, method},
      {"numpy.nancumsum", runs, [](C c) { return running(c, Op::Add, nan_as(c[0], 0)); }},
      {"numpy.nancumprod", runs, [](C c) { return running(c, Op::Mul, nan_as(c[0], 1)); }},
  };
}

}  // namespace treadle::python
