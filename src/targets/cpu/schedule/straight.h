#pragma once

#include "ir/stmt.h"
#include "support/function_ref.h"

namespace treadle::cpu {

/// Whether the axis is so short, and of so fixed a length, that its loop is best unrolled.
bool is_tiny(const ir::Axis& axis);

/// Whether vector lanes can run `body` in lockstep: it has no loop that is not unrolled, no array
/// of its own, and no way out.
bool is_straight(const ir::Stmt& body);
/// Whether it will be once its tiny loops are unrolled.
bool will_be_straight(const ir::Stmt& body);

bool calls_maths_library(const ir::Stmt& body);

/// The statement without its children.
ir::Stmt head_of(const ir::Stmt& stmt);

/// Calls `visit` on each load in `stmt`, and on a load of what each store writes.
void for_each_access(const ir::Stmt& stmt, FunctionRef<void(const ir::Expr&)> visit);

constexpr int cache_line = 64;

/// Where a vectorised loop may be cut without changing which elements fall in a vector's tail. The
/// maths library may round those differently.
constexpr int whole_vectors = 64;

}  // namespace treadle::cpu
