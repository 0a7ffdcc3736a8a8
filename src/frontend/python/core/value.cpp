#include "frontend/python/core/value.h"

#include <algorithm>

#include "frontend/python/core/program.h"

namespace treadle::python {

Value::Value(const Expr& number) : Value(Number{number, true}) {}

Expr Sequence::length() const { return at_least_zero(end - begin); }

bool Choice::all_numbers() const {
  return std::ranges::all_of(cases, [](const Case& which) { return which.value.is<Number>(); });
}

std::string type_name(const Value& value) {
  switch (value.kind()) {
    case Kind::None: return "NoneType";
    case Kind::Number: {
      const Number& number = *value.as<Number>();
      if (!number.python) return "numpy." + std::string(name_of(number.type()));
      if (number.type() == Type::Bool) return "bool";
      if (is_integer(number.type())) return "int";
      return is_float(number.type()) ? "float" : "complex";
    }
    case Kind::Array: return "numpy.ndarray";
    case Kind::Tuple: return "tuple";
    case Kind::Slice: return "slice";
    case Kind::Range: return "range";
    case Kind::Container: {
      const Container& container = *value.as<Container>();
      if (container.type) return nb::str(container.type.attr("__name__")).c_str();
      return container.sort == Container::List ? "list" : "dict";
    }
    case Kind::Object: return Py_TYPE(value.as<Object>()->object.ptr())->tp_name;
    case Kind::Callable: return "function";
    case Kind::Iterator: return "generator";
    default: return "value whose type depends on the path taken";
  }
}

std::optional<int64_t> integer_of(const Value& value) {
  return value.is<Number>() ? value.as<Number>()->expr.integer() : std::nullopt;
}

std::optional<std::string> text_of(const Value& value) {
  const auto* object = value.as<Object>();
  if (object == nullptr || !nb::isinstance<nb::str>(object->object)) return std::nullopt;
  return nb::borrow<nb::str>(object->object).c_str();
}

Value text_value(std::string_view text) { return Object{nb::str(text.data(), text.size())}; }

bool is_ellipsis(const Value& value) {
  return value.is<Object>() && value.as<Object>()->object.ptr() == Py_Ellipsis;
}

}  // namespace treadle::python
