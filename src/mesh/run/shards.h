#pragma once

#include <treadle/abi.h>
#include <treadle/runtime/block.h>
#include <treadle/runtime/stream.h>

#include "mesh/distribution.h"

namespace treadle::mesh {

/// An array with memory of its own.
struct OwnedArray {
  tr_value value{};  ///< Its block is that of `memory`.
  runtime::Block memory;

  /// Uninitialised. `layout` is constant, and without gaps.
  static OwnedArray allocate(int32_t dtype, const ir::Layout& layout, int32_t side,
                             runtime::Stream stream = {});
  /// With one more reference to the block of `array`.
  static OwnedArray share(const tr_value& array);
};

/// A distributed array, as one rank holds it. It stands in a tr_value as the block of an array of
/// the whole shape, whose addresses are unique and lead to no memory.
struct Shards : tr_block {
  Grid grid;
  Distribution distribution;
  OwnedArray local;  ///< In host memory, as `distribution.block()` says.
  /// The same on all ranks: which of the job's calls made it, from 1, and which result it was.
  std::pair<uint32_t, uint32_t> birth{};
  /// Whether the user has seen which elements a rank holds. If not, calls may cut it anew.
  bool pinned = false;

  static OwnedArray make(const Grid& grid, Distribution distribution, OwnedArray local);
  /// Uninitialised, in C order, and cut along its first axes. Throws std::invalid_argument.
  static OwnedArray make(const Grid& grid, int32_t dtype, const Extents& shape);
  /// Null if `value` is anything else.
  static Shards* of(const tr_value& value);

  /// What `rank` owns: its first index in each dimension, and those elements.
  std::pair<Extents, tr_value> owned_by(int rank) const;
};

}  // namespace treadle::mesh
