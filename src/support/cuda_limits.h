#pragma once

#include <array>
#include <cstdint>

/// What CUDA allows a launch on every architecture that Treadle builds for.
namespace treadle::cuda_limits {

/// Of the grid along x, y and z, and then of the block.
inline constexpr std::array<int64_t, 6> extents{0x7fffffff, 65535, 65535, 1024, 1024, 64};
inline constexpr int block_threads = 1024;
/// For a block whose kernel has not asked for more.
inline constexpr int shared_bytes = 48 << 10;
/// The blocks of a cluster, where the GPU has those.
inline constexpr int cluster_blocks = 8;

}  // namespace treadle::cuda_limits
