#pragma once

#include "targets/cuda/schedule/products/product_kernel.h"

namespace treadle::cuda {

/// A tile of a product in shared memory, and where it belongs.
struct FinishedTile {
  ir::Buffer values;
  ir::Exprs batch;
  ir::Expr first_row;
  ir::Expr first_column;
  ir::Expr thread;
};

/// Adds a thread's share of storing the tile and running the product's consumer on it. The store is
/// dead code if nothing else reads the product.
void add_epilogue(const Product& product, const FinishedTile& finished, const ProductTile& tile,
                  const analysis::Memory& memory, ir::Builder& builder);

}  // namespace treadle::cuda
