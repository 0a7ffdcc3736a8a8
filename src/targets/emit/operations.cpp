#include "targets/emit/operations.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace treadle::targets {
namespace {

using Binding = Code::Binding;
using ir::Op;
using ir::Type;

std::string_view operator_of(Op op) {
  switch (op) {
    case Op::Add: return "+";
    case Op::Sub:
    case Op::Neg: return "-";
    case Op::Mul: return "*";
    case Op::Div: return "/";
    case Op::And: return "&";
    case Op::Or: return "|";
    case Op::Xor: return "^";
    case Op::Not: return "~";
    case Op::Eq: return "==";
    case Op::Ne: return "!=";
    case Op::Lt: return "<";
    case Op::Le: return "<=";
    default: return {};
  }
}

Code number(std::string text) {
  const Binding binding = text.starts_with('-') ? Binding::Prefix : Binding::Atom;
  return {std::move(text), binding};
}

Code integer_literal(Type type, int64_t value) {
  if (type == Type::UInt32) return {fmt::format("{}u", value)};
  if (type == Type::UInt64) return {fmt::format("{}ull", static_cast<uint64_t>(value))};
  // C has no negative literals, and the least value has no positive counterpart.
  const bool least =
      value == std::numeric_limits<int32_t>::min() || value == std::numeric_limits<int64_t>::min();
  Code code = least ? Code{fmt::format("({} - 1)", value + 1)} : number(std::to_string(value));
  code.narrow = type == Type::Int64 && std::in_range<int32_t>(value);
  return code;
}

}  // namespace

std::string Code::bound(Binding needed) const {
  return binding <= needed ? text : fmt::format("({})", text);
}

Code infix(const Code& a, std::string_view symbol, const Code& b) {
  const auto joined = [&](Binding left, Binding right, Binding whole) {
    return Code{fmt::format("{} {} {}", a.bound(left), symbol, b.bound(right)), whole};
  };
  if (symbol == "*" || symbol == "/" || symbol == "%") {
    return joined(Binding::Product, Binding::Prefix, Binding::Product);
  }
  if (symbol == "+" || symbol == "-") return joined(Binding::Sum, Binding::Product, Binding::Sum);
  if (symbol == "==" || symbol == "!=" || symbol == "<" || symbol == "<=") {
    return joined(Binding::Sum, Binding::Sum, Binding::Comparison);
  }
  // Few readers know how the other operators bind.
  const Binding side = symbol == "&&" || symbol == "||" ? Binding::Comparison : Binding::Prefix;
  return joined(side, side, Binding::Loose);
}

Code converted(std::string_view type, const Code& value) {
  return {fmt::format("({}){}", type, value.bound(Binding::Prefix)), Binding::Prefix};
}

Code Operations::call(std::string_view stem, Type type, const Codes& arguments) const {
  std::string text = prelude_.use(fmt::format("tr_{}_{}", stem, type_suffix(type))) + '(';
  for (const Code& argument : arguments) {
    text.append(&argument == arguments.data() ? "" : ", ").append(argument.text);
  }
  return {text + ')'};
}

Code Operations::float_literal(Type type, double value) const {
  if (!std::isfinite(value)) {
    const Code size = call(std::isnan(value) ? "nan" : "infinity", type, {});
    return std::signbit(value) ? Code{"-" + size.text, Binding::Prefix} : size;
  }
  // The shortest digits that read back as the same value.
  std::string text = type == Type::Float32 ? fmt::format("{}", static_cast<float>(value))
                                           : fmt::format("{}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return number(type == Type::Float32 ? text + 'f' : text);
}

Code Operations::literal(const ir::Scalar& value) const {
  const double real = value.number.real();
  if (!is_inexact(value.type)) return integer_literal(value.type, value.integer);
  if (value.type == Type::Float16) {
    uint16_t bits = 0;
    value.write(&bits);
    return {fmt::format("0x{:04x} /* {} */", bits, static_cast<float>(real))};
  }
  if (is_float(value.type)) return float_literal(value.type, real);
  const Type part = part_type(value.type);
  return call("make", value.type,
              {float_literal(part, real), float_literal(part, value.number.imag())});
}

Code Operations::cast(Type to, Type from, const Code& value) const {
  if (to == from) return value;
  if (is_complex(from)) {
    if (to == Type::Bool) return call("nonzero", from, {value});
    if (is_complex(to)) return call(fmt::format("{}_from", type_suffix(to)), from, {value});
    return cast(to, part_type(from), call("real", from, {value}));
  }
  if (is_complex(to)) return call("make", to, {cast(part_type(to), from, value), {"0"}});
  if (from == Type::Float16) return cast(to, Type::Float32, call("f32_from", from, {value}));
  if (to == Type::Float16) {
    // An integer that float32 would round lies beyond float16 anyway.
    const Type via = from == Type::Float64 ? from : Type::Float32;
    return call("f16_from", via, {cast(via, from, value)});
  }
  if (to == Type::Bool) return infix(value, "!=", {"0"});
  // gcc cannot vectorise this conversion in one step.
  if (from == Type::Bool && is_float(to) && side_ == Side::Host) {
    return converted(value_type(to), converted("int32_t", value));
  }
  if (is_float(from) && is_integer(to)) {
    if (size_of(to) == 8 || to == Type::Int32) {
      return call(fmt::format("{}_from", type_suffix(to)), from, {value});
    }
    const Type via = to == Type::UInt32 ? Type::Int64 : Type::Int32;
    return converted(value_type(to), cast(via, from, value));
  }
  return converted(value_type(to), value);
}

bool Operations::has_operator(Op op, Type type, ir::Rule rule) const {
  if (operator_of(op).empty() || is_complex(type) || type == Type::Float16) return false;
  const bool arithmetic = op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Neg;
  if (!is_integer(type) || (!arithmetic && op != Op::Not)) return true;
  // C works on smaller types as on `int`. The host's compiler is told that signed integers wrap.
  const bool wraps = is_unsigned(type) || side_ == Side::Host;
  return size_of(type) >= 4 && (wraps || rule != ir::Rule::Wraps);
}

Code Operations::apply_in_float32(Op op, Codes operands) const {
  for (Code& operand : operands) operand = cast(Type::Float32, Type::Float16, operand);
  const Code result = apply(op, Type::Float32, std::move(operands), ir::Rule::Exact);
  const bool test = info(op).gives == ir::OpInfo::Gives::Bool;
  return test ? result : cast(Type::Float16, Type::Float32, result);
}

Code Operations::apply(Op op, Type type, Codes operands, ir::Rule rule) const {
  const std::string_view name = info(op).name;
  if (type == Type::Float16 && !prelude_.defines(fmt::format("tr_{}_f16", name))) {
    return apply_in_float32(op, std::move(operands));
  }
  if (op == Op::MakeComplex) {
    return call("make", type == Type::Float32 ? Type::Complex64 : Type::Complex128, operands);
  }
  if (!has_operator(op, type, rule)) return call(name, type, operands);
  if (info(op).gives == ir::OpInfo::Gives::Same && std::ranges::all_of(operands, &Code::narrow)) {
    operands[0] = converted(value_type(type), operands[0]);
  }
  if (op == Op::Mul && is_float(type) && side_ == Side::Host) {
    const Code product = infix(operands[0], "*", operands[1]);
    return {fmt::format("{}({})", prelude_.use("TR_ROUNDED"), product.text)};
  }
  if (operands.size() == 2) return infix(operands[0], operator_of(op), operands[1]);
  const std::string_view symbol = type == Type::Bool ? "!" : operator_of(op);
  return {fmt::format("{}{}", symbol, operands[0].bound(Binding::Atom)), Binding::Prefix};
}

}  // namespace treadle::targets
