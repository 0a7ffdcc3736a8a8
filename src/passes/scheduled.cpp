#include "passes/scheduled.h"

#include <algorithm>

#include "ir/visit.h"

namespace treadle::passes {
namespace {

bool allocates_on_device(const ir::Stmt& stmt) {
  const auto* array = stmt.as<ir::Allocate>();
  return array != nullptr && array->storage == ir::Storage::Device;
}

}  // namespace

bool has_schedule(const ir::Stmt& stmt) {
  return ir::contains(stmt, [](const ir::Stmt& inner) {
    const auto is_set = [](const ir::Axis& axis) { return axis.schedule != ir::Schedule::Unset; };
    return std::ranges::any_of(ir::axes_of(inner), is_set) || allocates_on_device(inner) ||
           inner.is<ir::Transfer>() || inner.is<ir::Free>();
  });
}

bool has_schedule(const ir::Function& function) {
  return function.storage == ir::Storage::Device || has_schedule(function.body);
}

bool needs_gpu(const ir::Function& function) {
  return function.storage == ir::Storage::Device || ir::contains(function.body, is_kernel) ||
         ir::contains(function.body, allocates_on_device);
}

bool is_kernel(const ir::Stmt& stmt) {
  return stmt.is<ir::Map>() && stmt.as<ir::Map>()->is_kernel();
}

bool waits_for_grid(const ir::Stmt& body) {
  return ir::contains(body, [](const ir::Stmt& stmt) {
    return stmt.is<ir::Barrier>() && stmt.as<ir::Barrier>()->scope == ir::Barrier::Scope::Grid;
  });
}

}  // namespace treadle::passes
