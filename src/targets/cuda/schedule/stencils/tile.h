#pragma once

#include "targets/cuda/schedule/stencils/tile_kernel.h"

namespace treadle::cuda {

/// Where a thread's patch lies, and how it gets from memory and back.
class Tile {
 public:
  /// Is given a row and a column of the patch.
  using Visit = FunctionRef<void(const ir::Expr&, const ir::Expr&)>;

  /// Declares the tile's place. `axes` are the kernel's: tile, warp and lane.
  Tile(ir::Builder& builder, const Stencil& stencil, const Tiling& tiling, const Launch& launch,
       const ir::Axes& axes);

  /// The planes of output.
  const ir::Axis& planes() const { return kept_[Plane]; }
  Position position(const ir::Expr& plane, const ir::Expr& row, const ir::Expr& column) const;
  ir::Expr is_inside(const ir::Axes& range, const Position& at) const;
  /// Whether all of the thread's patch lies in `range`.
  ir::Expr is_all_inside(const ir::Axes& range) const;
  /// Holds for the whole warp if any of its positions is in the range of `value`.
  ir::Expr may_touch(const Stencil::Value& value, const ir::Expr& plane) const;
  /// The one column of any patch that can be in the range of a boundary, if that is known.
  std::optional<int64_t> only_column(const Stencil::Value& value) const;

  void unrolled(const char* name, const ir::Expr& begin, const ir::Expr& end,
                FunctionRef<void(const ir::Expr&)> body) const;
  void for_each_point(Visit visit) const;

  ir::Expr exists(const ir::Buffer& field, const Position& at) const;
  /// The element in memory, which exists.
  ir::Expr element(const ir::Buffer& field, const Position& at) const;
  /// Beyond the array any value will do, as nothing that is in its range reads there.
  ir::Expr nearest_element(const ir::Buffer& field, Position at) const;
  /// Stores what the tile has not spoilt of one plane.
  void store(const ir::Buffer& field, const ir::Expr& plane,
             FunctionRef<ir::Expr(const ir::Expr&, const ir::Expr&)> value) const;

 private:
  ir::Exprs indices(const ir::Buffer& field, const Position& at) const;

  ir::Builder& builder_;
  const Stencil& stencil_;
  const Tiling& tiling_;
  const Launch& launch_;
  ir::Expr warp_;
  ir::Expr lane_;
  Position warp_start_;  ///< Before it is wrapped around.
  Position start_;       ///< The thread's, after.
  std::array<ir::Axis, 3> kept_;
  std::map<ir::Type, ir::Buffer> staging_;
};

}  // namespace treadle::cuda
