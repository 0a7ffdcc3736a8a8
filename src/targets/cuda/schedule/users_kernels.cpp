#include "targets/cuda/schedule/users_kernels.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/facts.h"
#include "analysis/memory.h"
#include "ir/builder.h"
#include "ir/verify.h"
#include "ir/visit.h"
#include "passes/reductions/totals.h"
#include "passes/scheduled.h"
#include "support/cuda_limits.h"
#include "support/error.h"

namespace treadle::cuda {
namespace {

using namespace ir;

int64_t greatest_extent(Schedule direction) {
  return cuda_limits::extents.at(static_cast<size_t>(direction) -
                                 static_cast<size_t>(Schedule::GridX));
}

Stmt unscheduled_in_order(const Stmt& body) {
  return rewrite(body, [](const Stmt& stmt) {
    const bool open =
        is_parallel(stmt) && (!stmt.is<Map>() || axes_of(stmt)[0].schedule == Schedule::Unset);
    return open ? passes::in_order(stmt) : stmt;
  });
}

void require_fitting_block(const Stmt& kernel) {
  const auto size = [](const Expr& extent) {
    return static_cast<double>(extent.integer().value_or(1));
  };
  const auto require_at_most = [&](double amount, int64_t limit, std::string_view what) {
    if (amount <= static_cast<double>(limit)) return;
    throw CompileError(kernel.where(),
                       fmt::format("a block of this kernel has {} {}", amount, what),
                       fmt::format("CUDA allows at most {}.", limit));
  };
  double threads = 1;
  for (const Axis& axis : axes_of(kernel)) {
    if (axis.schedule >= Schedule::BlockX) threads *= size(axis.end);
    if (axis.schedule == Schedule::BlockZ) {
      require_at_most(size(axis.end), greatest_extent(Schedule::BlockZ), "threads along z");
    }
  }
  require_at_most(threads, cuda_limits::block_threads, "threads");
  double shared = 0;
  walk(kernel, [&](const Stmt& stmt) {
    const auto* array = stmt.as<Allocate>();
    if (array == nullptr || array->storage != Storage::Shared) return;
    shared += size(product(array->layout.shape)) * size_of(array->buffer.type());
  });
  require_at_most(shared, cuda_limits::shared_bytes, "bytes of shared memory");
}

/// Adds `kernel`, within a loop of launches for each direction in which its grid may be too long.
void launch_in_parts(Builder& builder, Map kernel, const analysis::Facts& facts, size_t from = 0) {
  // Blocks that wait for each other must all run at once.
  if (passes::waits_for_grid(kernel.body) || from == kernel.axes.size()) return builder.add(kernel);
  const Axis whole = kernel.axes[from];
  const int64_t most = greatest_extent(whole.schedule);
  if (whole.schedule >= Schedule::BlockX || facts.range(whole.end).high <= most) {
    return launch_in_parts(builder, kernel, facts, from + 1);
  }
  builder.loop("part", 0, ceil_div(whole.end, most), [&](const Expr& part) {
    const Var block("block");
    kernel.axes[from] = {block, 0, min(whole.end - part * most, most), whole.schedule};
    kernel.body = seq({Stmt(Let{whole.var, part * most + block}, builder.location()), kernel.body});
    launch_in_parts(builder, kernel, facts, from + 1);
  });
}

}  // namespace

bool is_placed(const Function& function) {
  if (!passes::needs_gpu(function) || find_fault(function, /*placed=*/true)) return false;
  const analysis::Memory memory(function);
  return !contains(function.body, [&](const Stmt& stmt) {
    return passes::is_kernel(stmt) &&
           std::ranges::any_of(free_symbols(stmt).buffers, [&](const Buffer& buffer) {
             return memory.storage(buffer) == Storage::Host;
           });
  });
}

Function complete_kernels(const Function& function, passes::Remarks& remarks) {
  const auto facts = analysis::Facts::throughout(function);
  return function.with_body(rewrite(function.body, [&](const Stmt& stmt) {
    if (!passes::is_kernel(stmt)) return stmt;
    require_fitting_block(stmt);
    remarks.done(stmt.where(), "is a GPU kernel, as scheduled");
    Builder builder(stmt.where());
    launch_in_parts(builder, {axes_of(stmt), unscheduled_in_order(stmt.as<Map>()->body)}, facts);
    return builder.finish();
  }));
}

Function complete_host_code(const Function& function, passes::Remarks& remarks) {
  walk(function.body, [&](const Stmt& stmt) {
    if (!is_parallel(stmt) || axes_of(stmt)[0].schedule != Schedule::Unset) return;
    remarks.missed(stmt.where(), "runs in order on the host, where its arrays were placed");
  });
  return function.with_body(unscheduled_in_order(function.body));
}

Function drop_cpu_schedules(const Function& function, passes::Remarks& /*remarks*/) {
  return function.with_body(rewrite(function.body, [](const Stmt& stmt) {
    if (!stmt.is<Map>() || passes::is_kernel(stmt)) return stmt;
    Map map = *stmt.as<Map>();
    map.axes[0].schedule = Schedule::Unset;
    return Stmt(map, stmt.where());
  }));
}

}  // namespace treadle::cuda
