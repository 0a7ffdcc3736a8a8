#pragma once

#include "ir/builder.h"

/// What the 32 lanes of a warp do together. `lane` is the thread's place in it.
namespace treadle::cuda {

/// `op` over the values of each `width` lanes, which all get the same bits.
ir::Expr across_warp(ir::Builder& builder, const ir::Expr& lane, ir::Op op, ir::Expr value,
                     int width = ir::warp_size);

/// The same over the first `count` elements of a buffer of rank 1.
ir::Expr across_elements(ir::Builder& builder, const ir::Expr& lane, ir::Op op,
                         const ir::Buffer& buffer, const ir::Expr& count);

/// Adds `scan`, whose body is one thread's code, for a lane an iteration.
void scan_in_warp(ir::Builder& builder, const ir::Expr& lane, const ir::Scan& scan);

}  // namespace treadle::cuda
