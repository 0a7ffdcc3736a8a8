#include "mesh/simulate/simulation.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "chiplet/formats/text.h"
#include "mesh/simulate/chiplet.h"
#include "support/error.h"

namespace treadle::mesh {
namespace {

using chiplet::Fabric;

/// Puts the time that is spent in calls down to the program's Steps, and keeps a timeline.
class Recorder final : public chiplet::Observer {
 public:
  /// A longer timeline would slow the simulation, and no viewer could show it.
  static constexpr size_t most_spans = 1'000'000;

  Recorder(Chiplet::Shared& shared, chiplet::Timeline& timeline)
      : shared_(shared), timeline_(timeline) {}

  void spent(chiplet::AgentId agent, const chiplet::Span& span) override {
    if (++spans_ <= most_spans) timeline_.spent(agent, span);
    if (span.activity == chiplet::Activity::compute) return;
    Outcome::Line& step = shared_.steps[shared_.all[agent]->step_of_call()];
    (span.activity == chiplet::Activity::waiting ? step.waiting : step.communication) +=
        static_cast<double>(span.end - span.begin);
  }

  bool is_complete() const { return spans_ <= most_spans; }

 private:
  Chiplet::Shared& shared_;
  chiplet::Timeline& timeline_;
  size_t spans_ = 0;
};

std::vector<Outcome::Line> by_line(const Chiplet::Shared& shared) {
  std::map<std::pair<std::string, int>, Outcome::Line> lines;
  const auto chiplets = static_cast<double>(shared.all.size());
  for (size_t k = 0; k < shared.steps.size(); ++k) {
    const Outcome::Line& step = shared.steps[k];
    if (step.compute + step.communication + step.waiting == 0) continue;
    SourceLocation where = shared.compiled.program.steps[k].where;
    if (!where) where = shared.compiled.whole.where;
    Outcome::Line& line = lines[{where ? where.file->name : "", where.line}];
    line.where = where;
    line.compute += step.compute / chiplets;
    line.communication += step.communication / chiplets;
    line.waiting += step.waiting / chiplets;
    line.bytes += step.bytes;
    line.messages += step.messages;
  }
  std::vector<Outcome::Line> in_order;
  in_order.reserve(lines.size());
  for (const auto& [place, line] : lines) in_order.push_back(line);
  return in_order;
}

void require_host_arrays(std::span<const tr_value> arguments) {
  for (const tr_value& argument : arguments) {
    if (Shards::of(argument) != nullptr ||
        (argument.rank != TR_SCALAR && argument.side != TR_HOST)) {
      throw std::invalid_argument("a simulation takes ordinary arrays in host memory");
    }
  }
}

}  // namespace

runtime::Returned OnChiplets::run(const tr_value* arguments, tr_value* results,
                                  const runtime::CallOptions& /*options*/) const {
  const Program& program = compiled().program;
  const std::span given(arguments, compiled().whole.parameters.size());
  const int ranks = program.grid.ranks();
  require_host_arrays(given);
  Fabric fabric(package_.network.build(), program.grid.width);
  if (fabric.addresses().nodes < static_cast<uint32_t>(ranks)) {
    throw std::invalid_argument(fmt::format("the mesh {} has {} chiplets, and the network only {}",
                                            program.grid.name(), ranks, fabric.addresses().nodes));
  }
  Chiplet::Shared shared{.compiled = compiled(), .package = package_};
  shared.steps.resize(std::max<size_t>(program.steps.size(), 1));
  for (const ChipletKind& kind : package_.kinds) {
    shared.timetables.emplace_back(program, kind, package_.network.gigahertz * 1e9);
  }
  std::vector<Part*> parts;
  for (int rank = 0; rank < ranks; ++rank) {
    shared.all.push_back(std::make_unique<Chiplet>(shared, rank, given, rank > 0 || timing_only_));
    parts.push_back(&shared.all.back()->part());
    fabric.add_agent({.rank = static_cast<uint64_t>(rank),
                      .node = static_cast<chiplet::Node>(rank),
                      .program = package_.kinds[package_.kind_of_rank[rank]].name});
  }

  outcome_.timeline = std::make_unique<chiplet::Timeline>(std::filesystem::temp_directory_path());
  Recorder recorder(shared, *outcome_.timeline);
  fabric.observe(recorder);
  for (auto step = fabric.step(); step.state != Fabric::finished; step = fabric.step()) {
    if (step.state == Fabric::stuck) throw InternalError(fabric.diagnosis());
    if (!recorder.is_complete()) fabric.forget_paths();
    if (step.state != Fabric::working)
      fabric.submit(step.agent, shared.all[step.agent]->next_call());
  }

  std::vector<std::string> notes;
  if (!recorder.is_complete()) {
    notes.push_back(
        fmt::format("The timeline ends after {} spans, and there is no critical path. "
                    "The totals cover the whole run.",
                    chiplet::grouped(Recorder::most_spans)));
  }
  if (timing_only_ && std::ranges::any_of(program.steps, [](const Step& step) {
        return !step.hollow && step.sample.empty();
      })) {
    notes.emplace_back("Control flow depends on the arrays' contents, so some arithmetic ran.");
  }
  outcome_.report.emplace(fabric, std::vector<std::string>(ranks, "predicted"), notes);
  outcome_.lines = by_line(shared);
  for (const auto& each : shared.all) outcome_.memory.push_back(each->peak_memory());
  return timing_only_ ? runtime::Returned{} : Part::deliver(parts, results);
}

}  // namespace treadle::mesh
