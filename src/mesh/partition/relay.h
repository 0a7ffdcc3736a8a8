#pragma once

#include <optional>

#include "mesh/partition/outline.h"
#include "mesh/partition/writer.h"

namespace treadle::mesh {

/// A loop that goes up the rows of split arrays, each iteration using the rows around its own. The
/// ranks run their parts of it in turn, and each hands its last rows to the next.
///
/// If it is all that an outer loop does, a rank goes on to later sweeps while the next ones catch
/// up. It then takes several sweeps in a turn, each ending a few rows before the last, which the
/// targets can run side by side.
struct Relay {
  const Nest& rows;  ///< As relay_nest() gives it.
  const Split& split;
  int64_t sweeps = 1;  ///< In one turn.

  /// What each split array needs.
  std::map<ir::Buffer, Halo> room() const;
  /// Of `count` sweeps that take `work` on one rank.
  double cost(double work, double count, const Setting& setting) const;
  /// `time` is the outer loop's axis, if it has one.
  void write(Writer& writer, const ir::Axis* time) const;
};

/// A Loop's references, as if it were a Map. Nothing for another statement, or if it may end early.
std::optional<Nest> relay_nest(const ir::Stmt& stmt, const analysis::Memory& memory);
/// Nothing unless the ranks can run such a nest in turn.
std::optional<Split> relay_split(const Nest& rows, double work, const Setting& setting);
/// Nothing unless `loop` only repeats a relay. `sweeps` is 0 to leave it open.
std::optional<Relay> repeated_relay(const Outline& loop, int sweeps, const Setting& setting);

}  // namespace treadle::mesh
