#pragma once

#include "analysis/dependences.h"

namespace treadle::passes {

/// `nest` with each `cell = x; for k: cell = f(cell); a[i] = g(cell)` working on `a[i]` in place of
/// the cell, if nothing else there touches that element. Its steps can then be taken apart.
/// A variable that only the next Store uses is put into that.
ir::Stmt summing_in_elements(const ir::Stmt& nest, const analysis::Dependences& dependences);

}  // namespace treadle::passes
