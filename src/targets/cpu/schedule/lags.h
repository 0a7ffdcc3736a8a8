#pragma once

#include <numeric>
#include <optional>
#include <vector>

#include "analysis/dependences.h"
#include "analysis/facts.h"
#include "passes/sweeps/time_loop.h"

namespace treadle::cpu {

/// How far the stages of a time loop must keep behind each other to go down the rows together.
struct Lags {
  /// For each stage, how many rows it trails the stage before, which for the first is the last.
  std::vector<int64_t> rows;
  /// Whether they count the last row as next to the first, as np.roll and ghost rows need.
  bool is_ring = false;

  /// The rows by which one step trails the last.
  int64_t slope() const { return std::reduce(rows.begin(), rows.end()); }
};

/// Nothing if an element may depend on one that is many rows away. `facts` know the whole function.
std::optional<Lags> lags_of(const passes::TimeLoop& loop, const analysis::Dependences& dependences,
                            const analysis::Memory& memory, const analysis::Facts& facts);

}  // namespace treadle::cpu
