#include "python/inspection.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "driver/history.h"
#include "driver/placement.h"
#include "driver/reports.h"
#include "driver/toolchain.h"
#include "driver/variant.h"
#include "inspect/profile.h"
#include "ir/visit.h"
#include "python/call.h"
#include "python/errors.h"
#include "python/interruptibly.h"
#include "python/specialisation.h"
#include "standalone/export.h"
#include "support/error.h"

namespace treadle::extension {
namespace {

/// A function that is translated for one call alone.
struct SingleCall {
  SingleCall(nb::handle function, const nb::tuple& args, const nb::dict& kwargs, bool any_size)
      : packed(args, kwargs),
        special(specialise(function, packed, [&](const driver::Signature& call) {
          return any_size ? driver::SizeHistory::all_symbols(call) : driver::Symbols();
        })) {
    special.binding.require(packed, inputs);
  }

  const tr_value* values() const { return inputs->values().data(); }

  PackedArguments packed;
  Specialisation special;
  std::optional<Inputs> inputs;
};

nb::tuple profile_call(nb::handle function, const nb::tuple& args, const nb::dict& kwargs,
                       const driver::Options& options) {
  const SingleCall one(function, args, kwargs, false);
  const ir::Function& translated = one.special.function;
  driver::Place place;
  std::optional<inspect::Profiled> profiled;
  interruptibly([&] {
    place = driver::Placement(translated, options).choose(one.values(), one.inputs->place());
    profiled.emplace(translated, options, place);
  });
  driver::refuse_unwritable(translated, *profiled, one.values());
  const nb::object result =
      call(*profiled, *one.special.binding.linkage, *one.inputs, Arguments(one.packed).items);

  const inspect::Profile profile = profiled->profile();
  nb::list rows;
  for (const inspect::Profile::Row& row : profile.rows) {
    nb::list lines;
    for (const auto& [file, line, text] : row.lines) {
      lines.append(nb::make_tuple(decoded(file), line, decoded(text)));
    }
    rows.append(nb::make_tuple(lines, row.transfer, row.runs, row.seconds, row.workload.bytes,
                               row.workload.operations, row.is_estimate));
  }
  nb::list spans;
  for (const auto& [row, start, seconds] : profile.spans)
    spans.append(nb::make_tuple(row, start, seconds));
  const bool is_single = std::ranges::any_of(one.inputs->values(), [](const tr_value& value) {
    const bool is_narrow =
        value.dtype == TR_FLOAT16 || value.dtype == TR_FLOAT32 || value.dtype == TR_COMPLEX64;
    return value.rank != TR_SCALAR && is_narrow;
  });
  return nb::make_tuple(result, place ? "cuda" : "cpu", is_single, profile.seconds, rows, spans);
}

/// Whether an input of this path is one of the arguments that have these names, or a part of one.
bool is_passed(std::string_view path, const std::vector<std::string>& names) {
  // A second input of one path gets a number, and arguments come first.
  if (path.find('#') != std::string_view::npos && !path.ends_with(']')) return false;
  return std::ranges::count(names, path.substr(0, path.find_first_of(".["))) != 0;
}

nb::tuple export_call(nb::handle function, const nb::tuple& args, const nb::dict& kwargs,
                      const std::vector<std::string>& names, bool any_size,
                      standalone::Request request) {
  const SingleCall one(function, args, kwargs, any_size);
  const auto& [translated, binding] = one.special;
  ir::walk(translated.body, [&, &binding = binding](const ir::Stmt& stmt) {
    const auto* exit = stmt.as<ir::Return>();
    if (exit == nullptr || binding.linkage->is_flat(exit->form)) return;
    throw CompileError(stmt.where(), "cannot export this return: C has no form for it",
                       "Return nothing, or distinct arrays and numbers, alone or in one tuple, and "
                       "set no attribute or item of an argument.");
  });
  for (size_t k = 0; k < binding.paths.size(); ++k) {
    request.held.push_back(is_passed(binding.paths[k], names) ? std::nullopt
                                                              : std::optional(one.values()[k]));
  }
  standalone::Exported exported;
  interruptibly([&] {
    const driver::Options& options = request.options;
    if (request.architectures.empty()) {
      if (const auto gpu =
              driver::reported_place(translated, options, one.values(), one.inputs->place())) {
        request.architectures = {driver::architecture_for(options, *gpu).name()};
      }
    }
    exported = standalone::export_function(translated, request);
  });
  return nb::make_tuple(nb::bytes(exported.library.data(), exported.library.size()),
                        decoded(exported.header));
}

}  // namespace

void bind_profile(nb::module_& module) {
  module.def(
      "profile", [](nb::handle function, const nb::tuple& args, const nb::dict& kwargs,
                    const std::string& target, const std::string& arch, bool fastmath, int block) {
        return profile_call(function, args, kwargs, jit_options(target, arch, fastmath, block));
      });
}

void bind_export(nb::module_& module) {
  module.def("export", [](nb::handle function, const nb::tuple& args, const nb::dict& kwargs,
                          const std::vector<std::string>& names, const std::string& target,
                          const std::vector<std::string>& architectures, bool fastmath, int block,
                          bool any_size, int cores, const std::string& file_name,
                          const std::string& prefix, const std::string& runtime) {
    return export_call(function, args, kwargs, names, any_size,
                       {file_name,
                        prefix,
                        jit_options(target, "", fastmath, block),
                        architectures,
                        cores,
                        {},
                        runtime});
  });
}

}  // namespace treadle::extension
