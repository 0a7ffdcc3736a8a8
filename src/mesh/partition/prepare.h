#pragma once

#include "ir/function.h"

namespace treadle::mesh {

/// The same function, in forms that can be split:
/// - stores to different fixed rows or distant parts, which fall to different ranks, each have a
/// Map of their own;
/// - a routine takes a view of an array itself, and not of another view of it;
/// - a product of rows that were reshaped from several dimensions has those dimensions again;
/// - a triangle of a product is the whole product, whose work is the same on every rank, and its
///   mirror image is read by affine indices.
ir::Function prepare(const ir::Function& function);

}  // namespace treadle::mesh
