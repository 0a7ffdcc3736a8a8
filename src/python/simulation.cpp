// What treadle.simulate needs. python/treadle/_simulate.py gives it its face.

#include "mesh/simulate/simulation.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "python/call.h"
#include "python/interruptibly.h"
#include "python/mesh_function.h"

namespace treadle::extension {
namespace {

using analysis::Rates;
using Figures = std::map<std::string, double>;

/// The fields of treadle.Chiplet.
constexpr std::array<std::pair<const char*, double Rates::*>, 12> rate_fields{{
    {"flops", &Rates::operations_per_second},
    {"bandwidth", &Rates::bytes_per_second},
    {"matrix_multiply_adds", &Rates::multiply_adds_per_second},
    {"serial_flops", &Rates::serial_operations_per_second},
    {"cores", &Rates::cores},
    {"core_bandwidth", &Rates::core_bytes_per_second},
    {"cache", &Rates::cache_bytes},
    {"cache_bandwidth", &Rates::cache_bytes_per_second},
    {"launch_time", &Rates::seconds_per_launch},
    {"step_time", &Rates::seconds_per_step},
    {"routine_time", &Rates::seconds_per_routine},
    {"call_time", &Rates::seconds_per_call},
}};

Figures figures_of(const Rates& rates) {
  Figures figures;
  for (const auto& [name, field] : rate_fields) figures[name] = rates.*field;
  return figures;
}

void add_kind(mesh::Package& package, const std::string& name, const Figures& figures) {
  Rates rates = analysis::cpu_rates(1);
  for (const auto& [key, field] : rate_fields) rates.*field = figures.at(key);
  package.kinds.push_back({name, rates, figures.at("capacity"), figures.at("write_cost"),
                           figures.at("tile_bandwidth"), figures.at("tiles_in_place") != 0,
                           figures.at("message_time"), figures.at("message_bandwidth")});
}

void set_network(mesh::Package& package, const nb::dict& settings) {
  const auto text = [&](const char* key) { return nb::cast<std::string>(settings[key]); };
  const auto count = [&](const char* key) { return nb::cast<uint32_t>(settings[key]); };
  package.network = {
      .mesh = text("mesh"),
      .torus = text("torus"),
      .ring = text("ring"),
      .graph = text("graph"),
      .link = text("link"),
      .die = text("die"),
      .die_link = text("die_link"),
      .gigahertz = nb::cast<double>(settings["ghz"]),
      .model = text("model") == "router" ? chiplet::Model::router : chiplet::Model::packet,
      .virtual_channels = count("channels"),
      .buffer = count("buffer")};
  package.network.build();  // So that a mistake shows at once.
}

nb::tuple simulate(MeshFunction& function, const mesh::Package& package, const nb::tuple& args,
                   const nb::dict& kwargs) {
  const PackedArguments packed(args, kwargs);
  const Arguments arguments = packed;
  std::optional<Inputs> inputs;
  const auto variant = function.variant_for(arguments, inputs);
  const bool timing_only = function.options().purpose == mesh::Options::Purpose::Timing;
  mesh::Outcome outcome;
  const mesh::OnChiplets chiplets(*variant->compiled, package, outcome, timing_only);
  nb::object result = nb::none();
  if (timing_only) {
    interruptibly([&] { chiplets.run(inputs->values().data(), nullptr, {}); });
  } else {
    result = call(chiplets, *variant->binding.linkage, *inputs, arguments.items);
  }
  return nb::make_tuple(result, std::move(outcome));
}

nb::list lines_of(const mesh::Outcome& outcome) {
  nb::list lines;
  for (const mesh::Outcome::Line& line : outcome.lines) {
    lines.append(nb::make_tuple(line.where ? line.where.file->name : "", line.where.line,
                                std::string(line.where.text()), line.compute, line.communication,
                                line.waiting, line.bytes, line.messages));
  }
  return lines;
}

nb::list chiplets_of(const mesh::Outcome& outcome) {
  nb::list rows;
  for (const chiplet::Report::Row& row : outcome.report->rows) {
    const chiplet::Account& own = row.account;
    rows.append(nb::make_tuple(own.compute, own.communication, own.waiting, own.bytes, own.messages,
                               outcome.memory[row.agent]));
  }
  return rows;
}

}  // namespace

void bind_simulation(nb::module_& module) {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const chiplet::Mistake& mistake) {
      PyErr_SetString(PyExc_ValueError, mistake.what());
    }
  });
  nb::class_<mesh::Package>(module, "Package")
      .def(nb::init<>())
      .def("add_kind", add_kind)
      .def("set_network", set_network)
      .def_rw("kind_of_rank", &mesh::Package::kind_of_rank);
  using Self = const mesh::Outcome&;
  nb::class_<mesh::Outcome>(module, "Outcome")
      .def_prop_ro("cycles", [](Self self) { return self.report->cycles; })
      .def_prop_ro("picojoules", [](Self self) { return self.report->picojoules; })
      .def("lines", lines_of)
      .def("chiplets", chiplets_of)
      .def("text", [](Self self) { return as_text(*self.report); })
      .def("json", [](Self self) { return as_json(*self.report); })
      .def("html", [](Self self) { return as_html(*self.report, *self.timeline); })
      .def("write_trace", [](Self self, const std::filesystem::path& path) {
        write_perfetto(path, *self.report, *self.timeline);
      });
  module.def("simulate", simulate);
  module.def("cpu_figures", [](int cores) { return figures_of(analysis::cpu_rates(cores)); });
  module.def("gpu_figures", [] { return figures_of(analysis::gpu_rates()); });
}

}  // namespace treadle::extension
