// Element-wise functions that are not ufuncs.

#include <cmath>
#include <limits>

#include "frontend/python/core/box.h"
#include "frontend/python/core/program.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/operators.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/broadcast.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/ufuncs.h"

namespace treadle::python {
namespace {

/// A sequence as an array, so that it is made once. A number stays weak.
Value as_operand(const Value& value) {
  return value.is<Number>() || value.is_none() || value.is<Object>() ? value : to_array(value);
}

Value where(const Call& c) {
  if (!c.has("x") && !c.has("y")) return np("nonzero", {c[0]});
  return dispatch_contents(with_plain_operands({c["x"], c["y"]}), [&](const Values& given) {
    const Values x{as_operand(given[0]), as_operand(given[1])};
    const Type type = promote(x);
    return elementwise(type,
                       {to_array(c[0], Type::Bool), to_array(x[0], type), to_array(x[1], type)},
                       [](const Exprs& e) { return select(e[0], e[1], e[2]); });
  });
}

Value clip(const Call& c) {
  const Values given{c[0], c.has("a_min") ? c["a_min"] : c["min"],
                     c.has("a_max") ? c["a_max"] : c["max"]};
  return dispatch_contents(with_plain_operands(given), [&](const Values& chosen) {
    const Array a = to_array(chosen[0]);
    Values x{a, as_operand(chosen[1]), as_operand(chosen[2])};
    Values present = x;
    std::erase_if(present, std::mem_fn(&Value::is_none));
    const Type type = promote(present);
    const Keywords how{{"dtype", c["dtype"]}};
    Value result = c.has("dtype") ? a : a.cast(type);
    for (const int side : {1, 2}) {
      // A Python integer beyond the type's range is no bound at all.
      if (is_integer(type) && x[side].is<Number>() && type_name(x[side]) == "int" &&
          type != Type::Int64) {
        const Expr limit = identity(side == 1 ? Op::Max : Op::Min,
                                    type == Type::UInt64 && side == 2 ? Type::Int64 : type);
        x[side] =
            ir::apply(side == 1 ? Op::Max : Op::Min, {to_index(x[side]), cast(Type::Int64, limit)});
      }
      if (x[side].is_none()) continue;
      result = np(side == 1 ? "maximum" : "minimum", {result, x[side]}, how);
    }
    return deliver(present.size() == 1 ? np("positive", {a}, how) : result, c["out"], "clip");
  });
}

Value select_first(const Call& c) {
  const Values conditions = items_of(c[0]);
  Values choices = items_of(c[1]);
  if (conditions.size() != choices.size() || choices.empty()) {
    fail("ValueError", "list of cases must be same length as list of conditions");
  }
  choices.push_back(c["default"]);
  Value result = to_array(c["default"]).cast(promote(choices));
  for (size_t k = conditions.size(); k-- > 0;)
    result = np("where", {conditions[k], choices[k], result});
  return result;
}

Value round_array(const Call& c) {
  const Array a = to_array(c[0]);
  const int64_t digits = constant_of(to_index(c["decimals"]), "a number of decimals");
  const bool is_whole = is_integer(a.type());
  if (is_whole && digits >= 0) return deliver(np("positive", {a}), c["out"], "round");
  if (digits == 0) return np("rint", {a, c["out"]});
  const Value scale = std::pow(10.0, static_cast<double>(std::abs(digits)));
  const Value result =
      digits > 0 ? np("rint", {a * scale}) / scale : np("rint", {a / scale}) * scale;
  return deliver(from_array(to_array(result, is_whole ? std::optional(a.type()) : std::nullopt)),
                 c["out"], "round");
}

Value are_close(const Call& c) {
  const Value x = as_operand(c[0]);
  const Value y = as_operand(c[1]);
  materialise(Tuple{{x, y}}, "tmp");
  const Value wide = y.is<Number>() && y.as<Number>()->python
                         ? y * 1.0
                         : Value(to_array(y, inexact(to_array(y).type())));
  const Value near = np(
      "less_equal", {np("absolute", {x - wide}), c["atol"] + c["rtol"] * operate("Abs", {wide})});
  Value close =
      np("logical_or", {np("logical_and", {near, np("isfinite", {y})}), np("equal", {x, y})});
  if (!to_flag(c["equal_nan"])) return close;
  return np("logical_or", {close, np("logical_and", {np("isnan", {x}), np("isnan", {y})})});
}

Value are_equal(const Call& c) {
  const Array a = to_array(c[0]);
  const Array b = to_array(c[1]);
  if (a.rank() != b.rank()) return false;
  // Over what both have, so that nothing raises.
  Exprs shape;
  Expr alike = ir::boolean(true);
  for (int d = 0; d < a.rank(); ++d) {
    shape.push_back(simplified(min(a.extent(d), b.extent(d))));
    alike = both(alike, eq(a.extent(d), b.extent(d)));
  }
  return both(alike, truth(np("all", {np("equal", {a.view(shape, std::identity()),
                                                   b.view(shape, std::identity())})})));
}

Value without_nan(const Call& c) {
  const Array a = to_array(c[0]);
  if (!is_inexact(a.type())) return from_array(a.copy(a.order()));
  const Type type = part_type(a.type());
  const double largest = type == Type::Float64   ? std::numeric_limits<double>::max()
                         : type == Type::Float32 ? std::numeric_limits<float>::max()
                                                 : 65504;
  const Expr for_nan = to_element(c["nan"], type);
  const Expr high = to_element(c.has("posinf") ? c["posinf"] : largest, type);
  const Expr low = to_element(c.has("neginf") ? c["neginf"] : -largest, type);
  const auto finite = [=](const Expr& x) {
    return select(is_nan(x), for_nan,
                  select(is_infinite(x), select(lt(x, constant(type, 0)), low, high), x));
  };
  return from_array(a.map(a.type(), [=](const Expr& x) {
    return is_float(x.type())
               ? finite(x)
               : ir::apply(Op::MakeComplex, {finite(real_part(x)), finite(imaginary_part(x))});
  }));
}

Value angle(const Call& c) {
  const Array z = to_array(c[0]).stored("tmp");
  const Value radians = np("arctan2", {np("imag", {z}), np("real", {z})});
  return to_flag(c["deg"]) ? np("degrees", {radians}) : radians;
}

Value sinc(const Call& c) {
  const Array x = to_array(to_array(c[0]) * M_PI);
  return from_array(x.map(x.type(), [](const Expr& y) {
    return select(nonzero(y), divided(ir::apply(Op::Sin, {y}), y), constant(y.type(), 1));
  }));
}

}  // namespace

Builtins elementwise_builtins() {
  using C = const Call&;
  const std::string closeness = "a, b, rtol=1e-05, atol=1e-08, equal_nan=False";
  const std::string rounding = "a, decimals=0, out=None";
  return {
      {"numpy.where", "condition, x=None, y=None", where, Builtin::TakesChoices},
      {"numpy.select", "condlist, choicelist, default=0", select_first},
      {"numpy.clip", "a, a_min=None, a_max=None, out=None, *, min=None, max=None, dtype=None", clip,
       Builtin::Method | Builtin::TakesChoices},
      {"numpy.round", rounding, round_array, Builtin::Method},
      {"numpy.around", rounding, round_array},
      {"numpy.fix", "x", [](C c) { return np("trunc", {c[0]}); }},
      {"numpy.isclose", closeness, are_close},
      {"numpy.allclose", closeness, [](C c) { return truth(np("all", {are_close(c)})); }},
      {"numpy.array_equal", "a1, a2", are_equal},
      {"numpy.isposinf", "x", [](C c) { return np("equal", {c[0], HUGE_VAL}); }},
      {"numpy.isneginf", "x", [](C c) { return np("equal", {c[0], -HUGE_VAL}); }},
      {"numpy.nan_to_num", "x, *, nan=0.0, posinf=None, neginf=None", without_nan},
      {"numpy.angle", "z, deg=False", angle},
      {"numpy.sinc", "x", sinc},
  };
}

}  // namespace treadle::python
