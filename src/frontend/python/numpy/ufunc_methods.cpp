// reduce, accumulate, outer and at.

#include "frontend/python/core/constants.h"
#include "frontend/python/core/program.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/indexing.h"
#include "frontend/python/numpy/reductions.h"
#include "frontend/python/numpy/shapes.h"
#include "frontend/python/numpy/ufuncs.h"

namespace treadle::python {
namespace {

std::string ufunc_name_in(const Call& c) {
  return nb::str(c[0].as<Object>()->object.attr("__name__")).c_str();
}

/// An operand of `outer` or `at`. Before NumPy 2.6 they made an array of a Python number.
Value method_operand(const Value& value) {
  const nb::object version = object_at("numpy.lib.NumpyVersion");
  const bool stays = version(object_at("numpy.__version__")) >= version("2.6.0.dev0");
  return stays && value.is<Number>() ? value : to_array(value);
}

/// gcd and lcm loop for each element, so they are not among the Ufuncs.
bool is_euclidean(const Call& c) { return ufunc_name_in(c) == "gcd" || ufunc_name_in(c) == "lcm"; }

const Ufunc& ufunc_in(const Call& c, int inputs) {
  const Ufunc& ufunc = ufunc_named(ufunc_name_in(c));
  if (ufunc.inputs != inputs)
    fail("ValueError", {"this needs a function of {} operands", {inputs}});
  return ufunc;
}

Type reduced_type(const Ufunc& ufunc, const Array& a, const Call& c) {
  const bool widens = ufunc.name == "add" || ufunc.name == "multiply";
  return to_type(c["dtype"],
                 widens ? summed_type(a.type()) : loop_types(ufunc.name, {a, a}).back());
}

/// The running results of a ufunc that cannot be reordered.
Array accumulate_in_order(const Ufunc& ufunc, const Array& a, int axis) {
  if (loop_types(ufunc.name, {a, a}) != std::vector<Type>(3, a.type()))
    fail("TypeError", "No loop matching the specified signature was found");
  const Array result = a.copy().stored();
  code().map(without(a.shape(), axis), [&](const Index& i) {
    code().loop("k", 1, a.extent(axis), [&](const Expr& k) {
      const Index here = inserted(i, axis, k);
      result.put(here, ufunc.element({result.at(inserted(i, axis, k - 1)), result.at(here)}));
    });
  });
  return result;
}

/// The running results of gcd or lcm.
Array accumulate_euclidean(const Call& c, const Array& given, int axis) {
  const std::string name = ufunc_name_in(c);
  const Array a = given.cast(to_type(c["dtype"], given.type()));
  const Array result = Array::allocate(loop_types(name, {a, a}).back(), a.shape());
  assign(result, a.cast(result.type()));
  code().loop("k", 1, a.extent(axis), [&](const Expr& k) {
    const Array here = at_along(result, axis, k);
    assign(here, to_array(np(name, {at_along(result, axis, k - 1), here})));
  });
  return result;
}

Value reduce_euclidean(const Call& c) {
  if (c.has("initial") || integer_of(c["where"]) != 1)
    unsupported("`initial` or `where` with this ufunc");
  const Array a = to_array(c[1]);
  auto [line, axis] = along(a, c["axis"]);
  // Only gcd has an identity to start from.
  if (ufunc_name_in(c) == "gcd")
    line = concatenate({filled(with(line.shape(), axis, 1), constant(a.type(), 0)), line}, axis);
  check(lt(0, line.extent(axis)), "ValueError",
        "zero-size array to reduction operation lcm which has no identity");
  const Array last = at_along(accumulate_euclidean(c, line, axis), axis, line.extent(axis) - 1);
  return finish_reduction(last.copy(), to_axes(c["axis"], a.rank()), c);
}

Value ufunc_accumulate(const Call& c) {
  if (is_euclidean(c)) {
    const Array a = to_array(c[1]);
    return finish_reduction(accumulate_euclidean(c, a, to_axis(c["axis"], a.rank())), {}, c);
  }
  const Ufunc& ufunc = ufunc_in(c, 2);
  const Array given = to_array(c[1]);
  const Array a = given.cast(reduced_type(ufunc, given, c));
  const int axis = to_axis(c["axis"], a.rank());
  return finish_reduction(
      ufunc.reduces ? accumulate(*ufunc.reduces, a, axis) : accumulate_in_order(ufunc, a, axis), {},
      c);
}

Value ufunc_reduce(const Call& c) {
  if (is_euclidean(c)) return reduce_euclidean(c);
  const Ufunc& ufunc = ufunc_in(c, 2);
  const Array a = to_array(c[1]);
  const Type type = reduced_type(ufunc, a, c);
  if (ufunc.reduces) return reduce_call(ufunc, a, c, type);
  if (c.has("initial") || integer_of(c["where"]) != 1)
    unsupported("`initial` or `where` with this ufunc");
  const auto [line, axis] = along(a.cast(type), c["axis"]);
  check(lt(0, line.extent(axis)), "ValueError",
        {"zero-size array to reduction operation {}", {ufunc.name}});
  const Array last = at_along(accumulate_in_order(ufunc, line, axis), axis, line.extent(axis) - 1);
  return finish_reduction(last.copy(), to_axes(c["axis"], a.rank()), c);
}

Value ufunc_outer(const Call& c) {
  Value a = method_operand(c[1]);
  const Value b = method_operand(c[2]);
  for (int d = to_array(b).rank(); d > 0 && a.is<Array>(); --d)
    a = expand_dims(to_array(a), to_array(a).rank());
  if (is_euclidean(c)) {
    if (c.has("dtype")) unsupported("`dtype` with this ufunc");
    return np(ufunc_name_in(c), {a, b}, {{"out", c["out"]}, {"where", c["where"]}});
  }
  return np(ufunc_in(c, 2).name, {a, b},
            {{"out", c["out"]}, {"where", c["where"]}, {"dtype", c["dtype"]}});
}

Value euclidean_at(const Call& c, const Array& target) {
  if (!c.has("b")) fail("ValueError", "second operand needed for ufunc");
  const std::string name = ufunc_name_in(c);
  const Type type = loop_types(name, {target, method_operand(c["b"])}).back();
  const auto combine = [&](const Expr& old, const Expr& value) {
    return cast(target.type(), by_euclid(name, cast(type, old), value));
  };
  combine_at(target, c[2], to_array(c["b"], type), combine, {});
  return {};
}

Value ufunc_at(const Call& c) {
  const auto* target = c[1].as<Array>();
  if (target == nullptr) fail("TypeError", "first operand must be array");
  if (is_euclidean(c)) return euclidean_at(c, *target);
  const Ufunc& ufunc = ufunc_in(c, c.has("b") ? 2 : 1);
  Values operands{*target};
  if (c.has("b")) operands.push_back(method_operand(c["b"]));
  const std::vector<Type> types = loop_types(ufunc.name, operands);
  const Type type = target->type();
  Array values = c.has("b") ? to_array(operands[1], types[1]) : filled({}, constant(type, 0));
  std::optional<Op> atomic = ufunc.reduces;
  if (ufunc.name == "subtract" && type != Type::Bool) atomic = Op::Add;
  // What wraps, or rounds anyway, may be narrowed before it is combined.
  const bool narrows = atomic == Op::Add && ((is_integer(type) && is_integer(types[0])) ||
                                             (is_float(type) && is_float(types[0])));
  if (!atomic || (types[0] != type && !narrows) || size_of(type) < 4 ||
      !info(*atomic).takes(type) || (is_complex(type) && atomic != Op::Add) ||
      ufunc.name.starts_with("logical")) {
    atomic.reset();
  } else {
    values = to_array(ufunc.name == "subtract" ? np("negative", {values}) : values).cast(type);
  }
  const auto combine = [&ufunc, types, type](const Expr& old, const Expr& value) {
    Exprs x{cast(types[0], old)};
    if (ufunc.inputs == 2) x.push_back(cast(types[1], value));
    return cast(type, ufunc.element(x));
  };
  combine_at(*target, c[2], values, combine, atomic);
  return {};
}

}  // namespace

Builtins ufunc_method_builtins() {
  return {
      {"ufunc.reduce",
       "self, array, axis=0, dtype=None, out=None, keepdims=False, initial=None, where=True",
       ufunc_reduce},
      {"ufunc.accumulate", "self, array, axis=0, dtype=None, out=None", ufunc_accumulate},
      {"ufunc.outer", "self, A, B, *, out=None, where=True, dtype=None", ufunc_outer},
      {"ufunc.at", "self, a, indices, b=None", ufunc_at},
  };
}

}  // namespace treadle::python
