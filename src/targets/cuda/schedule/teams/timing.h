#pragma once

#include <map>
#include <tuple>

#include "analysis/sizes.h"

namespace treadle::cuda {

/// So many threads in each of so many blocks, each block with a multiprocessor to itself.
struct Crew {
  int blocks = 1;
  int threads = 1;

  friend auto operator<=>(const Crew&, const Crew&) = default;
};

/// Predicts how long statements take inside a kernel, and so how its threads should divide them.
class Timing {
 public:
  Timing(const analysis::Sizes& sizes, const analysis::Memory& memory)
      : sizes_(sizes), memory_(memory) {}

  /// In seconds, if `crew` runs it as a team.
  double of(const ir::Stmt& stmt, Crew crew) const { return plan(stmt, crew).seconds; }

  /// For a parallel statement, the part of `crew` that takes each iteration: a thread, a warp or a
  /// block. For a loop or a branch, the part that runs it while the rest wait, or else all of it.
  Crew part_for(const ir::Stmt& stmt, Crew crew) const { return plan(stmt, crew).part; }

 private:
  struct Plan {
    double seconds;
    Crew part;
  };

  const Plan& plan(const ir::Stmt& stmt, Crew crew) const;
  Plan plan_shared(const ir::Stmt& stmt, Crew crew) const;
  Plan plan_in_order(const ir::Stmt& stmt, Crew crew) const;
  double alone(const ir::Stmt& stmt) const;

  const analysis::Sizes& sizes_;
  const analysis::Memory& memory_;
  /// Holding each statement keeps its address unique.
  mutable std::map<std::tuple<const ir::StmtNode*, Crew>, std::pair<ir::Stmt, Plan>> plans_;
};

/// Whether a team can share out the iterations of a Map, Reduce or Scan.
bool can_share(const ir::Stmt& parallel, const analysis::Memory& memory);

/// Whether each iteration of a parallel statement has loops, and nothing to share. Their loads
/// seldom lie side by side, so a multiprocessor that has several warps of them falls behind.
bool walks_alone(const ir::Stmt& parallel);

/// Whether some of a team's threads can run `stmt` for all: it leaves nothing in registers.
bool can_delegate(const ir::Stmt& stmt, const analysis::Memory& memory);

}  // namespace treadle::cuda
