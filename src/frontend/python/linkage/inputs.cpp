#include "frontend/python/linkage/inputs.h"

#include <fmt/core.h>

#include "frontend/python/core/constants.h"
#include "frontend/python/core/limits.h"
#include "frontend/python/core/program.h"
#include "frontend/python/core/state.h"

namespace treadle::python {
namespace {

using Fetch = Step::Fetch;
using Test = Step::Test;

void limit_items(size_t count, const std::string& path) {
  if (count <= limits::items) return;
  refuse(fmt::format("cannot compile a use of `{}`, which has more than {} items", path,
                     limits::items),
         "Make it a NumPy array outside the function.");
}

}  // namespace

nb::object Inputs::interned(const std::string& name) {
  return nb::steal(PyUnicode_InternFromString(name.c_str()));
}

std::optional<Value> Inputs::read(Step step, const std::string& path, bool steady) {
  const auto key = std::tuple(step.fetch, step.from, step.index, step.key.ptr());
  if (const auto known = known_.find(key); known != known_.end())
    return found_[known->second].value;
  PyObject* object = step.fetch_from(args_, objects_.data());
  if (object == nullptr) return std::nullopt;
  if (depth_ > limits::call_depth)
    unsupported(fmt::format("`{}`, which holds itself or is nested more than {} deep",
                            path.substr(0, path.find('[')), limits::call_depth));
  const Scoped deeper(depth_, depth_ + 1);
  const int source = static_cast<int>(steps_.size());
  step.expected = nb::borrow(object);
  steps_.push_back(std::move(step));
  objects_.push_back(object);
  found_.push_back({path, steady});
  const Value value = import(source);
  known_.emplace(key, source);
  return found_[source].value = value;
}

void Inputs::require(int source, Test test, nb::handle expected) {
  steps_[source].test = test;
  steps_[source].expected = nb::borrow(expected);
}

Value Inputs::import(int source) {
  const nb::handle object = objects_[source];
  if (object.is_none()) return {};
  if (PyFunction_Check(object.ptr())) {
    require(source, Test::HasCode, object.attr("__code__"));
    return Object{nb::borrow(object), source};
  }
  if (PyModule_Check(object.ptr()) || PyType_Check(object.ptr())) return Object{nb::borrow(object)};
  if (PyTuple_Check(object.ptr()) || PyList_CheckExact(object.ptr())) return sequence(source);
  if (PyDict_Check(object.ptr())) return dictionary(source);
  if (is_plain_value(object)) {
    require(source, Test::Equals, object);
    return from_constant(object);
  }
  std::string path = found_[source].path;
  if (const int earlier = paths_[path]++; earlier != 0) path += fmt::format("#{}", earlier);
  if (const auto input = specialiser_.describe(object, path)) return parameter(source, *input);
  if (is_library_object(object)) return Object{nb::borrow(object)};
  require(source, Test::HasType, object.type());
  return Object{nb::borrow(object), source};
}

Value Inputs::parameter(int source, const Input& input) {
  State& s = state();
  const nb::handle object = objects_[source];
  require(source, Test::HasType, object.type());
  steps_[source].input = static_cast<int>(s.function.parameters.size());
  s.function.parameters.push_back(input.parameter);

  if (const auto* var = std::get_if<ir::Var>(&input.parameter)) {
    s.parameters.insert(var->id());
    if (var->hint() && !input.varies) s.pinnable.insert(*var);
    // Most integers are small, which proves that most arithmetic on them does not overflow.
    if (var->type() == Type::Int64) expect(within(*var, INT32_MIN, int64_t{INT32_MAX} + 1));
    return Number{*var, !is_numpy_scalar(object)};
  }
  const auto& array = std::get<ir::ArrayParameter>(input.parameter);
  s.parameters.insert(array.buffer.id());
  for (const Expr& entry : joined(array.layout.shape, array.layout.strides)) {
    walk(entry, [&](const Expr& part) {
      if (part.var() != nullptr) s.parameters.insert(part.var()->id());
    });
  }
  for (const Expr& extent : array.layout.shape) {
    if (extent.constant() != nullptr) continue;
    s.lasting.push_back(within(extent, 0, int64_t{1} << 48));
    s.facts.assume(s.lasting.back());
    expect(le(2, extent));
  }
  const Array result = Array::whole(array.buffer, array.layout);
  callers_arrays_.push_back({result, source});
  return result;
}

Value Inputs::sequence(int source) {
  const nb::handle object = objects_[source];
  const Found found = found_[source];
  const bool is_tuple = PyTuple_Check(object.ptr());
  const Py_ssize_t size = Py_SIZE(object.ptr());
  limit_items(size, found.path);
  const bool is_fixed = is_tuple && found.steady;
  if (!is_fixed) require(source, Test::HasItems, object.type());
  steps_[source].size = size;
  Values items;
  for (Py_ssize_t k = 0; k < size; ++k) {
    const nb::handle item = PySequence_Fast_GET_ITEM(object.ptr(), k);
    if (is_fixed && is_immutable(item)) {
      items.push_back(from_constant(item));
    } else {
      const std::string path = fmt::format("{}[{}]", found.path, k);
      items.push_back(read({Fetch::Item, source, k}, path, is_fixed).value_or(Value()));
    }
  }
  if (!is_tuple) return callers_container(Container::List, source, std::move(items));
  return Tuple{items, PyTuple_CheckExact(object.ptr()) ? nb::object() : nb::borrow(object.type())};
}

Value Inputs::dictionary(int source) {
  const auto dict = nb::borrow<nb::dict>(objects_[source]);
  const std::string path = found_[source].path;
  limit_items(dict.size(), path);
  require(source, Test::HasKeys, nb::tuple(dict.keys()));
  Values pairs;
  for (const auto [key, item] : dict) {
    const std::string inner = fmt::format("{}[{}]", path, nb::repr(key).c_str());
    const auto value = read({Fetch::Entry, source, 0, nb::borrow(key)}, inner, false);
    pairs.emplace_back(Tuple{{from_constant(key), value.value_or(Value())}});
  }
  return callers_container(Container::Dict, source, std::move(pairs));
}

int Inputs::source_of(const Object& object) {
  if (object.source >= 0) return object.source;
  const nb::object name = nb::getattr(object.object, "__name__", nb::str("constant"));
  constant(object.object, nb::str(name).c_str());
  return known_.at({Fetch::Constant, -1, 0, object.object.ptr()});
}

Value Inputs::argument(size_t index, const std::string& name) {
  return read({Fetch::Argument, -1, static_cast<Py_ssize_t>(index)}, name, false).value_or(Value());
}

Value Inputs::constant(nb::handle object, const std::string& path) {
  return read({Fetch::Constant, -1, 0, nb::borrow(object)}, path, true).value_or(Value());
}

std::optional<Value> Inputs::global(const Object& function, const std::string& name) {
  return read({Fetch::Global, source_of(function), 0, interned(name)}, name, true);
}

std::optional<Value> Inputs::free_variable(const Object& function, const std::string& name) {
  Py_ssize_t index = 0;
  for (const nb::handle variable : function.object.attr("__code__").attr("co_freevars")) {
    if (name != nb::str(variable).c_str()) {
      ++index;
    } else if (auto value = read({Fetch::Cell, source_of(function), index}, name, false)) {
      return value;
    } else {
      refuse("the variable `" + name + "` has no value yet", "Assign it before the call.");
    }
  }
  return std::nullopt;
}

Value Inputs::defaults(const Object& function, bool keyword_only) {
  const int source = source_of(function);
  const Found found = found_[source];
  return read({keyword_only ? Fetch::KeywordDefaults : Fetch::Defaults, source},
              found.path + (keyword_only ? ".__kwdefaults__" : ".__defaults__"), found.steady)
      .value_or(Value());
}

void Inputs::fix(const Object& object) {
  if (object.source < 0) return;
  steps_.push_back({.fetch = Fetch::Same, .from = object.source, .expected = object.object});
  objects_.push_back(object.object.ptr());
  found_.emplace_back();
}

Tables Inputs::fix_tables(const ir::Function& function) {
  Tables tables;
  for (int source = 0, count = static_cast<int>(steps_.size()); source < count; ++source) {
    const int input = steps_[source].input;
    const auto* array =
        input < 0 ? nullptr : std::get_if<ir::ArrayParameter>(&function.parameters[input]);
    if (array == nullptr || array->writes || !found_[source].steady) continue;
    const Type type = array->buffer.type();
    const int64_t size = product(array->layout.shape).integer().value_or(0);
    const nb::handle object = objects_[source];
    if (!is_integer(type) || size < 1 || size > largest_table ||
        !is_instance(object, "numpy.ndarray") || !gives_offsets(function, array->buffer)) {
      continue;
    }
    const auto bytes = nb::cast<nb::bytes>(object.attr("tobytes")());
    const Step step{
        .fetch = Fetch::Same, .from = source, .test = Test::HasBytes, .expected = bytes};
    if (!step.passes(object.ptr(), objects_.data())) continue;
    for (int64_t k = 0; k < size; ++k)
      tables[array->buffer].push_back(ir::Scalar::read(type, bytes.c_str() + k * size_of(type)));
    steps_.push_back(step);
    objects_.push_back(object.ptr());
    found_.emplace_back();
  }
  return tables;
}

}  // namespace treadle::python
