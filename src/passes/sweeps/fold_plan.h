#pragma once

#include "analysis/sizes.h"
#include "passes/sweeps/versions.h"

namespace treadle::passes {

/// What a target pays, in additions.
struct SweepCosts {
  double launch;
  double byte;
  double fewest_points = 0;  ///< In smaller sweeps, the edges cost more than folding saves.
};

/// A version that goes to memory, with all that does not folded into its value.
struct StoredVersion {
  const Version* version;
  ir::Exprs at;  ///< Counters over the field, which all fields of its shape share.
  /// At any element. It loads fields on entry and earlier stored versions; where it does not use
  /// what it loads, that may be out of bounds.
  ir::Expr value;
  /// Outside `changed` the value is that of `base`, or else does not matter.
  ir::Axes changed;
  ir::Buffer base;
  bool outlives = false;
};

/// Chooses the versions to store, in their order: `results`, and those that would cost more to
/// compute wherever they are read.
std::vector<StoredVersion> plan_folding(const Versions& versions, const analysis::Buffers& results,
                                        const analysis::Sizes& sizes, const SweepCosts& costs);

/// The least box that holds both, with the counters of `a`.
ir::Axes hull(ir::Axes a, const ir::Axes& b);

}  // namespace treadle::passes
