#pragma once

#include <cstdint>
#include <vector>

#include "ir/stmt.h"
#include "mesh/grid.h"

namespace treadle::mesh {

using Extents = std::vector<int64_t>;

/// How many places lie before and after a block.
struct Depth {
  int64_t below = 0;
  int64_t above = 0;

  void widen(const Depth& other);
  bool covers(const Depth& other) const { return below >= other.below && above >= other.above; }
  friend auto operator<=>(const Depth&, const Depth&) = default;
};

/// One dimension of an array, dealt out in blocks: index i belongs to the ranks whose coordinate in
/// `direction` is (i + shift) / block. The last blocks may be short, or empty.
struct Cut {
  size_t dimension;
  Direction direction;
  int64_t block;
  int64_t shift = 0;
  Depth halo;  ///< Room for copies of the neighbours' elements.

  friend auto operator<=>(const Cut&, const Cut&) = default;
};

using Cuts = std::vector<Cut>;

/// A rank's coordinates: variables in a program, constants around it.
struct Position {
  Grid grid;
  ir::Expr x;
  ir::Expr y;

  static Position of(const Grid& grid, int rank);
  ir::Expr along(Direction way) const;
};

/// For each rank, a range of indices in one dimension. At coordinate c in `direction` it is the
/// `length` indices from `start + step * c`, of which only those from `low` up to `high` count. It
/// is empty unless c is from `first` to `last`.
struct Span {
  Direction direction = Direction::None;
  ir::Expr step = 0;
  ir::Expr start = 0;
  ir::Expr length;
  ir::Expr low = 0;
  ir::Expr high;
  ir::Expr first = 0;
  ir::Expr last = Grid::most_ranks;
  ir::Expr period = 0;  ///< If not 0, an index stands for its remainder by this.
  /// The index at which this rank's memory starts. It differs between the ranks, and so
  /// may `first` and `last`, for ranks that take part at different times.
  ir::Expr origin = 0;
};

/// For each rank, a box of an array's elements.
using Spread = std::vector<Span>;

/// Every rank has all of it.
Spread everywhere(const ir::Exprs& shape);

/// Where the elements of an array lie. Along a direction in which it is not cut, it is replicated.
struct Distribution {
  Extents shape;
  Extents strides;  ///< Of the whole array.
  Cuts cuts;

  bool is_split() const { return !cuts.empty(); }
  const Cut* cut_at(size_t dimension) const;

  /// Without gaps, and with its dimensions in the order of `strides`.
  ir::Layout dense(ir::Exprs extents) const;
  ir::Layout whole() const { return dense({shape.begin(), shape.end()}); }
  /// Of each rank's memory, halos included.
  ir::Layout block() const;
  /// What each rank owns, in that memory.
  Spread owned(const Position& position) const;
};

/// Gives each rank its `target` box, from the ranks whose `source` boxes hold the elements. Those
/// do not overlap, except that they are the same along a direction which `source` does not use.
struct Movement {
  Spread target;
  Spread source;
  bool in_place = false;  ///< Both lie in one array.

  /// Its numbers, in a fixed order.
  std::vector<const ir::Expr*> numbers() const;
};

/// Gives every rank the first one's copy of a replicated array, in place.
Movement from_first_rank(const ir::Exprs& shape);

}  // namespace treadle::mesh
