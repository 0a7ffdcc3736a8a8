#pragma once

#include <optional>
#include <unordered_set>

#include "ir/stmt.h"

namespace treadle::analysis {

struct Accumulation {
  ir::Op op;
  std::unordered_set<ir::Expr> totals;  ///< The load and the variables that hold the running total.

  bool is_in(const ir::Expr& expr) const;
};

/// How `body` accumulates into the scalar `cell`: it only ever stores `op(cell, something else)`
/// there, and uses the cell's value for nothing else. The steps may be reordered, provided that
/// those on integers wrap. Subtracting counts as adding, and toggling as Xor.
std::optional<Accumulation> accumulation_in(const ir::Stmt& body, const ir::Buffer& cell);

}  // namespace treadle::analysis
