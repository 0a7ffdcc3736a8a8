#pragma once

#include <string>
#include <variant>

#include "analysis/memory.h"
#include "ir/function.h"
#include "passes/remarks.h"
#include "support/function_ref.h"

namespace treadle::passes {

/// A loop that sweeps the same arrays again and again: what the CPU's tiling in time starts
/// from. Its stages share one system of positions, in which an element lies near the iterations
/// that use it.
struct TimeLoop {
  struct Stage {
    /// For each dimension of the arrays, by falling stride, an axis whose counter is the position.
    /// Where the stage writes a single row or column, the axis has one iteration.
    ir::Axes axes;
    ir::Stmt body;
    SourceLocation where;
  };

  ir::Axis time;
  ir::Stmts temporaries;  ///< The body's Allocates; their shapes do not change with time.
  std::vector<Stage> stages;
  analysis::Buffers written;
  /// The position of each temporary's first element. Other arrays' indices are positions.
  std::unordered_map<ir::Buffer, std::vector<int64_t>> origins;

  size_t outermost = 0;  ///< The dimension of the arrays that each stage's first axis is for.

  size_t rank() const { return stages[0].axes.size(); }
};

/// Why a loop was not tiled, as a remark's clause; empty if there is to be no remark.
using Refusal = std::string;

/// Replaces each outermost loop that is a TimeLoop by what `tile` makes of it.
ir::Function tile_time_loops(
    const ir::Function& function, const analysis::Memory& memory, Remarks& remarks,
    FunctionRef<std::variant<ir::Stmt, Refusal>(const ir::Stmt& loop, const TimeLoop&)> tile);

}  // namespace treadle::passes
