#include "frontend/python/translate.h"

#include <algorithm>
#include <set>

#include "frontend/python/core/constants.h"
#include "frontend/python/core/program.h"
#include "frontend/python/core/state.h"
#include "frontend/python/language/calls.h"
#include "frontend/python/linkage/inputs.h"
#include "frontend/python/linkage/results.h"
#include "frontend/python/syntax/sources.h"
#include "library/routines.h"

namespace treadle::python {
namespace {

class FunctionLinkage final : public Linkage {
 public:
  FunctionLinkage(Gatherer gatherer, Results results)
      : gatherer_(std::move(gatherer)),
        forms_(std::move(results.forms)),
        needs_sources_(results.needs_sources) {}

  bool gather(PyObject* const* args, size_t positional, PyObject* keywords,
              PyObject** inputs) const override {
    return gatherer_.gather(args, positional, keywords, inputs);
  }

  nb::object assemble(int form, std::span<Result> results, PyObject* const* args) const override {
    if (!needs_sources_) return forms_[form].assemble(results, {});
    return forms_[form].assemble(results, gatherer_.sources(args));
  }

  bool is_flat(int form) const override {
    using enum Form::Part;
    const Form& whole = forms_[form];
    if (whole.part == Constant) return whole.object.is_none();
    const bool is_sequence = whole.part == Tuple || whole.part == List;
    size_t next = 0;
    return std::ranges::all_of(
        is_sequence ? whole.items : std::vector{whole}, [&](const Form& item) {
          const bool is_value =
              item.part == Array || item.part == PythonNumber || item.part == NumPyNumber;
          return is_value && item.value == next++;
        });
  }

  int traverse(visitproc visit, void* arg) const override {
    for (const Form& form : forms_) {
      if (const int stop = form.traverse(visit, arg)) return stop;
    }
    return gatherer_.traverse(visit, arg);
  }

 private:
  Gatherer gatherer_;
  std::vector<Form> forms_;
  bool needs_sources_;
};

/// Marks the array parameters that nothing can write, directly or through an Alias or a Slot.
void narrow_writes(ir::Function& function) {
  std::multimap<ir::Buffer, ir::Buffer> sources;
  std::vector<ir::Buffer> todo;
  walk(function.body, [&](const ir::Stmt& stmt) {
    if (const auto* store = stmt.as<ir::Store>()) todo.push_back(store->buffer);
    if (const auto* alias = stmt.as<ir::Alias>())
      sources.emplace(alias->buffer, alias->source.buffer);
    if (const auto* bind = stmt.as<ir::Bind>()) sources.emplace(bind->slot, bind->source);
    if (const auto* library = stmt.as<ir::Library>()) {
      for (const ir::View& output : library->outputs) todo.push_back(output.buffer);
    }
  });
  std::set<ir::Buffer> written;
  while (!todo.empty()) {
    const ir::Buffer buffer = todo.back();
    todo.pop_back();
    if (!written.insert(buffer).second) continue;
    for (auto [source, end] = sources.equal_range(buffer); source != end; ++source) {
      todo.push_back(source->second);
    }
  }
  for (ir::Parameter& parameter : function.parameters) {
    if (auto* array = std::get_if<ir::ArrayParameter>(&parameter)) {
      array->writes = written.contains(array->buffer);
    }
  }
}

Arguments read_arguments(nb::handle function, size_t positional, nb::handle keywords) {
  Inputs& inputs = *state().inputs;
  std::vector<std::string> names;
  if (PyFunction_Check(function.ptr())) {
    const nb::object code = function.attr("__code__");
    for (const nb::handle name : code.attr("co_varnames"))
      names.emplace_back(nb::str(name).c_str());
    names.resize(nb::cast<size_t>(code.attr("co_argcount")));
  }
  Arguments arguments;
  for (size_t k = 0; k < positional; ++k) {
    const std::string name = k < names.size() ? names[k] : "args[" + std::to_string(k) + "]";
    arguments.positional.push_back(inputs.argument(k, name));
  }
  for (size_t k = 0; keywords && k < nb::len(keywords); ++k) {
    const std::string name = nb::str(keywords[k]).c_str();
    arguments.keywords.emplace_back(name, inputs.argument(positional + k, name));
  }
  return arguments;
}

}  // namespace

Translation translate(nb::handle function, PyObject* const* args, size_t positional,
                      PyObject* keywords, Specialiser& specialiser) {
  Inputs inputs(specialiser, args);
  Sources sources;
  Results results;
  State s;
  s.inputs = &inputs;
  s.sources = &sources;
  s.results = &results;

  s.function.name = nb::str(nb::getattr(function, "__name__", nb::str("function"))).c_str();
  if (PyFunction_Check(function.ptr())) {
    const Definition& definition = sources.definition_of(function);
    s.function.where = definition.node.location(definition.file);
    s.code.set_location(s.function.where);
  }
  const ir::Stmt body = path([&] {
    const Arguments arguments = read_arguments(function, positional, keywords);
    call_outermost(inputs.constant(function, s.function.name), arguments);
  });
  s.snapshots.refuse_later_writes();
  s.function.body = s.pins.empty() ? body : substitute(body, s.pins);
  narrow_writes(s.function);
  s.function = library::expand(s.function, [](const ir::Library& call) {
    // Only the target knows whether it has a sort.
    return !library::runtime_has(call) && !library::is_sort(call);
  });

  Tables tables = specialiser.fixes_tables ? inputs.fix_tables(s.function) : Tables();
  Gatherer gatherer{positional, nb::borrow(keywords), inputs.take_steps()};
  return {std::move(s.function),
          std::make_unique<FunctionLinkage>(std::move(gatherer), std::move(results)),
          std::move(tables)};
}

}  // namespace treadle::python
