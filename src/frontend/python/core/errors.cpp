#include "frontend/python/core/errors.h"

#include <treadle/abi.h>

#include "frontend/python/core/program.h"

namespace treadle::python {

Message::Message(std::string_view format, std::initializer_list<Part> parts) {
  for (const Part& part : parts) {
    const size_t hole = format.find("{}");
    append(format.substr(0, hole));
    append(part);
    format.remove_prefix(hole + 2);
  }
  append(format);
}

void Message::append(const Part& part) {
  for (const char c : part.text) text_.append(c == '{' || c == '}' ? 2 : 1, c);
  if (part.is_shape) text_ += '(';
  for (size_t k = 0; k < part.numbers.size(); ++k) {
    if (k > 0) text_ += ',';
    if (const auto known = part.numbers[k].integer()) {
      text_ += std::to_string(*known);
    } else if (details_.size() < TR_MAX_DETAILS) {
      text_ += "{}";
      details_.push_back(cast(Type::Int64, part.numbers[k]));
    } else {
      text_ += '?';
    }
  }
  if (part.is_shape) text_ += part.numbers.size() == 1 ? ",)" : ")";
}

ir::Check Message::check(Expr condition, std::string exception) const {
  return {std::move(condition), std::move(exception), text_, details_};
}

NotConstant::NotConstant(std::string_view problem, std::string_view remedy, uint64_t birth)
    : CompileError(code().location(), problem, remedy), birth_(birth) {}

void check(const Expr& condition, std::string exception, const Message& message) {
  if (proves(condition)) return;
  const Expr left = simplified(condition);
  if (left.is_false()) fail(std::move(exception), message);
  if (!left.is_true()) emit({message.check(left, std::move(exception)), code().location()});
}

void insist(const Expr& condition, std::string exception, const Message& message) {
  if (!expect(condition)) check(condition, std::move(exception), message);
}

void fail(std::string exception, const Message& message) {
  throw PathEnds{{message.check(ir::boolean(false), std::move(exception)), code().location()}};
}

nb::object attempt(FunctionRef<nb::object()> python) {
  try {
    return python();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    fail(exception_name(error.type()), nb::str(error.value()).c_str());
  }
}

std::string exception_name(nb::handle type) {
  for (const nb::handle base : type.attr("__mro__")) {
    const std::string module = nb::str(base.attr("__module__")).c_str();
    if (module == "builtins") return nb::str(base.attr("__name__")).c_str();
    const std::string path = nb::str(base.attr("__qualname__")).c_str();
    const bool is_private = module.starts_with("numpy.") && module.find("._") != std::string::npos;
    nb::object found = nb::borrow(PyDict_GetItemString(PyImport_GetModuleDict(), module.c_str()));
    for (const nb::handle part : base.attr("__qualname__").attr("split")(".")) {
      if (found) found = nb::getattr(found, part, nb::handle());
    }
    if (!is_private && found.is(base)) return module + ":" + path;
  }
  return "Exception";
}

void refuse(std::string_view problem, std::string_view remedy) {
  throw CompileError(code().location(), problem, remedy);
}

void unsupported(std::string_view what) {
  refuse("cannot compile " + std::string(what),
         "Do that outside the function, and pass the result in. "
         "docs/numpy.md lists what compiles.");
}

}  // namespace treadle::python
