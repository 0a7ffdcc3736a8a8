#include "python/stages.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "analysis/workload.h"
#include "driver/history.h"
#include "driver/toolchain.h"
#include "driver/variant.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "python/call.h"
#include "python/specialisation.h"
#include "support/error.h"

namespace treadle::extension {
namespace {

/// Passes run only when a stage is asked for, so that a test can blame the one that throws.
class Stages {
 public:
  Stages(nb::handle function, const nb::tuple& args, const nb::dict& kwargs,
         const std::string& target, bool symbolic)
      : options_(driver::parse_options(target, "", false)) {
    Specialisation special =
        specialise(function, PackedArguments(args, kwargs), [&](const driver::Signature& call) {
          return symbolic ? driver::SizeHistory::all_symbols(call) : driver::Symbols();
        });
    options_.engine = driver::Engine::InterpretScheduled;
    pipeline_ = driver::Toolchain(options_, place()).pipeline(special.function);
    ir::verify(special.function);
    functions_.push_back(std::move(special.function));
    binding_ = std::move(special.binding);
  }

  std::vector<std::string> names() const {
    std::vector<std::string> names = {"translate"};
    for (const passes::Pass& pass : pipeline_) names.emplace_back(pass.name);
    return names;
  }

  std::string text(size_t stage) { return ir::print(after(stage)); }

  nb::tuple workload(size_t stage) {
    const analysis::Workload least = analysis::workload_of(after(stage));
    return nb::make_tuple(least.operations, least.bytes);
  }

  bool accepts(const nb::tuple& args, const nb::dict& kwargs) {
    std::optional<Inputs> inputs;
    binding_.require(PackedArguments(args, kwargs), inputs);
    return driver::interpreted(after(0))->accepts(inputs->values().data());
  }

  nb::object interpret(size_t stage, const nb::tuple& args, const nb::dict& kwargs) {
    const auto executable = driver::interpreted(after(stage));
    std::optional<Inputs> inputs;
    const PackedArguments packed(args, kwargs);
    const Arguments arguments = packed;
    binding_.require(arguments, inputs);
    ensure(!inputs->place(), "the interpreter takes arrays in host memory");
    driver::refuse_unwritable(after(stage), *executable, inputs->values().data());
    ensure(executable->accepts(inputs->values().data()), "the guards refuse these arguments");
    return call(*executable, *binding_.linkage, *inputs, arguments.items);
  }

  /// Builds the last stage for an architecture, and returns its device image.
  nb::bytes build(const std::string& architecture) {
    driver::Options options = options_;
    options.architecture = architecture;
    options.interruptible = true;
    const driver::Toolchain toolchain(options, place());
    const driver::Binary binary = toolchain.build(toolchain.emit(after(pipeline_.size())));
    binary.load().get<tr_program>("treadle_program");
    return nb::bytes(binary.device_image.data(), binary.device_image.size());
  }

 private:
  driver::Place place() const {
    return options_.target == driver::Target::Cuda ? driver::Place(0) : std::nullopt;
  }

  const ir::Function& after(size_t stage) {
    if (stage > pipeline_.size()) throw nb::index_error("no such stage");
    while (functions_.size() <= stage) {
      passes::Remarks remarks;
      ir::Function next = pipeline_[functions_.size() - 1].run(functions_.back(), remarks);
      ir::verify(next);
      functions_.push_back(std::move(next));
    }
    return functions_[stage];
  }

  driver::Options options_;
  Binding binding_;
  passes::Pipeline pipeline_;
  std::vector<ir::Function> functions_;
};

}  // namespace

void bind_stages(nb::module_& module) {
  nb::class_<Stages>(module, "Stages")
      .def(nb::init<nb::handle, const nb::tuple&, const nb::dict&, const std::string&, bool>())
      .def("names", &Stages::names)
      .def("text", &Stages::text)
      .def("workload", &Stages::workload)
      .def("accepts", &Stages::accepts)
      .def("interpret", &Stages::interpret)
      .def("build", &Stages::build);
}

}  // namespace treadle::extension
