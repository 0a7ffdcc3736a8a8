#pragma once

#include <optional>

#include "analysis/facts.h"

namespace treadle::passes {

/// How far an index is from a position, along a dimension whose ends may be joined.
struct Shift {
  int64_t least = 0;  ///< Less than `most` where an index is clamped to the edge.
  int64_t most = 0;
  bool wraps = false;  ///< It holds modulo the extent.
};

/// Finds `index - position`, if that is at most `reach` either way. It sees through what np.roll,
/// `(i + 1) % n`, a negative index and the copy of a ghost row from the opposite side give.
std::optional<Shift> shift_between(const ir::Expr& index, const ir::Expr& position,
                                   const ir::Expr& extent, const analysis::Facts& facts,
                                   int64_t reach = 8);

}  // namespace treadle::passes
