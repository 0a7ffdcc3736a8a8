#pragma once

#include "ir/builder.h"
#include "targets/cuda/schedule/limits.h"
#include "targets/cuda/schedule/teams/timing.h"

namespace treadle::cuda {

/// The threads that run one iteration of a Map together: a thread, a warp, a block or the grid.
struct Team {
  Crew crew;  ///< Its `blocks` are what was planned for, and 1 only if `blocks` is.
  int per_block = 1;
  ir::Expr thread;        ///< This thread's place among the team's in its block.
  ir::Expr in_block;      ///< The team's place in its block.
  ir::Expr in_launch;     ///< The team's place in the grid.
  ir::Expr launched = 1;  ///< How many teams a launch has room for.
  ir::Expr blocks = 1;
  ir::Expr block = 0;  ///< This thread's, among those.
};

/// A launch should need no more device memory than this for its teams.
constexpr int64_t most_scratch_bytes = 256 << 20;

/// Device memory that a launch needs for each of its teams.
struct Scratch {
  ir::Buffer buffer;
  ir::Expr elements;
};

/// The code of one thread of a team, with the memory that it needs.
struct TeamCode {
  ir::Stmt body;
  ir::Stmts shared;  ///< Allocates, for the start of the kernel.
  std::vector<Scratch> scratch;

  ir::Expr scratch_bytes() const;
};

/// Rewrites the body of `map` for a team. All members run its sequential parts alike, and the first
/// does their stores. Its threads, warps or blocks share out the iterations of the parallel parts,
/// each as a team again; without a `timing` to choose by, always its threads. Barriers stand
/// wherever one statement may touch what an earlier one wrote, or overwrite what it read.
TeamCode for_team(const ir::Stmt& map, const Team& team, const Limits& limits,
                  const Timing* timing);

}  // namespace treadle::cuda
