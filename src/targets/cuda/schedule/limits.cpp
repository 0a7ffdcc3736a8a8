#include "targets/cuda/schedule/limits.h"

#include <algorithm>

#include "passes/common.h"

namespace treadle::cuda {
namespace {

using namespace ir;

constexpr int64_t modest_elements = 1 << 24;
/// One multiprocessor does about this many elements in the time that a launch takes.
constexpr int64_t one_block_points = 8192;
constexpr int64_t one_block_steps = 8 * one_block_points;

}  // namespace

Limits::Limits(const Function& function)
    : memory_(function), facts_(analysis::Facts::throughout(function)) {}

std::optional<int64_t> Limits::most_elements(const Exprs& shape) const {
  int64_t elements = 1;
  for (const Expr& extent : shape) {
    elements *= std::clamp<int64_t>(facts_.range(extent).high, 0, modest_elements + 1);
    if (elements > modest_elements) return std::nullopt;
  }
  return elements;
}

bool Limits::can_run(const Stmt& stmt) const {
  return !may_jump_out(stmt) && !contains(stmt, [&](const Stmt& inner) {
    if (const auto* array = inner.as<Allocate>()) {
      return !most_elements(array->layout.shape) &&
             !passes::is_invariant(product(array->layout.shape), stmt);
    }
    if (const auto* alias = inner.as<Alias>())
      return memory_.layout(alias->source.buffer) == nullptr;
    if (const auto* map = inner.as<Map>()) return map->is_kernel();
    return inner.is<Library>() || inner.is<Transfer>() || inner.is<Slot>() || inner.is<Bind>() ||
           inner.is<Free>();
  });
}

bool Limits::is_small(const Stmt& stmt, int64_t points_outside) const {
  if (is_parallel(stmt)) {
    Exprs extents{points_outside};
    for (const Axis& axis : axes_of(stmt)) extents.push_back(axis.extent());
    points_outside = most_elements(extents).value_or(modest_elements);
    // The threads of a block cannot share out a long scan.
    const bool unshared = contains<Scan>(stmt);
    if (points_outside > (unshared ? warp_size : one_block_points)) return false;
  }
  // Many long walks go faster on a multiprocessor for each warp.
  if (const auto* loop = stmt.as<Loop>();
      loop != nullptr && points_outside > warp_size &&
      points_outside * most_elements({loop->axis.extent()}).value_or(1) > one_block_steps) {
    return false;
  }
  bool small = true;
  for_each_child(stmt,
                 [&](const Stmt& child) { small = small && is_small(child, points_outside); });
  return small;
}

bool Limits::suits_one_block(const Stmt& stmt) const { return is_small(stmt, 1) && can_run(stmt); }

}  // namespace treadle::cuda
