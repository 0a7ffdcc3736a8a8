#pragma once

#include <optional>

#include "mesh/partition/outline.h"
#include "mesh/partition/writer.h"

namespace treadle::mesh {

/// A loop of sweeps that runs several steps for each exchange: every rank also computes a margin
/// around its block, whose outer part goes stale step by step. The steps between exchanges are a
/// plain loop, which the targets can tile in time.
struct DeepHalos {
  int64_t steps;
  std::map<ir::Buffer, Halo> room;   ///< What each split array needs.
  std::map<ir::Buffer, Halo> first;  ///< Exchanged before the loop.
  std::map<ir::Buffer, Halo> every;  ///< Exchanged before each run of steps.
  std::vector<Margins> margins;      ///< For each statement of the body.
  std::set<Direction> periodic;      ///< Along these, the margins wrap around.

  /// `on_blocks` gives a declaration the rank's layout.
  void write(Writer& writer, const Outline& loop, const ir::Axis& time,
             FunctionRef<ir::Stmt(const ir::Stmt&)> on_blocks) const;
};

/// Nothing if the loop is of another kind, or it would not pay. `steps` is 0 to leave it open.
std::optional<DeepHalos> deep_halos(const Outline& loop, int steps, const Setting& setting);

}  // namespace treadle::mesh
