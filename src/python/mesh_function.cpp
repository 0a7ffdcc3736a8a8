#include "python/mesh_function.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <treadle/runtime/devices.h>

#include <algorithm>

#include "driver/toolchain.h"
#include "driver/variant.h"
#include "mesh/run/job.h"
#include "mesh/run/on_ranks.h"
#include "python/call.h"
#include "python/distributed_array.h"
#include "python/interruptibly.h"

namespace treadle::extension {
namespace {

constexpr size_t most_mesh_variants = 64;

std::vector<uint64_t> integers_in(const Inputs& inputs) {
  std::vector<uint64_t> integers;
  for (const tr_value& value : inputs.values()) {
    if (value.rank == TR_SCALAR && is_integer(static_cast<ir::Type>(value.dtype))) {
      integers.push_back(value.scalar[0]);
    }
  }
  return integers;
}

int traverse_mesh_function(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  return nb::inst_ready(self) ? nb::inst_ptr<MeshFunction>(self)->traverse(visit, arg) : 0;
}

int clear_mesh_function(PyObject* self) {
  if (nb::inst_ready(self)) nb::inst_ptr<MeshFunction>(self)->clear();
  return 0;
}

/// A method that takes a call's arguments as a tuple and a dict.
template <class Method>
auto with_packed(Method method) {
  return [method](MeshFunction& self, const nb::tuple& args, const nb::dict& kwargs) {
    return (self.*method)(PackedArguments(args, kwargs));
  };
}

}  // namespace

Specialisation MeshFunction::translate(const Arguments& arguments,
                                       std::optional<Inputs>& inputs) const {
  Specialisation special =
      specialise(function_, arguments, [](const driver::Signature&) { return driver::Symbols(); });
  special.binding.require(arguments, inputs);
  return special;
}

/// All ranks must choose alike, so "auto" makes no forecast: it follows the arrays.
driver::Place MeshFunction::place_for(const Inputs& inputs, bool runs) const {
  if (inputs.place() || build_.target != driver::Target::Cuda) return inputs.place();
  if (!runs || build_.engine != driver::Engine::Native) return 0;
  const auto gpus = static_cast<int>(runtime::gpus().devices.size());
  return mesh::Job::get().rank_on_machine() % std::max(gpus, 1);
}

std::shared_ptr<const MeshFunction::Variant> MeshFunction::variant_for(
    const Arguments& arguments, std::optional<Inputs>& inputs) {
  // A copy: gathering may run Python code, and so let another thread change them.
  for (const auto& variant : std::vector(variants_)) {
    if (variant->binding.gather(arguments, inputs) &&
        variant->compiled->place == place_for(*inputs, true) &&
        mesh::OnRanks(*variant->compiled).accepts(inputs->values().data()) &&
        (options_.purpose == mesh::Options::Purpose::Ranks ||
         variant->integers == integers_in(*inputs))) {
      return variant;
    }
  }
  Specialisation special = translate(arguments, inputs);
  const auto variant = std::make_shared<Variant>();
  variant->binding = std::move(special.binding);
  variant->integers = integers_in(*inputs);
  const driver::Place place = place_for(*inputs, true);
  interruptibly([&] { variant->compiled.emplace(special.function, build_, options_, place); });
  driver::refuse_unwritable(variant->compiled->whole, mesh::OnRanks(*variant->compiled),
                            inputs->values().data());
  std::shared_ptr<const Variant> evicted;  // Letting go of it may run Python code.
  if (variants_.size() >= most_mesh_variants) {
    evicted = variants_.front();
    variants_.erase(variants_.begin());
  }
  variants_.push_back(variant);
  return variant;
}

nb::object MeshFunction::call_on_ranks(const Arguments& arguments) {
  std::optional<Inputs> inputs;
  std::shared_ptr<const Variant> variant;
  const auto known = variants_;
  prepare_on_ranks([&] {
    mesh::Job::get().require(options_.grid);
    variant = variant_for(arguments, inputs);
  });
  try {
    return call(mesh::OnRanks(*variant->compiled), *variant->binding.linkage, *inputs,
                arguments.items);
  } catch (const std::exception&) {
    // The ranks may have planned it for different integers, and would never agree again.
    if (std::ranges::count(known, variant) == 0) std::erase(variants_, variant);
    throw;
  }
}

std::string MeshFunction::explain(const Arguments& arguments) const {
  std::optional<Inputs> inputs;
  const ir::Function function = translate(arguments, inputs).function;
  return mesh::explain(function, build_, options_, place_for(*inputs, false));
}

std::pair<std::string, std::string> MeshFunction::source(const Arguments& arguments) const {
  std::optional<Inputs> inputs;
  const ir::Function local = mesh::local_function(translate(arguments, inputs).function, options_);
  passes::Remarks remarks;
  const driver::Toolchain toolchain(build_, place_for(*inputs, false));
  const targets::Source source = toolchain.emit(toolchain.schedule(local, remarks));
  return {source.host, source.device};
}

int MeshFunction::traverse(visitproc visit, void* arg) const {
  Py_VISIT(function_.ptr());
  for (const auto& variant : variants_) {
    if (const int result = variant->binding.linkage->traverse(visit, arg)) return result;
  }
  return 0;
}

void MeshFunction::clear() {
  const auto variants = std::exchange(variants_, {});
  function_ = nb::none();
}

void bind_mesh_function(nb::module_& module) {
  static std::array<PyType_Slot, 3> slots = {{
      {Py_tp_traverse, reinterpret_cast<void*>(traverse_mesh_function)},
      {Py_tp_clear, reinterpret_cast<void*>(clear_mesh_function)},
  }};
  using Purpose = mesh::Options::Purpose;
  nb::enum_<Purpose>(module, "Purpose")
      .value("RANKS", Purpose::Ranks)
      .value("SIMULATION", Purpose::Simulation)
      .value("TIMING", Purpose::Timing);
  nb::class_<MeshFunction>(module, "MeshFunction", nb::type_slots(slots.data()))
      .def("__init__",
           [](MeshFunction* self, nb::object function, const std::string& target,
              const std::string& arch, bool fastmath, int block, const std::string& grid,
              int halo_steps, Purpose purpose) {
             if (halo_steps < 0) throw std::invalid_argument("halo_steps must be positive");
             new (self)
                 MeshFunction(std::move(function), jit_options(target, arch, fastmath, block),
                              {mesh::Grid::parse(grid), halo_steps, purpose});
           })
      .def_prop_ro("grid",
                   [](const MeshFunction& self) {
                     return std::pair(self.options().grid.width, self.options().grid.height);
                   })
      .def("call", with_packed(&MeshFunction::call_on_ranks))
      .def("explain", with_packed(&MeshFunction::explain))
      .def("source", with_packed(&MeshFunction::source));
}

}  // namespace treadle::extension
