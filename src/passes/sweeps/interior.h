#pragma once

#include "analysis/facts.h"
#include "analysis/sizes.h"

namespace treadle::passes {

/// Whether it is a Map that is still to be scheduled, has plain bounds, and holds no other loop.
bool is_sweep(const ir::Stmt& stmt);
/// The same, but it may hold Loops and Reduces over fixed ranges, as for the taps of a filter.
bool is_windowed_sweep(const ir::Stmt& stmt);

/// A sweep without the few iterations at the ends of its axes that it treats otherwise than the
/// rest, as with boundaries, np.roll and clamped indices.
struct Interior {
  ir::Axes axes;
  ir::Stmt body;  ///< Without those choices, and so with affine indices.

  /// Whether the first `count` counters, which are within `whole`, are within it too.
  ir::Expr contains(const ir::Axes& whole, size_t count) const;
};

Interior interior_of(const ir::Stmt& sweep, analysis::Facts& facts, const analysis::Sizes& sizes);

}  // namespace treadle::passes
