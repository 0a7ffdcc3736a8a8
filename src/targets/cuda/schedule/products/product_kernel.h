#pragma once

#include "ir/fragments.h"
#include "targets/cuda/schedule/products/product.h"

namespace treadle::cuda {

/// The part of a product that one block makes. All are powers of two.
struct ProductTile {
  int rows;
  int columns;
  int depth;  ///< How many terms of each sum are staged in shared memory at once.
  int warps_down;
  int warps_across;

  int threads() const { return warps_down * warps_across * ir::warp_size; }
};

/// Adds the kernel for `product` and its consumer. While the warps multiply one pair of slabs of A
/// and B in shared memory, the next pair arrives. The finished tile passes through the same memory,
/// so that neighbouring threads write neighbouring elements.
void add_product_kernel(const Product& product, const ir::MmaShape& shape, const ProductTile& tile,
                        const analysis::Memory& memory, ir::Builder& builder);

}  // namespace treadle::cuda
