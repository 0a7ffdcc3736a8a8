#include "inspect/profile.h"

#include <fmt/core.h>
#include <treadle/runtime/transfer.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <stdexcept>

#include "driver/toolchain.h"
#include "inspect/mark_steps.h"
#include "inspect/statements.h"
#include "ir/visit.h"

namespace treadle::inspect {
namespace {

using runtime::Activity;

/// Puts lines that one statement computes, before scheduling or after, in one group.
class LineGroups {
 public:
  /// Returns one of the lines' numbers, for leader().
  size_t join(const std::vector<SourceLocation>& lines) {
    const size_t first = number(lines[0]);
    for (const SourceLocation& where : lines) {
      const size_t other = leader(number(where));
      leaders_[other] = leader(first);
    }
    return first;
  }

  size_t leader(size_t line) const {
    while (leaders_[line] != line) line = leaders_[line];
    return line;
  }

  /// Those of the group, in order.
  std::vector<runtime::Site> lines(size_t group) const {
    std::vector<runtime::Site> all;
    for (const auto& [place, line] : numbers_) {
      if (leader(line) != group) continue;
      all.push_back({place.first, place.second, std::string(places_[line].text())});
    }
    return all;
  }

 private:
  size_t number(const SourceLocation& where) {
    const auto [entry, is_new] =
        numbers_.emplace(std::pair(where ? where.file->name : "", where.line), places_.size());
    if (is_new) {
      leaders_.push_back(places_.size());
      places_.push_back(where);
    }
    return entry->second;
  }

  std::map<std::pair<std::string, int>, size_t> numbers_;
  std::vector<SourceLocation> places_;
  std::vector<size_t> leaders_;
};

/// Collects the statements whose innermost loop may stop early.
void find_open_ended(const ir::Stmt& stmt, bool is_open, std::set<const ir::StmtNode*>& found) {
  if (is_open) found.insert(&stmt.node());
  if (stmt.is<ir::While>() || !ir::axes_of(stmt).empty()) is_open = analysis::may_stop_early(stmt);
  ir::for_each_child(stmt, [&](const ir::Stmt& child) { find_open_ended(child, is_open, found); });
}

}  // namespace

Profiled::Profiled(const ir::Function& function, const driver::Options& options,
                   driver::Place place)
    : place_(place) {
  if (options.engine != driver::Engine::Native) {
    throw std::invalid_argument("the interpreter cannot be profiled: use \"cpu\" or \"cuda\"");
  }
  if (place) driver::require_gpu(*place);
  const driver::Toolchain toolchain(options, place);
  passes::Remarks remarks;
  optimised_ = passes::run(passes::common_pipeline(), function, remarks);
  const ir::Function scheduled = toolchain.schedule(function, remarks);
  scheduled_ = scheduled.body;
  driver::Binary binary = toolchain.build(toolchain.emit(mark_steps(scheduled, steps_)));
  library_ = binary.load();
  program_.emplace(*library_->get<const tr_program>("treadle_program"),
                   std::move(binary.device_image));
}

void Profiled::rehearse(const tr_value* arguments, tr_value* results,
                        const runtime::CallOptions& options) const {
  std::map<size_t, tr_value> saved;
  std::vector<runtime::Block> held;
  for (size_t k = 0; k < optimised_.parameters.size(); ++k) {
    if (!may_write(k)) continue;
    saved[k] =
        runtime::copy_to(static_cast<tr_side>(arguments[k].side), arguments[k], options.stream);
    held.emplace_back(saved[k].block);
  }
  const runtime::Returned returned = program_->run(arguments, results, options);
  for (const tr_value& result : std::span(results, returned.count)) {
    if (result.rank != TR_SCALAR) held.emplace_back(result.block);
  }
  for (const auto& [k, copy] : saved) runtime::transfer(arguments[k], copy, options.stream);
}

runtime::Returned Profiled::run(const tr_value* arguments, tr_value* results,
                                const runtime::CallOptions& options) const {
  rehearse(arguments, results, options);
  runtime::Recorder recorder(place_ ? std::optional(options.stream) : std::nullopt);
  const runtime::Returned returned = program_->run(arguments, results, options);
  record_ = recorder.finish();
  return returned;
}

Profile::Row Profiled::transfer_row(const Activity& activity) const {
  const char* direction = activity.to_host ? "to the host" : "to the GPU";
  if (activity.kind == Activity::Kind::argument) {
    const auto& array = std::get<ir::ArrayParameter>(optimised_.parameters.at(activity.index));
    return {.transfer = fmt::format("{} {}", array.buffer.name(), direction)};
  }
  if (activity.kind == Activity::Kind::result) {
    return {.transfer = fmt::format("result {} {}", activity.index, direction)};
  }
  const tr_site& site = program_->entry().sites[activity.index];
  return {.lines = {{site.file, site.line, site.text}}, .transfer = direction};
}

Profile Profiled::profile() const {
  LineGroups groups;
  const auto join = [&](const ir::Stmt& stmt) {
    const std::vector<SourceLocation> lines = lines_of(stmt);
    return groups.join(lines.empty() ? std::vector{optimised_.where} : lines);
  };
  const std::vector<analysis::StepWorkload> workloads = analysis::step_workloads(optimised_);
  std::ranges::for_each(steps_, join);
  std::ranges::for_each(workloads, join, &analysis::StepWorkload::stmt);

  // Where only the run tells how often a loop went round, a row's steps have counted that.
  std::set<const ir::StmtNode*> open_ended;
  for (const ir::Stmt& body : {optimised_.body, scheduled_})
    find_open_ended(body, false, open_ended);
  std::map<size_t, int64_t> iterations;

  Profile profile{record_.seconds};
  std::map<size_t, size_t> row_of_group;
  std::map<Activity, size_t> row_of;
  for (const auto& [activity, total] : record_.totals) {
    size_t row = profile.rows.size();
    if (activity.kind == Activity::Kind::step) {
      const size_t group = groups.leader(join(steps_.at(activity.index)));
      const auto [entry, is_new] = row_of_group.emplace(group, row);
      if (is_new) profile.rows.push_back({groups.lines(group)});
      row = entry->second;
      const int64_t runs = open_ended.contains(&steps_[activity.index].node()) ? total.runs : 0;
      iterations[row] = is_new ? runs : std::min(runs, iterations[row]);
    } else {
      profile.rows.push_back(transfer_row(activity));
    }
    row_of[activity] = row;
    profile.rows[row].runs += total.runs;
    profile.rows[row].seconds += total.seconds;
    profile.rows[row].workload.bytes += total.bytes;
  }
  for (const auto& [stmt, workload, runs, is_estimate] : workloads) {
    const auto entry = row_of_group.find(groups.leader(join(stmt)));
    if (entry == row_of_group.end()) continue;
    Profile::Row& row = profile.rows[entry->second];
    const auto counted = static_cast<double>(iterations[entry->second]);
    const bool was_counted = counted > 0 && runs > 0 && open_ended.contains(&stmt.node());
    const double scale = was_counted ? counted / runs : 1;
    row.workload.operations += scale * workload.operations;
    row.workload.bytes += scale * workload.bytes;
    row.is_estimate = row.is_estimate || is_estimate;
  }
  for (const auto& [activity, start, seconds] : record_.spans) {
    profile.spans.push_back({row_of.at(activity), start, seconds});
  }
  return profile;
}

}  // namespace treadle::inspect
