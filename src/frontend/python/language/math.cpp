// The modules math and cmath. Unlike NumPy's functions, theirs raise where they have no answer.

#include <cmath>

#include "frontend/python/core/constants.h"
#include "frontend/python/core/program.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/operators.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/convert.h"

namespace treadle::python {
namespace {

Expr double_of(double value) { return constant(Type::Float64, value); }

Expr to_real(const Value& value) {
  if (value.is<Object>()) return to_real(fold_call(object_at("float"), {{value}}));
  const Number number = to_number(value);
  if (is_complex(number.type())) fail("TypeError", "must be real number, not complex");
  return number.cast(Type::Float64);
}

/// What an infinite result of finite arguments means.
enum class Infinite : uint8_t { Never, Pole, Overflow };

Expr checked_call(Op op, const Exprs& x, bool has_domain, Infinite infinite) {
  const Expr result = let(std::string(info(op).name), ir::apply(op, x));
  const auto test = [&](Op kind) {
    Expr passed_on = ir::boolean(false);
    for (const Expr& argument : x) passed_on = either(passed_on, ir::apply(kind, {argument}));
    return either(negation(ir::apply(kind, {result})), passed_on);
  };
  if (has_domain) check(test(Op::IsNan), "ValueError", "math domain error");
  if (infinite == Infinite::Pole) check(test(Op::IsInf), "ValueError", "math domain error");
  if (infinite == Infinite::Overflow) check(test(Op::IsInf), "OverflowError", "math range error");
  return result;
}

Builtin real_function(const std::string& name, Op op, bool has_domain = false,
                      Infinite infinite = Infinite::Never) {
  const bool unary = info(op).arity == 1;
  const auto run = [=](const Call& c) {
    const Exprs x = unary ? Exprs{to_real(c[0])} : Exprs{to_real(c[0]), to_real(c[1])};
    if (op == Op::Pow || op == Op::Gamma) {
      check(either(nonzero(x[0]), unary ? ir::boolean(false) : negation(lt(x[1], double_of(0)))),
            "ValueError", "math domain error");
    }
    return checked_call(op, x, has_domain, infinite);
  };
  return {"math." + name, unary ? "x" : "x, y", run};
}

Builtin rounding(const std::string& name, Op op) {
  const auto run = [op](const Call& c) -> Value {
    const Number x = to_number(c[0]);
    if (!is_inexact(x.type())) return to_index(Number{x.cast(Type::Int64)});
    return whole_to_int(ir::apply(op, {to_real(x)}));
  };
  return {"math." + name, "x", run};
}

Value logarithm(const Call& c) {
  const auto log = [](const Value& x) -> Value {
    return checked_call(Op::Log, {to_real(x)}, true, Infinite::Pole);
  };
  return c.has("base") ? log(c[0]) / log(c[1]) : log(c[0]);
}

Value hypotenuse(const Call& c) {
  Expr length = double_of(0);
  for (const Value& side : items_of(c[0])) {
    length = length == double_of(0) ? ir::apply(Op::Abs, {to_real(side)})
                                    : ir::apply(Op::Hypot, {length, to_real(side)});
  }
  return length;
}

Value integer_root(const Call& c) {
  const Expr n = to_index(c[0]);
  check(le(0, n), "ValueError", "isqrt() argument must be nonnegative");
  const Expr guess = let("root", cast(Type::Int64, ir::apply(Op::Sqrt, {cast(Type::Float64, n)})));
  // Rounding can only make it one too large.
  return guess - cast(Type::Int64, lt(floor_div(n, max(guess, 1)), guess));
}

Value is_close(const Call& c) {
  const Expr a = to_real(c[0]);
  const Expr b = to_real(c[1]);
  const auto size = [](const Expr& x) { return ir::apply(Op::Abs, {x}); };
  const Expr allowed = max(to_real(c["rel_tol"]) * max(size(a), size(b)), to_real(c["abs_tol"]));
  return either(eq(a, b), both(le(size(a - b), allowed), lt(size(a - b), double_of(INFINITY))));
}

/// NumPy's function of that name, with one of Python's numbers as its result.
Builtin through_numpy(const std::string& name, const std::string& ufunc, Type type, int arity) {
  const auto run = [=](const Call& c) -> Value {
    Values x;
    for (int k = 0; k < arity; ++k)
      x.emplace_back(Number{type == Type::Int64 ? to_index(c[k]) : to_number(c[k]).cast(type)});
    return to_number(np(ufunc, x)).expr;
  };
  return {name, arity == 1 ? "x" : "x, y", run};
}

}  // namespace

Builtins math_builtins() {
  using C = const Call&;
  using enum Infinite;
  Builtins rows{
      real_function("sqrt", Op::Sqrt, true),
      real_function("cbrt", Op::Cbrt),
      real_function("exp", Op::Exp, false, Overflow),
      real_function("exp2", Op::Exp2, false, Overflow),
      real_function("expm1", Op::Expm1, false, Overflow),
      {"math.log", "x, base=None", logarithm},
      real_function("log2", Op::Log2, true, Pole),
      real_function("log10", Op::Log10, true, Pole),
      real_function("log1p", Op::Log1p, true, Pole),
      real_function("pow", Op::Pow, true, Overflow),
      real_function("sin", Op::Sin, true),
      real_function("cos", Op::Cos, true),
      real_function("tan", Op::Tan, true),
      real_function("asin", Op::Asin, true),
      real_function("acos", Op::Acos, true),
      real_function("atan", Op::Atan),
      real_function("atan2", Op::Atan2),
      real_function("sinh", Op::Sinh, false, Overflow),
      real_function("cosh", Op::Cosh, false, Overflow),
      real_function("tanh", Op::Tanh),
      real_function("asinh", Op::Asinh),
      real_function("acosh", Op::Acosh, true),
      real_function("atanh", Op::Atanh, true, Pole),
      real_function("erf", Op::Erf),
      real_function("erfc", Op::Erfc),
      real_function("gamma", Op::Gamma, true, Overflow),
      real_function("lgamma", Op::LogGamma, false, Pole),
      real_function("fabs", Op::Abs),
      real_function("fmod", Op::Rem, true),
      real_function("copysign", Op::CopySign),
      real_function("nextafter", Op::NextAfter),
      real_function("isnan", Op::IsNan),
      real_function("isinf", Op::IsInf),
      through_numpy("math.isfinite", "isfinite", Type::Float64, 1),
      through_numpy("math.degrees", "degrees", Type::Float64, 1),
      through_numpy("math.radians", "radians", Type::Float64, 1),
      through_numpy("math.gcd", "gcd", Type::Int64, 2),
      rounding("floor", Op::Floor),
      rounding("ceil", Op::Ceil),
      rounding("trunc", Op::Trunc),
      {"math.hypot", "*coordinates", hypotenuse},
      {"math.isqrt", "n", integer_root},
      {"math.isclose", "a, b, *, rel_tol=1e-09, abs_tol=0.0", is_close},
      folded("math.factorial", "n"),
      folded("math.comb", "n, k"),
      through_numpy("cmath.phase", "angle", Type::Complex128, 1),
  };
  for (const std::string name : {"sqrt", "exp", "sin", "cos", "tan", "sinh", "cosh", "tanh"}) {
    rows.push_back(through_numpy("cmath." + name, name, Type::Complex128, 1));
  }
  rows.push_back({"cmath.log", "x", [](C c) -> Value {
                    const Expr z = to_number(c[0]).cast(Type::Complex128);
                    check(nonzero(z), "ValueError", "math domain error");
                    return ir::apply(Op::Log, {z});
                  }});
  return rows;
}

}  // namespace treadle::python
