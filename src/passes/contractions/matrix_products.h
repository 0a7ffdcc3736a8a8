#pragma once

#include "passes/contractions/contraction.h"

namespace treadle::passes {

/// If `contraction` is a sum of products that suits BLAS, adds the calls, and gives the result in
/// terms of the free counters. If not, adds nothing and gives a null expression.
ir::Expr add_matrix_products(const Contraction& contraction, const analysis::Facts& facts,
                             const analysis::Sizes& sizes, const analysis::Memory& memory,
                             ir::Builder& builder);

}  // namespace treadle::passes
