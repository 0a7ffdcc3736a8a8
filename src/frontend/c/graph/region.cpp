#include "frontend/c/graph/region.h"

#include <algorithm>

#include "analysis/memory.h"
#include "frontend/c/graph/cells.h"
#include "frontend/c/graph/count_loops.h"
#include "frontend/c/graph/jumps.h"
#include "frontend/c/graph/work.h"
#include "ir/validate.h"
#include "ir/visit.h"
#include "passes/pipeline.h"
#include "regions/specialise.h"

namespace treadle::c {

using namespace ir;

Region::Region(const Draft& draft, regions::Settings given)
    : graph{draft.name, draft.where}, settings(std::move(given)), calls(draft.calls) {
  Draft plain = draft;
  plain.body = remove_jumps(draft.body);
  graph.body = remove_jumps(localise_cells(remove_jumps(count_loops(plain))));
  if (!contains<Loop>(graph.body)) {
    throw Refusal{draft.where, contains<While>(graph.body) ? "its iterations cannot be counted"
                                                           : "it leaves nothing to repeat"};
  }

  settings.threaded = draft.threaded;
  take_arguments(draft);
  validate(graph);
  bound_indices();
  work = estimate_work(graph.body, arguments);
}

void Region::add_argument(const Argument& argument) {
  const int number = static_cast<int>(arguments.size());
  if (!argument.output.empty()) settings.outputs.push_back(number);
  const auto sibling = argument.object.empty()
                           ? arguments.end()
                           : std::ranges::find(arguments, argument.object, &Argument::object);
  settings.objects.push_back(static_cast<int>(sibling - arguments.begin()));
  if (!argument.levels.empty()) settings.rows.push_back({number});
  const std::vector<Var> scalars = regions::scalars_of(graph);
  for (const auto& [stride, offset, measured] : argument.levels) {
    const auto parameter = std::ranges::find(scalars, measured) - scalars.begin();
    settings.rows.back().levels.push_back({stride, offset, static_cast<int>(parameter)});
  }
  graph.parameters.push_back(argument.parameter);
  arguments.push_back(argument);
}

void Region::take_arguments(const Draft& draft) {
  FreeSymbols used = free_symbols(graph.body);
  for (const Argument& argument : draft.arguments) {
    const auto* array = std::get_if<ArrayParameter>(&argument.parameter);
    if (array == nullptr || !used.buffers.contains(array->buffer)) continue;
    for (const Expr& extent : array->layout.shape) used.vars.merge(vars_in(extent));
    for (const Expr& stride : array->layout.strides) used.vars.merge(vars_in(stride));
  }
  // A layout may use any scalar, and outputs keep their order.
  for (const bool scalars : {true, false}) {
    for (const Argument& argument : draft.arguments) {
      const auto* var = std::get_if<Var>(&argument.parameter);
      if (scalars != (var != nullptr)) continue;
      const bool is_used =
          scalars ? used.vars.contains(*var)
                  : used.buffers.contains(get<ArrayParameter>(argument.parameter).buffer);
      if (!is_used && argument.home.empty() && argument.output.empty()) continue;
      add_argument(argument);
      // A variable that is not read may have no value.
      if (!is_used && argument.home.empty()) arguments.back().value = "0";
    }
  }
}

void Region::bound_indices() {
  if (!regions::find_obstacle(graph, settings)) return;
  // Each has a bound by its own, or by those before it.
  const analysis::Buffers written = analysis::effects_of(graph.body).writes;
  regions::Sites sites(graph.body);
  const int count = static_cast<int>(arguments.size());
  for (size_t known = -1;
       std::exchange(known, settings.indices.size()) != settings.indices.size();) {
    const analysis::Contents contents = contents_of(graph, settings);
    const analysis::Intervals intervals(graph.body, contents);
    for (int k = 0; k < count; ++k) {
      const auto* array = std::get_if<ArrayParameter>(&graph.parameters[k]);
      if (array == nullptr || array->buffer.rank() != 1 || !array->layout.strides[0].integer())
        continue;
      const Buffer buffer = array->buffer;
      if (!is_integer(buffer.type()) || size_of(buffer.type()) < 4 || written.contains(buffer) ||
          contents.contains(buffer) ||
          !reach_of(*array, 0, sites.accesses[buffer], intervals).bounded()) {
        continue;
      }
      settings.indices.push_back({k, static_cast<int>(arguments.size())});
      for (const char* end : {"_least", "_most"}) add_argument({Var(buffer.name() + end), "0"});
    }
  }
  if (const auto left = regions::find_obstacle(graph, settings))
    throw Refusal{left->where, left->reason};
  for (size_t k = settings.indices.size(); k-- > 0;) {
    regions::Settings fewer = settings;
    fewer.indices.erase(fewer.indices.begin() + k);
    if (!regions::find_obstacle(graph, fewer)) settings = fewer;
  }
}

std::optional<Function> Region::forecast(passes::Remarks& remarks) const {
  std::vector<Scalar> typical;
  for (const Var& var : regions::scalars_of(graph)) {
    typical.push_back(Scalar::index(1024).to(var ? var.type() : Type::Int64));
  }
  const auto made =
      regions::specialise(graph, settings, typical, regions::SizeParameters(graph).strides);
  const auto* specialised = std::get_if<regions::Specialised>(&made);
  if (specialised == nullptr) return std::nullopt;
  return passes::run(passes::common_pipeline(), specialised->function, remarks);
}

bool Region::is_one_chain() const {
  const auto has_inner_loop = [](const Stmt& stmt) {
    return (stmt.is<Loop>() || stmt.is<While>()) && contains<Loop, While>(body_of(stmt));
  };
  if (contains(graph.body, has_inner_loop)) return false;
  passes::Remarks unread;
  const std::optional<Function> optimised = forecast(unread);
  return optimised && !contains(optimised->body, is_parallel);
}

}  // namespace treadle::c
