#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "treadle/runtime/block.h"
#include "treadle/runtime/index_space.h"

namespace treadle::runtime {

/// The union of rectangles of rank `rank` and of any size, in the form of IndexSpace::rects().
std::vector<Rect> disjoint_rects(int rank, std::span<const Rect> rects);

/// The sum of a split's weights. Throws InvalidArgument if it is 0, or too large for its type.
std::size_t total_weight(std::span<const std::size_t> weights);

/// The points of a sparse index space.
struct Sparsity {
  /// The rectangles, as the kernels of one GPU read them.
  struct Table {
    Block chunks;
    std::int64_t count = 0;
  };

  /// Null for a dense space.
  static const Sparsity* of(const IndexSpace& space) { return space.sparsity_.get(); }

  std::vector<Rect> rects;
  std::int64_t volume = 0;
  mutable std::mutex mutex;
  mutable std::map<int, Table> tables;  ///< By GPU; each is made at the first copy there.
};

}  // namespace treadle::runtime
