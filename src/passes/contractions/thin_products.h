#pragma once

#include <optional>

#include "ir/builder.h"
#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Writes out each `gemm` whose sums have only a few terms, so that it fuses with its neighbours.
ir::Function unroll_shallow_products(const ir::Function& function, Remarks& remarks);

/// A few rows by a large matrix, whose own rows are dense. It is best read once and not copied, in
/// pieces of rows: what each target's loops for that start from.
struct ThinProduct {
  using Element = FunctionRef<ir::Expr(const ir::Expr&, const ir::Expr&)>;

  static constexpr int piece_terms = 256;  ///< The last piece may have fewer.

  int rows;
  ir::Expr columns;
  ir::Expr depth;
  Element left;
  Element right;
  ir::Expr pieces;
  ir::Buffer partial;  ///< To be filled: the sums by piece, row and column.
};

/// Replaces each `gemm` that is a ThinProduct by what `add` adds, and the sum of its pieces. With
/// `most_partial_bytes` there may be fewer pieces, each of several runs of `piece_terms`.
ir::Function stream_thin_products(const ir::Function& function, Remarks& remarks,
                                  FunctionRef<void(const ThinProduct&, ir::Builder&)> add,
                                  std::optional<int64_t> most_partial_bytes = {});

}  // namespace treadle::passes
