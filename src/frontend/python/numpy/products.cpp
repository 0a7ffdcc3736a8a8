// Matrix products, and all other sums of products by way of labelled axes.

#include <algorithm>

#include "frontend/python/core/program.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/operators.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/contraction.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/indexing.h"
#include "frontend/python/numpy/shapes.h"
#include "frontend/python/numpy/ufuncs.h"

namespace treadle::python {
namespace {

Value tensordot(const Array& a, const Array& b, const Axes& of_a, const Axes& of_b) {
  if (of_a.size() != of_b.size()) fail("ValueError", "shape-mismatch for sum");
  const std::string left = letters('a', a.rank());
  std::string right = letters('A', b.rank());
  for (size_t k = 0; k < of_a.size(); ++k) {
    const Expr& n = a.extent(of_a[k]);
    const Expr& m = b.extent(of_b[k]);
    insist(eq(n, m), "ValueError",
           {"shapes {} and {} not aligned: {} (dim {}) != {} (dim {})",
            {a.shape(), b.shape(), n, of_a[k], m, of_b[k]}});
    right[of_b[k]] = left[of_a[k]];
  }
  const std::string out =
      labels_where(left + right, [&](char c) { return has_label(left, c) != has_label(right, c); });
  return from_array(contract({{a, left}, {b, right}}, out, promote(a.type(), b.type())));
}

Value general_tensordot(const Call& c) {
  const Array a = to_array(c[0]);
  const Array b = to_array(c[1]);
  if (!c["axes"].is<Number>()) {
    const Values pair = exactly(c["axes"], 2);
    return to_array(tensordot(a, b, to_axes(pair[0], a.rank()), to_axes(pair[1], b.rank())));
  }
  const int count = static_cast<int>(constant_of(to_index(c["axes"]), "a number of axes"));
  if (count < 0 || count > std::min(a.rank(), b.rank()))
    fail("ValueError", "shape-mismatch for sum");
  return to_array(
      tensordot(a, b, other_axes(first_axes(a.rank() - count), a.rank()), first_axes(count)));
}

/// dot sums over b's last axis but one, inner over its last.
Value dot(const Value& first, const Value& second, int from_end) {
  const Array a = to_array(first);
  const Array b = to_array(second);
  if (a.rank() == 0 || b.rank() == 0) return a * b;
  return tensordot(a, b, {a.rank() - 1}, {std::max(b.rank() - from_end, 0)});
}

Value matmul(const Value& first, const Value& second) {
  const Array a = to_array(first);
  const Array b = to_array(second);
  if (a.rank() == 0 || b.rank() == 0)
    fail("ValueError", "matmul: Input operand does not have enough dimensions");
  if (b.rank() <= 2 || a.rank() == 1) return dot(a, b, 2);
  const Exprs batch = broadcast_shape({batch_shape(a), batch_shape(b)});
  insist(eq(a.shape().back(), b.extent(b.rank() - 2)), "ValueError",
         {"matmul: shapes {} and {} do not fit", {a.shape(), b.shape()}});
  const std::string lead = letters('A', static_cast<int>(batch.size()));
  return contract({{in_batch(a, batch), lead + "ik"}, {in_batch(b, batch), lead + "kj"}},
                  lead + "ij", promote(a.type(), b.type()));
}

Value cross(const Call& c) {
  const auto vectors = [&](const Value& given) {
    const Array a = to_array(given).stored("tmp");
    return move_axis(a, to_axis(c.has("axis") ? c["axis"] : -1, a.rank()), a.rank() - 1);
  };
  const Array a = vectors(c[0]);
  const Array b = vectors(c[1]);
  check(both(eq(a.shape().back(), 3), eq(b.shape().back(), 3)), "ValueError",
        "Both input arrays must be (arrays of) 3-dimensional vectors");
  const auto entry = [](const Array& x, int k) { return at_along(x, x.rank() - 1, k % 3); };
  Values parts;
  for (int k = 1; k <= 3; ++k)
    parts.push_back(entry(a, k) * entry(b, k + 1) - entry(a, k + 1) * entry(b, k));
  return np("stack", {Tuple{parts}, c.has("axis") ? c["axis"] : -1});
}

Value kronecker(const Call& c) {
  const int rank = std::max(to_array(c[0]).rank(), to_array(c[1]).rank());
  Array a = at_least(to_array(c[0]), rank);
  Array b = at_least(to_array(c[1]), rank);
  Exprs shape;
  for (int d = 0; d < rank; ++d) {
    shape.push_back(a.extent(2 * d) * b.extent(2 * d));
    a = expand_dims(a, 2 * d + 1);
    b = expand_dims(b, 2 * d);
  }
  return from_array(reshape(to_array(a * b), shape));
}

Value conjugated(const Array& a) { return is_complex(a.type()) ? np("conjugate", {a}) : a; }

Value typed_matmul(const Call& c) {
  const auto factor = [&](const Value& given) -> Value {
    if (!c.has("dtype")) return given;
    const Array a = to_array(given);
    const Type type = to_type(c["dtype"], a.type());
    if (!casts_within_kind(a.type(), type))
      fail("TypeError", {"Cannot cast ufunc 'matmul' input from {} to {}", {a.type(), type}});
    return a.cast(type);
  };
  const Value left = factor(c[0]);
  return deliver(matmul(left, factor(c[1])), c["out"], "matmul");
}

}  // namespace

Builtins product_builtins() {
  using C = const Call&;
  const auto summed = [](const char* subscripts, const Value& a, const Value& b) {
    return np("einsum", {text_value(subscripts), a, b});
  };
  return {
      {"numpy.matmul", "x1, x2, out=None, *, dtype=None", typed_matmul},
      {"numpy.dot", "a, b, out=None", [](C c) { return deliver(dot(c[0], c[1], 2), c[2], "dot"); },
       Builtin::Method},
      {"numpy.inner", "a, b", [](C c) { return dot(c[0], c[1], 1); }},
      {"numpy.vdot", "a, b",
       [](C c) {
         const Array a = to_array(conjugated(to_array(c[0])));
         const Array b = to_array(c[1]);
         if (a.shape() != b.shape()) return dot(flatten(a), flatten(b), 1);
         return tensordot(a, b, first_axes(a.rank()), first_axes(a.rank()));
       }},
      {"numpy.outer", "a, b, out=None",
       [](C c) {
         return np("multiply",
                   {expand_dims(flatten(to_array(c[0])), 1), flatten(to_array(c[1])), c[2]});
       }},
      {"numpy.vecdot", "x1, x2",
       [=](C c) { return summed("...i,...i", conjugated(to_array(c[0])), c[1]); }},
      {"numpy.matvec", "x1, x2", [=](C c) { return summed("...ij,...j", c[0], c[1]); }},
      {"numpy.vecmat", "x1, x2",
       [=](C c) { return summed("...i,...ij", conjugated(to_array(c[0])), c[1]); }},
      {"numpy.tensordot", "a, b, axes=2", general_tensordot},
      {"numpy.einsum", "subscripts, *operands, out=None, dtype=None, optimize=False", einsum},
      {"numpy.cross", "a, b, *, axis=None", cross},
      {"numpy.kron", "a, b", kronecker},
      {"numpy.trace", "a, offset=0, axis1=0, axis2=1, dtype=None",
       [](C c) { return np("sum", {np("diagonal", {c[0], c[1], c[2], c[3]}), -1, c[4]}); },
       Builtin::Method},
  };
}

}  // namespace treadle::python
