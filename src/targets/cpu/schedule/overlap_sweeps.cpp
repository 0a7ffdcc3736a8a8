#include "targets/cpu/schedule/overlap_sweeps.h"

#include "analysis/cost.h"
#include "passes/common.h"
#include "passes/loops/skew.h"
#include "passes/scopes.h"
#include "targets/cpu/schedule/straight.h"

namespace treadle::cpu {
namespace {

using namespace ir;

constexpr double fewest_sweeps = 4;
constexpr double fewest_rows = 16;
constexpr double shortest_row = 16;
/// An operation that waits for the one before takes as long as so many in vectors.
constexpr double serial_weight = 8;

bool is_worth_overlapping(const Stmt& stmt, const analysis::Sizes& sizes) {
  const auto* sweeps = stmt.as<Loop>();
  const auto* rows = sweeps != nullptr ? sweeps->body.as<Loop>() : nullptr;
  if (rows == nullptr || sizes.count(sweeps->axis.extent()) < fewest_sweeps ||
      sizes.planned_count(rows->axis.extent()) < fewest_rows) {
    return false;
  }
  bool has_recurrence = false;
  for (const Stmt& part : statements(rows->body)) {
    for (const Axis& axis : axes_of(part)) {
      if (!passes::is_invariant(axis.begin, stmt) || !passes::is_invariant(axis.end, stmt))
        return false;
      has_recurrence |= part.is<Loop>() && is_straight(body_of(part)) &&
                        sizes.planned_count(axis.extent()) >= shortest_row;
    }
  }
  const analysis::Cost cost = analysis::estimate(rows->body, sizes);
  return has_recurrence && serial_weight * cost.serial_operations > cost.operations;
}

}  // namespace

Function overlap_sweeps(const Function& function, passes::Remarks& remarks) {
  const analysis::Sizes sizes(function);
  const auto is_candidate = [&](const Stmt& stmt) { return is_worth_overlapping(stmt, sizes); };
  if (!contains(function.body, is_candidate)) return function;
  const analysis::Memory memory(function);
  const analysis::Dependences dependences(memory);
  const auto facts = analysis::Facts::throughout(function);
  return function.with_body(passes::rewrite_outer(function.body, [&](const Stmt& stmt) {
    Stmt fronts = is_candidate(stmt) ? passes::in_wavefronts(stmt, dependences, facts) : Stmt();
    if (!fronts.empty())
      remarks.done(stmt.where(), "starts each iteration a few rows behind the one before");
    return fronts;
  }));
}

}  // namespace treadle::cpu
