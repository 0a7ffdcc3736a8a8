#include "frontend/python/numpy/ufuncs.h"

#include <algorithm>
#include <cmath>

#include "frontend/python/core/box.h"
#include "frontend/python/core/constants.h"
#include "frontend/python/core/program.h"
#include "frontend/python/language/containers.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/operators.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/broadcast.h"
#include "frontend/python/numpy/convert.h"

namespace treadle::python {
namespace {

bool is_weak(const Value& value) {
  const auto* number = value.as<Number>();
  return number ? number->python && number->type() != Type::Bool : type_name(value) == "int";
}

bool compares(const Ufunc& ufunc) {
  return ufunc.name.ends_with("equal") || ufunc.name == "less" || ufunc.name == "greater";
}

Array operand_in(const Value& operand, Type type, const Ufunc& ufunc) {
  // A comparison takes a Python integer of any size.
  if (compares(ufunc) && is_integer(type) && operand.is<Number>() && is_weak(operand)) {
    return to_array(operand);
  }
  if (compares(ufunc) && is_integer(type) && operand.is<Object>()) {
    // Beyond 64 bits, only its sign matters.
    const double size = nb::cast<double>(object_at("float")(operand.as<Object>()->object));
    if (size < 0 || size >= 0x1p64)
      return filled({}, constant(Type::Float64, size < 0 ? -HUGE_VAL : HUGE_VAL));
    return to_array(operand);
  }
  return to_array(operand, type);
}

Value euclidean(const std::string& name, const Call& c) {
  const Type type = loop_types(name, {c[0], c[1]}).back();
  const Array a = to_array(c[0], type);
  const Array b = to_array(c[1], type);
  const Exprs shape = broadcast_shape({a.shape(), b.shape()});
  const Element read_a = broadcast_reader(a, shape);
  const Element read_b = broadcast_reader(b, shape);
  const Array result = Array::allocate(type, shape);
  code().map(shape, [&](const Index& i) { result.put(i, by_euclid(name, read_a(i), read_b(i))); });
  return from_array(result);
}

Value greatest_divisor(const Call& c) { return euclidean("gcd", c); }
Value least_multiple(const Call& c) { return euclidean("lcm", c); }

Value fraction_and_whole(const Call& c) {
  const Array x = to_array(c[0], loop_types("modf", {c[0]})[0]).stored();
  const auto fraction = [](const Expr& v) {
    const Expr rest = select(is_infinite(v), constant(v.type(), 0), v - ir::apply(Op::Trunc, {v}));
    return ir::apply(Op::CopySign, {rest, v});
  };
  return Tuple{{from_array(x.map(x.type(), fraction)), np("trunc", {x})}};
}

Value mantissa_and_exponent(const Call& c) {
  const Array x = to_array(c[0], loop_types("frexp", {c[0]})[0]).stored();
  const auto exponent_of = [](const Expr& v) {
    const Expr size = ir::apply(Op::Abs, {cast(Type::Float64, v)});
    const Expr guess = cast(Type::Int64, ir::apply(Op::Floor, {ir::apply(Op::Log2, {size})}));
    const Expr is_plain = both(nonzero(v), negation(either(is_nan(v), is_infinite(v))));
    // The logarithm of a number just below a power of two rounds up to a whole one.
    const Expr scaled = ufunc_named("ldexp").element({size, -select(is_plain, guess, 0)});
    const Expr exponent =
        select(is_plain, guess, 0) + cast(Type::Int64, le(constant(Type::Float64, 1), scaled));
    return cast(Type::Int32, select(is_plain, exponent, 0));
  };
  const Array exponent = x.map(Type::Int32, exponent_of).stored();
  return Tuple{{np("ldexp", {x, np("negative", {exponent})}), from_array(exponent)}};
}

Builtin ufunc_row(const Ufunc& ufunc) {
  const auto run = [&ufunc](const Call& c) {
    Values operands = with_plain_operands(ufunc.inputs == 1 ? Values{c[0]} : Values{c[0], c[1]});
    operands.push_back(c["out"]);
    return dispatch_contents(operands, [&](const Values& chosen) {
      Value result = apply_ufunc(ufunc, {chosen.begin(), chosen.end() - 1}, c["dtype"]);
      const std::string casting = to_text(c["casting"]);
      if (casting != "same_kind" && casting != "unsafe") unsupported("casting='" + casting + "'");
      if (casting == "unsafe" && chosen.back().is<Array>())
        result = to_array(result).cast(chosen.back().as<Array>()->type());
      return deliver(result, chosen.back(), ufunc.name, c["where"]);
    });
  };
  const std::string inputs = ufunc.inputs == 1 ? "x" : "x1, x2";
  return {"numpy." + std::string(ufunc.name),
          inputs + ", out=None, *, where=True, casting='same_kind', dtype=None", run,
          Builtin::TakesChoices};
}

}  // namespace

Expr by_euclid(std::string_view name, const Expr& a, const Expr& b) {
  // Unsigned, since the lowest integer has no negation.
  const auto size = [](const Expr& x) {
    const Expr wide = cast(is_unsigned(x.type()) ? Type::UInt64 : Type::Int64, x);
    return code().let("size", cast(Type::UInt64, ir::apply(Op::Abs, {wide}, ir::Rule::Wraps)));
  };
  const Expr first = size(a);
  const Expr second = size(b);
  const ir::Buffer kept = code().cell("kept", first);
  const ir::Buffer rest = code().cell("rest", second);
  const ir::Label done("done");
  const ir::Stmt step = code().nested([&] {
    const Expr divisor = code().let("divisor", load(rest));
    code().when(negation(nonzero(divisor)), [&] { code().add(ir::Leave{done}); });
    code().store(rest, {}, ir::apply(Op::Rem, {load(kept), divisor}));
    code().store(kept, {}, divisor);
  });
  code().add(ir::Block{done, {ir::While{step}, code().location()}});
  return cast(a.type(), name == "gcd" ? load(kept) : times(floor_div(first, load(kept)), second));
}

std::vector<Type> loop_types(std::string_view ufunc, const Values& operands, const Value& dtype) {
  const nb::object function = object_at("numpy." + std::string(ufunc));
  const bool all_weak = std::ranges::all_of(operands, is_weak) && dtype.is_none();
  nb::list given;
  nb::list wanted;
  for (const Value& operand : operands) {
    if (is_weak(operand) && !all_weak) {
      given.append(object_at(type_name(operand)));
    } else {
      given.append(dtype_of(promote({operand})));
    }
    wanted.append(nb::none());
  }
  for (int k = nb::cast<int>(function.attr("nout")); k > 0; --k) {
    given.append(nb::none());
    wanted.append(dtype.is_none() ? nb::none() : dtype_of(to_type(dtype, {})));
  }
  const nb::object resolved = attempt([&] {
    return function.attr("resolve_dtypes")(nb::tuple(given),
                                           nb::arg("signature") = nb::tuple(wanted));
  });
  std::vector<Type> types;
  for (const nb::handle type : resolved) types.push_back(type_of_dtype(type));
  return types;
}

Value apply_ufunc(const Ufunc& ufunc, const Values& given, const Value& dtype) {
  Values operands = given;
  for (Value& operand : operands) {
    if (!operand.is<Number>() && !is_weak(operand)) operand = to_array(operand);
  }
  const bool is_power = ufunc.name == "power";
  if (is_power && operands[1].is<Number>()) {
    operands[1] = Number{settled(operands[1].as<Number>()->expr), operands[1].as<Number>()->python};
  }
  const std::vector<Type> types = loop_types(ufunc.name, operands, dtype);
  Arrays arrays;
  for (int k = 0; k < ufunc.inputs; ++k) arrays.push_back(operand_in(operands[k], types[k], ufunc));
  if (compares(ufunc) && arrays[0].type() != arrays[1].type()) {
    for (int k = 0; k < 2; ++k) {
      const Array& other = arrays[1 - k];
      const auto known = integer_of(operands[k]);
      // A constant that the other's type holds is compared in that type.
      if (known && is_weak(operands[k]) && cast(other.type(), *known).integer() == known) {
        arrays[k] = arrays[k].cast(other.type());
      }
    }
    for (Array& array : arrays) {
      if (arrays[0].type() == arrays[1].type()) break;
      if (is_float(arrays[0].type()) || is_float(arrays[1].type())) {
        array = array.cast(Type::Float64);
      } else if (array.type() != Type::UInt64) {
        array = array.cast(Type::Int64);
      }
    }
  }
  if (is_power && is_signed(types[1])) {
    const auto is_allowed = [](const Expr& x) { return le(constant(x.type(), 0), x); };
    if (arrays[1].rank() != 0) arrays[1].stored("exponent");
    check_all(arrays[1].map(Type::Bool, is_allowed), "ValueError",
              "Integers to negative integer powers are not allowed.");
  }
  return from_array(elementwise(types.back(), arrays, ufunc.element));
}

Array as_output(const Array& result, const Array& out, std::string_view name) {
  if (!casts_within_kind(result.type(), out.type())) {
    fail("UFuncTypeError", {"Cannot cast ufunc '{}' output from dtype('{}') to dtype('{}') with "
                            "casting rule 'same_kind'",
                            {name, result.type(), out.type()}});
  }
  if (result.rank() > out.rank()) {
    fail("ValueError", {"non-broadcastable output operand with shape {} doesn't match the "
                        "broadcast shape {}",
                        {out.shape(), result.shape()}});
  }
  return fitted(result, out.shape()).cast(out.type());
}

Value deliver(const Value& result, const Value& out, std::string_view name, const Value& where) {
  if (out.is_none()) return result;
  const Value target = out.is<Tuple>() ? exactly(out, 1)[0] : out;
  const auto* array = target.as<Array>();
  if (array == nullptr) fail("TypeError", "return arrays must be of ArrayType");
  Array value = as_output(to_array(result), array->stored(), name);
  if (integer_of(where) != 1) {
    value = elementwise(array->type(), {to_array(where, Type::Bool), value, *array},
                        [](const Exprs& x) { return select(x[0], x[1], x[2]); });
    value = as_output(value, *array, name);
  }
  assign(*array, value);
  return target;
}

Builtins ufunc_builtins() {
  Builtins rows;
  for (const Ufunc& ufunc : ufuncs()) rows.push_back(ufunc_row(ufunc));
  const auto quotient_and_rest = [](const Call& c) {
    materialise(Tuple{{c[0], c[1]}}, "tmp");
    return Tuple{{np("floor_divide", {c[0], c[1]}), np("remainder", {c[0], c[1]})}};
  };
  const auto one = [](const std::string& name, Value (*run)(const Call&)) {
    return Builtin{"numpy." + name, "x1, x2, out=None, *, where=True",
                   [=](const Call& c) { return deliver(run(c), c["out"], name, c["where"]); }};
  };
  const auto two = [](const std::string& name, const std::string& inputs,
                      const std::function<Value(const Call&)>& run) {
    const auto both_delivered = [=](const Call& c) -> Value {
      if (!c.has("out")) return run(c);
      if (!c["out"].is<Tuple>()) fail("TypeError", "'out' must be a tuple of arrays");
      const Values out = exactly(c["out"], 2);
      const Values results = exactly(run(c), 2);
      return Tuple{{deliver(results[0], out[0], name), deliver(results[1], out[1], name)}};
    };
    return Builtin{"numpy." + name, inputs + ", *, out=None", both_delivered};
  };
  rows.insert(rows.end(), {two("divmod", "x1, x2", quotient_and_rest), one("gcd", greatest_divisor),
                           one("lcm", least_multiple), two("modf", "x", fraction_and_whole),
                           two("frexp", "x", mantissa_and_exponent)});
  return rows;
}

}  // namespace treadle::python
