#include "frontend/python/language/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "frontend/python/core/constants.h"
#include "frontend/python/core/program.h"
#include "frontend/python/flow/join.h"
#include "frontend/python/language/containers.h"
#include "frontend/python/language/iteration.h"

namespace treadle::python {
namespace {

struct Parameter {
  std::string name;
  std::string_view fallback;
  bool keyword_only = false;
  bool takes_rest = false;
  bool takes_keywords = false;
};

std::vector<Parameter> parameters_in(std::string_view signature) {
  std::vector<Parameter> parameters;
  bool keyword_only = false;
  while (!signature.empty()) {
    std::string_view text = signature.substr(0, signature.find(", "));
    signature.remove_prefix(std::min(text.size() + 2, signature.size()));
    const bool starred = text.starts_with('*');
    const bool doubly = text.starts_with("**");
    text.remove_prefix(doubly ? 2 : starred ? 1 : 0);
    const size_t equals = std::min(text.find('='), text.size());
    if (!text.empty()) {
      parameters.push_back({std::string(text.substr(0, equals)),
                            text.substr(std::min(equals + 1, text.size())), keyword_only || doubly,
                            starred, doubly});
    }
    keyword_only |= starred;
  }
  return parameters;
}

Value literal_value(std::string_view text) {
  if (text == "None") return {};
  if (text == "...") return Object{nb::ellipsis()};
  if (text == "True" || text == "False") return text == "True";
  if (text.starts_with('\'')) return text_value(text.substr(1, text.size() - 2));
  const auto type = text.find_first_of(".e") == std::string_view::npos ? "int" : "float";
  return from_constant(object_at(type)(nb::str(text.data(), text.size())));
}

/// A choice between an integer of Python's and one of NumPy's, as the second.
Value as_one_integer(const Value& value) {
  const auto* choice = value.as<Choice>();
  const auto is_index = [](const Choice::Case& which) {
    return which.value.is<Number>() && which.value.as<Number>()->type() == Type::Int64;
  };
  if (choice == nullptr || !std::ranges::all_of(choice->cases, is_index)) return value;
  return Number{choice->cases[0].value.as<Number>()->expr};
}

Builtins all_of(std::initializer_list<Builtins> groups) {
  Builtins rows;
  for (const Builtins& group : groups) rows.insert(rows.end(), group.begin(), group.end());
  return rows;
}

std::string last_name(const std::string& name) { return name.substr(name.rfind('.') + 1); }

struct Lookup {
  std::map<std::string, const Builtin*, std::less<>> by_name;
  std::multimap<std::string, const Builtin*> by_last_name;
};

const Lookup& lookup() {
  static const Lookup result = [] {
    Lookup built;
    for (const Topic& topic : topics()) {
      for (const Builtin& row : topic.rows) {
        built.by_name.emplace(row.name, &row);
        built.by_last_name.emplace(last_name(row.name), &row);
        if (row.name.starts_with("numpy.") &&
            (row.flags & (Builtin::Method | Builtin::Attribute))) {
          built.by_name.emplace("ndarray." + last_name(row.name), &row);
        }
      }
    }
    return built;
  }();
  return result;
}

}  // namespace

const std::vector<Topic>& topics() {
  static const std::vector<Topic> all{
      {"Python", all_of({python_builtins(), iteration_builtins(), container_builtins()})},
      {"math and cmath", math_builtins()},
      {"Arrays and types", array_builtins()},
      {"Creation", all_of({creation_builtins(), grid_builtins()})},
      {"Shape", all_of({shape_builtins(), joining_builtins(), rearranging_builtins()})},
      {"Universal functions", all_of({ufunc_builtins(), ufunc_method_builtins()})},
      {"Other element-wise functions", elementwise_builtins()},
      {"Reductions and statistics", all_of({reduction_builtins(), statistics_builtins()})},
      {"Differences, interpolation and convolution", calculus_builtins()},
      {"Sorting, searching and counting", all_of({searching_builtins(), histogram_builtins()})},
      {"Products and linear algebra", all_of({product_builtins(), linalg_builtins()})},
      {"Fourier transforms", fft_builtins()},
  };
  return all;
}

const Builtin* find_builtin(std::string_view name) {
  const auto found = lookup().by_name.find(name);
  return found == lookup().by_name.end() ? nullptr : found->second;
}

const Builtin* find_builtin(nb::handle object) {
  const nb::object name = nb::getattr(object, "__name__", nb::none());
  for (auto [row, end] = lookup().by_last_name.equal_range(nb::str(name).c_str()); row != end;
       ++row) {
    // The object's own package is imported already, and no other need be.
    const std::string& path = row->second->name;
    const size_t dot = path.rfind('.');
    if (dot != std::string::npos &&
        !PyDict_GetItemString(PyImport_GetModuleDict(), path.substr(0, dot).c_str())) {
      continue;
    }
    if (object_at(path).is(object)) return row->second;
  }
  return nullptr;
}

const Value& Call::operator[](std::string_view name) const {
  static const Value none;
  const auto found = std::ranges::find(values_, name, &Keywords::value_type::first);
  return found == values_.end() ? none : found->second;
}

bool Call::has(std::string_view name) const { return !(*this)[name].is_none(); }

Value Builtin::call(const Arguments& arguments) const {
  const std::string shown = name.starts_with("numpy.") ? "np" + name.substr(5) : name;
  const auto misfit = [&](const std::string& problem) {
    refuse(fmt::format("cannot compile {} {}", shown, problem),
           fmt::format("What compiles is {}({}).", shown, signature));
  };
  const std::vector<Parameter> parameters = parameters_in(signature);
  std::vector<std::optional<Value>> given(parameters.size());
  auto next = arguments.positional.begin();
  const auto end = arguments.positional.end();
  for (size_t k = 0; k < parameters.size() && !parameters[k].keyword_only; ++k) {
    if (parameters[k].takes_rest) {
      given[k] = Tuple{{std::exchange(next, end), end}};
    } else if (next != end) {
      given[k] = *next++;
    }
  }
  if (next != end) misfit(fmt::format("with {} arguments", arguments.positional.size()));
  const Value others =
      !parameters.empty() && parameters.back().takes_keywords ? new_dict() : Value();
  if (!others.is_none()) given.back() = others;
  for (const auto& [keyword, value] : arguments.keywords) {
    const size_t k = std::ranges::find(parameters, keyword, &Parameter::name) - parameters.begin();
    if (!others.is_none() && k + 1 >= parameters.size()) {
      set_entry(others, text_value(keyword), value);
      continue;
    }
    if (k == parameters.size() || given[k]) misfit(fmt::format("with the argument `{}`", keyword));
    given[k] = value;
  }
  Values values;
  for (size_t k = 0; k < parameters.size(); ++k) {
    const std::optional<Value>& value = given[k];
    if (!value && parameters[k].fallback.empty()) misfit("without `" + parameters[k].name + "`");
    values.push_back(value ? *value : literal_value(parameters[k].fallback));
  }

  const auto run_on = [&](const Values& chosen) {
    Call call;
    for (size_t k = 0; k < chosen.size(); ++k)
      call.values_.emplace_back(parameters[k].name, chosen[k]);
    return run(call);
  };
  if ((flags & TakesChoices) != 0) return run_on(values);
  if (name.starts_with("numpy.")) std::ranges::transform(values, values.begin(), as_one_integer);
  return dispatch_contents(values, run_on);
}

Value np(std::string_view name, Values positional, Keywords keywords) {
  const Builtin* row = find_builtin("numpy." + std::string(name));
  ensure(row != nullptr, "a NumPy function is missing from the table");
  return row->call({std::move(positional), std::move(keywords)});
}

Value fold_call(nb::handle function, const Arguments& arguments) {
  const auto known = [&](const Value& value) {
    if (const auto* number = value.as<Number>(); number && !is_inexact(number->type())) {
      constant_of(number->expr, "this call with an argument");
    }
    if (auto constant = to_constant(value)) return *constant;
    unsupported("this call with an argument that is known only at run time");
  };
  nb::list positional;
  nb::dict keywords;
  for (const Value& value : arguments.positional) positional.append(known(value));
  for (const auto& [name, value] : arguments.keywords) keywords[name.c_str()] = known(value);
  return from_constant(attempt([&] { return function(*positional, **keywords); }));
}

Builtin folded(const std::string& name, const std::string& signature) {
  const auto run = [name, count = std::ssize(parameters_in(signature))](const Call& call) {
    Arguments arguments;
    for (int k = 0; k < count; ++k) arguments.positional.push_back(call[k]);
    return fold_call(object_at(name), arguments);
  };
  return {name, signature, run};
}

}  // namespace treadle::python
