#include "frontend/python/language/calls.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/python/core/constants.h"
#include "frontend/python/core/limits.h"
#include "frontend/python/core/program.h"
#include "frontend/python/core/state.h"
#include "frontend/python/language/attributes.h"
#include "frontend/python/language/containers.h"
#include "frontend/python/language/frame.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/table.h"
#include "frontend/python/linkage/inputs.h"
#include "frontend/python/linkage/results.h"

namespace treadle::python {
namespace {

/// Gives the parameters their values. Returns what Python would object to, if anything.
std::string bind_parameters(const Function& function, const Arguments& arguments, Scope& scope) {
  const Node declared = function.definition.node["args"];
  const std::vector<std::string> names = parameter_names(declared);
  const size_t only_positional = declared.list("posonlyargs").size();
  const size_t positional = only_positional + declared.list("args").size();
  const size_t named = positional + declared.list("kwonlyargs").size();
  std::vector<std::optional<Value>> values(names.size());

  const Values& given = arguments.positional;
  const auto taken = static_cast<ptrdiff_t>(std::min(positional, given.size()));
  std::copy_n(given.begin(), taken, values.begin());
  if (declared["vararg"]) {
    values[named] = Tuple{{given.begin() + taken, given.end()}};
  } else if (given.size() > positional) {
    return fmt::format("takes {} positional argument{} but {} were given", positional,
                       positional == 1 ? "" : "s", given.size());
  }
  const Value extra = declared["kwarg"] ? new_dict() : Value();
  if (declared["kwarg"]) values.back() = extra;
  for (const auto& [name, value] : arguments.keywords) {
    const size_t k = std::ranges::find(names, name) - names.begin();
    if (k >= only_positional && k < named) {
      if (values[k]) return fmt::format("got multiple values for argument '{}'", name);
      values[k] = value;
    } else if (declared["kwarg"]) {
      set_item(extra, text_value(name), value);
    } else {
      return fmt::format("got an unexpected keyword argument '{}'", name);
    }
  }
  for (size_t k = 0; k < names.size(); ++k) {
    std::optional<Value> value = values[k];
    if (const Value defaults = value ? Value() : function.defaults(k >= positional);
        defaults.is<Tuple>()) {
      const Values& items = defaults.as<Tuple>()->items;
      if (positional - k <= items.size()) value = items[items.size() - (positional - k)];
    } else if (!defaults.is_none()) {
      value = find_entry(defaults, text_value(names[k]));
    }
    if (!value) return fmt::format("missing a required argument: '{}'", names[k]);
    set(scope.variables.at(names[k]), *value);
  }
  return {};
}

Value run_function(const Function& function, const Arguments& arguments, bool outermost) {
  const Node& node = function.definition.node;
  State& s = state();
  if (s.calls.size() >= limits::call_depth) {
    refuse(
        fmt::format("cannot compile calls that are nested more than {} deep", limits::call_depth),
        "A recursion must end by shapes or integer arguments, within that depth. Use a loop.");
  }
  const auto scope = std::make_shared<Scope>(node, function.outer, function.owner);
  if (std::string fault = bind_parameters(function, arguments, *scope); !fault.empty()) {
    fault = (node.is("Lambda") ? "<lambda>" : node.text("name")) + "() " + fault;
    if (outermost) throw nb::type_error(fault.c_str());
    fail("TypeError", fault.c_str());
  }
  Frame frame(function.definition, scope);
  if (scope->names.yields && !outermost) {
    return new_iterator([frame](Consumer consumer) mutable { frame.produce(consumer); });
  }
  std::vector<PyObject*> calls = s.calls;
  calls.push_back(node.handle().ptr());
  const Scoped inside(s.calls, calls);
  return frame.run(outermost);
}

Function python_function(const Object& object) {
  return {state().sources->definition_of(object.object), nullptr, object,
          [object](bool keyword_only) { return state().inputs->defaults(object, keyword_only); }};
}

std::string module_of(nb::handle object) {
  return nb::str(nb::getattr(object, "__module__", nb::str(""))).c_str();
}

/// Whether it is part of a library that is not written in the Python that compiles.
bool is_foreign(nb::handle object) {
  if (PyMethod_Check(object.ptr())) {
    const nb::handle function = PyMethod_GET_FUNCTION(object.ptr());
    return is_foreign(function) || is_library_object(PyMethod_GET_SELF(object.ptr()));
  }
  if (module_of(object).starts_with("numba.")) return true;
  if (!PyFunction_Check(object.ptr())) return is_library_object(object);
  const std::string module = module_of(object);
  const std::string package = module.substr(0, module.find('.'));
  if (package == "numpy" || package == "scipy") return true;
  // A module of the user's may have the name of a standard one.
  const std::string file = nb::str(object.attr("__code__").attr("co_filename")).c_str();
  const std::string standard = nb::str(object_at("functools.__file__")).c_str();
  return file.starts_with("<frozen") ||
         (file.starts_with(standard.substr(0, standard.rfind('/') + 1)) &&
          file.find("-packages/") == std::string::npos);
}

/// A constant function that may run now if its arguments are constants, such as "a".upper.
bool is_pure_method(nb::handle object) {
  const nb::object self = nb::getattr(object, "__self__", nb::none());
  return !self.is_none() && is_plain_value(self);
}

[[noreturn]] void refuse_function(nb::handle object) {
  std::string name = nb::str(nb::getattr(object, "__name__", object)).c_str();
  std::string module = module_of(object);
  const nb::object self = nb::getattr(object, "__self__", nb::none());
  if (module.starts_with("numpy.random") || module_of(self).starts_with("numpy.random") ||
      module_of(self) == "random") {
    refuse("cannot compile random numbers",
           "Draw them outside the function, and pass them in as an array.");
  }
  if (name == "prange") refuse("cannot compile prange", "Use `range`: parallel loops are found.");
  if (name == "print") refuse("cannot compile print", "Return the value, and print it outside.");
  if (module.starts_with("numpy")) module.replace(0, 5, "np");
  if (!module.empty() && module != "builtins" && module != "None") {
    name = module + "." + name;
  } else if (is_instance(object, "numpy.ufunc")) {
    name = "the ufunc `" + name + "`, which is not NumPy's own";
  }
  refuse(
      "cannot compile " + name,
      "Call it outside the function, and pass the result in. docs/numpy.md lists what compiles.");
}

Value call_object(const Object& callee, const Arguments& arguments) {
  const nb::handle object = callee.object;
  if (const Builtin* builtin = find_builtin(object)) return builtin->call(arguments);
  if (is_pure_method(object)) return fold_call(object, arguments);
  if (is_foreign(object)) refuse_function(object);
  if (PyFunction_Check(object.ptr())) return inline_call(python_function(callee), arguments);
  if (PyType_Check(object.ptr())) return construct(callee, arguments);
  const auto part = [&](const char* name) { return get_attribute(callee, name); };
  if (PyMethod_Check(object.ptr())) {
    return call(partial(part("__func__"), {{part("__self__")}}), arguments);
  }
  if (is_instance(object, "functools.partial")) {
    const Arguments given{items_of(part("args")), keywords_of(part("keywords"))};
    return call(partial(part("func"), given), arguments);
  }
  if (module_of(object.type()).starts_with("treadle.")) return call(part("__wrapped__"), arguments);
  if (PyCallable_Check(object.ptr()) == 0)
    fail("TypeError", {"'{}' object is not callable", {type_name(callee)}});
  if (!special_method(callee, "__call__") && nb::hasattr(object, "__wrapped__")) {
    refuse("cannot compile a call of a " + type_name(callee) + ", which is not written in Python",
           "Take the decorator off the function, or call its `__wrapped__`.");
  }
  return call(part("__call__"), arguments);
}

}  // namespace

void refuse_unless_callable(const Value& callee) {
  const auto* object = callee.as<Object>();
  if (object == nullptr || find_builtin(object->object) || is_pure_method(object->object)) return;
  if (is_foreign(object->object)) refuse_function(object->object);
}

Value call(const Value& callee, const Arguments& arguments) {
  return dispatch(callee, [&](const Value& chosen) {
    if (const auto* callable = chosen.as<Callable>()) return callable->call(arguments);
    if (const auto* object = chosen.as<Object>()) return call_object(*object, arguments);
    if (const auto method = special_method(chosen, "__call__")) return call(*method, arguments);
    fail("TypeError", {"'{}' object is not callable", {type_name(chosen)}});
  });
}

Value inline_call(const Function& function, const Arguments& arguments) {
  return run_function(function, arguments, false);
}

void call_outermost(const Value& callee, const Arguments& arguments) {
  const auto* object = callee.as<Object>();
  if (object != nullptr && PyFunction_Check(object->object.ptr()) && !is_foreign(object->object)) {
    run_function(python_function(*object), arguments, true);
  }
  return_to_caller(call(callee, arguments));
}

Value partial(const Value& function, Arguments given) {
  Values held = given.positional;
  held.push_back(function);
  for (const auto& [name, value] : given.keywords) held.push_back(value);
  const auto run = [function, given = std::move(given)](const Arguments& more) {
    Arguments all = given;
    all.positional.insert(all.positional.end(), more.positional.begin(), more.positional.end());
    for (const auto& keyword : more.keywords) {
      std::erase_if(all.keywords, [&](const auto& own) { return own.first == keyword.first; });
      all.keywords.push_back(keyword);
    }
    return call(function, all);
  };
  return Callable{run, now(), held};
}

}  // namespace treadle::python
