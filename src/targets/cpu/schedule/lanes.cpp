#include "targets/cpu/schedule/lanes.h"

#include <algorithm>

#include "analysis/cost.h"
#include "ir/visit.h"
#include "targets/cpu/schedule/straight.h"

namespace treadle::cpu {
namespace {

using namespace ir;

// These are the same for every machine, since the choice decides the order of some sums.
constexpr double vector_width = 8;
/// A scalar loop that jumps from line to line fetches each for one element.
constexpr double line_cycles = 1.5;
constexpr double vector_loop_cycles = 8;
/// Reductions shorter than this are not vectorised, and longer ones must join their lanes.
constexpr double shortest_vector_reduction = 32;
constexpr double joining_cycles = 40;
constexpr double waiting_for_the_slowest = 1.5;

double own_operations(const Stmt& stmt) {
  double operations = stmt.is<Seq>() || stmt.is<Let>() ? 0 : 1;
  for_each_expr(stmt, [&](const Expr& expr) { operations += analysis::operation_count(expr); });
  return operations;
}

}  // namespace

Lanes::Lanes(Var lane, const Masked& masked, const analysis::Sizes& sizes,
             const analysis::Memory& memory)
    : lane_(std::move(lane)),
      sizes_(sizes),
      memory_(memory),
      varying_{lane_},
      masked_(masked.loops) {
  const Stmt& body = masked.body;
  walk(body, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) changing_.insert(store->buffer);
    if (const Buffer* own = declared_buffer(stmt)) changing_.insert(*own);
  });
  walk(body, [&](const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>(); let != nullptr && varies(let->value)) {
      varying_.insert(let->var);
    }
    if (const auto* scan = stmt.as<Scan>()) varying_.insert(scan->prefix.result);
    if (const auto* reduce = stmt.as<Reduce>()) {
      for (const Reduction& reduction : reduce->reductions) varying_.insert(reduction.result);
    }
  });
}

bool Lanes::varies(const Expr& expr) const {
  const auto is_varying = [&](const Var& var) { return varying_.contains(var); };
  return std::ranges::any_of(vars_in(expr), is_varying) ||
         (expr.reads_memory() && memory_.may_overlap(analysis::loaded_buffers(expr), changing_));
}

bool Lanes::varies(const Stmt& stmt) const {
  bool found = false;
  for_each_expr(stmt, [&](const Expr& expr) { found = found || varies(expr); });
  return found;
}

bool Lanes::is_shared(const Stmt& stmt) const {
  if (may_jump_out(stmt)) return false;
  if (const auto* branch = stmt.as<If>()) return !varies(branch->condition);
  if (const auto* block = stmt.as<Block>())
    return masked_.contains(block->label) && !varies(block->body);
  const Axes axes = axes_of(stmt);
  return !axes.empty() && std::ranges::none_of(axes, [&](const Axis& axis) {
    return axis.schedule != Schedule::Unset || varies(axis.begin) || varies(axis.end);
  });
}

bool Lanes::suits_lockstep(const Stmt& stmt) const {
  return !will_be_straight(stmt) && is_shared(stmt) && in_lockstep(stmt) < apart(stmt);
}

double Lanes::apart(const Stmt& stmt, const Var& innermost, double width) const {
  const Axes axes = axes_of(stmt);
  double overhead = 0;
  const bool is_long = !std::ranges::all_of(axes, is_tiny);
  if (is_long) {
    const auto* reduce = stmt.as<Reduce>();
    const bool in_vectors =
        stmt.is<Map>() || (reduce != nullptr &&
                           sizes_.planned_count(axes.back().extent()) >= shortest_vector_reduction);
    width = 1;
    for_each_child(stmt, [&](const Stmt& body) {
      if (in_vectors && will_be_straight(body)) width = vector_width;
    });
    if (width > 1) overhead = reduce != nullptr ? joining_cycles : vector_loop_cycles;
  }
  const Var& counter = is_long ? axes.back().var : innermost;
  double cycles = own_operations(stmt) / width +
                  line_cycles * sizes_.jumpiness(head_of(stmt), counter, memory_);
  for_each_child(stmt, [&](const Stmt& child) { cycles += apart(child, counter, width); });
  return overhead + cycles * trips(stmt);
}

double Lanes::trips(const Stmt& stmt) const {
  return stmt.is<While>() ? analysis::typical_trips(stmt, sizes_)
                          : sizes_.planned_points(axes_of(stmt));
}

double Lanes::in_lockstep(const Stmt& stmt) const {
  if (stmt.is<Block>()) return waiting_for_the_slowest * in_lockstep(body_of(stmt));
  double cycles =
      own_operations(stmt) / vector_width + sizes_.jumpiness(head_of(stmt), lane_, memory_);
  for_each_child(stmt, [&](const Stmt& child) { cycles += together(child); });
  return cycles * trips(stmt);
}

double Lanes::together(const Stmt& stmt) const {
  if (stmt.is<Seq>() || will_be_straight(stmt)) return in_lockstep(stmt);
  return is_shared(stmt) ? std::min(in_lockstep(stmt), apart(stmt)) : apart(stmt);
}

bool Lanes::are_adjacent_in(const Stmt& stmt) const {
  constexpr double widest_adjacent = 4;  // In elements, as with the channels of a pixel.
  bool adjacent = true;
  for_each_access(stmt, [&](const Expr& element) {
    const Layout* layout = memory_.layout(*element.loaded());
    adjacent &=
        layout == nullptr || sizes_.stride(*layout, element.operands(), lane_) <= widest_adjacent;
  });
  return adjacent;
}

}  // namespace treadle::cpu
