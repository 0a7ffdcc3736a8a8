// np.linalg. As NumPy does, it factorises in double precision and rounds the result.

#include <cmath>

#include "frontend/python/core/constants.h"
#include "frontend/python/core/program.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/operators.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/indexing.h"
#include "frontend/python/numpy/reductions.h"
#include "frontend/python/numpy/shapes.h"
#include "frontend/python/numpy/ufuncs.h"
#include "ir/evaluate.h"
#include "library/routines.h"

namespace treadle::python {
namespace {

Array square_matrices(const Value& value) {
  const Array a = to_array(value);
  if (a.rank() < 2) {
    fail("LinAlgError",
         {"{}-dimensional array given. Array must be at least two-dimensional", {a.rank()}});
  }
  if (a.type() == Type::Float16) fail("TypeError", "array type float16 is unsupported in linalg");
  insist(eq(a.extent(a.rank() - 2), a.shape().back()), "LinAlgError",
         "Last 2 dimensions of the array must be square");
  return a;
}

/// A copy in double precision, with one axis for the batch, whose columns are dense as LAPACK's.
Array working_copy(const Array& a, Type type) {
  const int last = a.rank() - 1;
  const Array copy =
      move_axis(a, last, last - 1).cast(promote(type, Type::Float64)).copy().stored("work");
  return move_axis(reshape(copy, {product(batch_shape(a)), a.extent(last), a.extent(last - 1)}), 2,
                   1);
}

/// The smallest matrices are done in line, where the work fuses and a loop around it may be
/// parallel.
void call_lapack(const ir::Library& call) {
  constexpr int64_t largest_inline = 4;
  const ir::Stmt stmt(call, code().location());
  const bool is_tiny =
      hinted_value(call.outputs[0].layout.shape[1]).value_or(INT64_MAX) <= largest_inline;
  code().add(is_tiny ? library::expansion(stmt) : stmt);
}

Array failure_flags(const Array& matrices) {
  return Array::allocate(Type::Int32, {matrices.extent(0)}, {}, "failed");
}

void raise_if_any(const Array& failed, const char* message) {
  check_all(failed.map(Type::Bool, [](const Expr& x) { return eq(x, constant(x.type(), 0)); }),
            "LinAlgError", message);
}

struct Factors {
  Array lu;
  Array swaps;
  Array failed;
};

Factors factorised(const Array& a, Type type) {
  const Array lu = working_copy(a, type);
  const Array swaps = Array::allocate(Type::Int32, part(lu.shape(), 0, 2), {}, "swaps");
  const Array failed = failure_flags(lu);
  call_lapack({"lu", {lu.strided(), swaps.strided(), failed.strided()}, {}});
  return {lu, swaps, failed};
}

Array solved(const Array& given, const Array& sides) {
  const Type type = promote(inexact(given.type()), inexact(sides.type()));
  insist(eq(given.shape().back(), sides.extent(sides.rank() - 2)), "ValueError",
         "solve: the right-hand side has the wrong number of rows");
  const Exprs batch = broadcast_shape({batch_shape(given), batch_shape(sides)});
  const Factors factors = factorised(in_batch(given, batch), type);
  raise_if_any(factors.failed, "Singular matrix");
  const Array x = working_copy(in_batch(sides, batch), type);
  call_lapack({"lu_solve", {x.strided()}, {factors.lu.strided(), factors.swaps.strided()}});
  return reshape(x, joined(batch, part(x.shape(), 1))).cast(type).copy();
}

Value solve(const Call& c) {
  const Array a = square_matrices(c[0]);
  const Array b = to_array(c[1]);
  if (b.rank() == 0) fail("ValueError", "solve: the right-hand side has no dimensions");
  return b.rank() > 1 ? solved(a, b) : np("squeeze", {solved(a, expand_dims(b, 1)), -1});
}

Array identity_like(const Array& a) {
  return to_array(np("eye", {a.shape().back()}, {{"dtype", dtype_value(a.type())}}));
}

Array inverted(const Array& a) { return solved(a, identity_like(a)); }

/// The factors of each determinant: U's diagonal, negated where rows were exchanged.
Array determinant_factors(const Array& a) {
  const Factors factors = factorised(a, a.type());
  const Array signed_pivots =
      Array::lazy(factors.lu.type(), factors.swaps.shape(), [factors](const Index& i) {
        const Expr pivot = factors.lu.at({i[0], i[1], i[1]});
        const Expr stays = eq(cast(Type::Int64, factors.swaps.at(i)), i[1] + 1);
        return select(cast(Type::Bool, factors.failed.at({i[0]})), constant(pivot.type(), 0),
                      select(stays, pivot, -pivot));
      });
  return reshape(signed_pivots, without(a.shape(), a.rank() - 1)).stored("pivots");
}

/// By logarithms, as a product of the factors could overflow on its way.
std::pair<Value, Value> sign_and_logarithm(const Array& a) {
  const Array factors = determinant_factors(a);
  const Value sign = np("prod", {np("sign", {factors}), -1});
  return {sign, np("sum", {np("log", {np("absolute", {factors})}), -1})};
}

Value determinant(const Call& c) {
  const Array a = square_matrices(c[0]);
  const auto [sign, logarithm] = sign_and_logarithm(a);
  return from_array(to_array(sign * np("exp", {logarithm}), inexact(a.type())));
}

Value slogdet(const Call& c) {
  const Array a = square_matrices(c[0]);
  const auto [sign, logarithm] = sign_and_logarithm(a);
  const Type type = inexact(a.type());
  return Tuple{{from_array(to_array(sign, type)), from_array(to_array(logarithm, part_type(type)))},
               nb::borrow(object_at("numpy.linalg.slogdet")(object_at("numpy.eye")(1)).type())};
}

Value cholesky(const Call& c) {
  const bool upper = to_flag(c["upper"]);
  const auto lower = [&](const Array& x) {
    return upper ? to_array(np("matrix_transpose", {x})) : x;
  };
  const Array a = lower(square_matrices(c[0]));
  const Array work = working_copy(a, a.type());
  const Array failed = failure_flags(work);
  call_lapack({"cholesky", {work.strided(), failed.strided()}, {}});
  raise_if_any(failed, "Matrix is not positive definite");
  return lower(to_array(np("tril", {reshape(work, a.shape())}))).cast(inexact(a.type())).copy();
}

Value matrix_power(const Call& c) {
  Array base = square_matrices(c[0]).stored("base");
  int64_t n = constant_of(to_index(c[1]), "an exponent");
  if (n == 0) return broadcast_to(identity_like(base), base.shape()).copy();
  if (n < 0) base = inverted(base).stored("base");
  Value result;
  for (n = std::abs(n); n > 0; n /= 2) {
    if (n % 2 == 1) result = result.is_none() ? base : np("matmul", {result, base});
    if (n > 1) base = to_array(np("matmul", {base, base}));
  }
  return result;
}

Value norm(const Call& c) {
  const Array x = to_array(c[0], inexact(to_array(c[0]).type()));
  const Axes axes = to_axes(c["axis"], x.rank());
  const Type real = part_type(x.type());
  const auto order =
      to_constant(c["ord"].is<Number>() ? Number{settled(to_number(c["ord"]).expr)} : c["ord"]);
  if (!order) unsupported("np.linalg.norm of an order that is known only at run time");
  if ((c.has("ord") || c.has("axis")) && axes.size() != 1 && axes.size() != 2) {
    fail("ValueError", "Improper number of dimensions to norm.");
  }
  const double p = c["ord"].is<Number>() ? nb::cast<double>(object_at("float")(*order)) : NAN;
  const auto over = [&](const char* how, const Value& terms, const Value& which) {
    return np(how, {terms, which}, {{"keepdims", true}});
  };
  const auto sizes = [&] { return np("absolute", {x}); };
  const auto extreme = [&](const Value& terms, const Value& which) {
    return p > 0 ? np("max", {terms, which}, {{"keepdims", true}, {"initial", 0}})
                 : over("min", terms, which);
  };
  const Value all = tuple_of(axes);
  Value result;
  if (!c.has("ord") || (axes.size() == 2 ? text_of(c["ord"]) == "fro" : p == 2)) {
    return finish_reduction(
        to_array(np("sqrt", {reduce(Op::Add, x.map(real, squared_size), axes)})), axes, c);
  }
  if (axes.size() == 2) {
    if (std::abs(p) != 1 && !std::isinf(p))
      unsupported("a norm of matrices that needs singular values");
    const int summed = std::isinf(p) ? 1 : 0;
    result = extreme(over("sum", sizes(), axes[summed]), axes[1 - summed]);
  } else if (std::isnan(p)) {
    fail("ValueError", "Invalid norm order for vectors");
  } else if (std::isinf(p)) {
    result = extreme(sizes(), all);
  } else if (p == 0) {
    result = over("sum", x.cast(Type::Bool).cast(real), all);
  } else {
    result = np("power", {over("sum", np("power", {sizes(), p}), all), 1 / p});
  }
  return finish_reduction(to_array(np("squeeze", {result, all})), axes, c);
}

}  // namespace

Builtins linalg_builtins() {
  return {
      {"numpy.linalg.norm", "x, ord=None, axis=None, keepdims=False", norm},
      {"numpy.linalg.cholesky", "a, *, upper=False", cholesky},
      {"numpy.linalg.solve", "a, b", solve},
      {"numpy.linalg.inv", "a", [](const Call& c) { return inverted(square_matrices(c[0])); }},
      {"numpy.linalg.det", "a", determinant},
      {"numpy.linalg.slogdet", "a", slogdet},
      {"numpy.linalg.matrix_power", "a, n", matrix_power},
  };
}

}  // namespace treadle::python
