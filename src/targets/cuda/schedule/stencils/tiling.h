#pragma once

#include "targets/cuda/pipeline.h"
#include "targets/cuda/schedule/stencils/tile_flow.h"

namespace treadle::cuda {

/// The shape of a tile. Its warps lie one below another, and each thread holds a patch of it.
struct Tiling {
  int64_t rows = 1;  ///< Of a thread's patch.
  int64_t columns = 1;
  int64_t warps = 1;
  int64_t steps = 1;   ///< At most, in one kernel.
  int64_t chunks = 1;  ///< The pieces into which the planes are cut.
  /// Shared buffers that exchanges take in turn. With only one, each needs a second barrier.
  int64_t pools = 2;
  /// Whether a border is loaded ahead into registers of its own, rather than where it is needed.
  bool holds_borders = false;
  int64_t turns = 1;  ///< Planes in each iteration. With more, fewer are copied from age to age.
  /// Positions at its two ends, along Row and Column, that the steps spoil.
  std::array<std::pair<int64_t, int64_t>, 3> halo{};

  int64_t patch(Dimension d) const { return d == Row ? rows : columns; }
  int64_t size(Dimension d) const { return patch(d) * (d == Row ? warps : ir::warp_size); }
  int64_t core(Dimension d) const { return size(d) - halo[d].first - halo[d].second; }
  /// Whether a row passes through shared memory as it is stored, so that a warp writes it in order.
  bool stages(ir::Type type) const { return columns * size_of(type) > 8; }
  /// The distance between a thread's elements there that keeps the banks apart.
  int64_t staging_pitch(ir::Type type) const;
};

/// The least extent that a dimension may have if it wraps around.
int64_t shortest_period(const Tiling& tiling, Dimension d);

/// How many tiles cover dimension `d`.
ir::Expr tile_count(const Stencil& stencil, const Tiling& tiling, Dimension d);

/// The tiling that is predicted to run `trips` steps soonest, if any beats a kernel for each sweep.
std::variant<Tiling, passes::Refusal> choose_tiling(const Stencil& step, double trips,
                                                    const analysis::Sizes& sizes,
                                                    const Machine& machine);

}  // namespace treadle::cuda
