#pragma once

#include "analysis/facts.h"
#include "passes/sweeps/fold_plan.h"

namespace treadle::passes {

/// The statements that carry out a plan, in this order.
struct FoldedSweeps {
  ir::Stmt sweeps;
  ir::Stmt partial_copies;  ///< These two bring results from second copies to their own arrays.
  ir::Stmt copies;
};

/// Gives each version its memory, and a sweep that it shares with those of its shape.
FoldedSweeps write_sweeps(Versions& versions, const std::vector<StoredVersion>& plan,
                          const analysis::Memory& memory, const analysis::Sizes& sizes,
                          analysis::Facts& facts);

}  // namespace treadle::passes
