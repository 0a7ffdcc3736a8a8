#pragma once

#include <set>

#include "ir/builder.h"

namespace treadle::cpu {

enum class Loads : uint8_t { Guarded, Safe };

/// Adds `body` without its branches, so that it takes effect only while `live` holds. It has only
/// Lets, Stores, Ifs and declarations of `cells`, the scalars that always hold a value.
///
/// A store to one of those becomes a select. Any other keeps a branch of its own, and so does a
/// value that loads from any other, unless such loads are safe.
void add_predicated(ir::Builder& builder, const ir::Stmt& body, const ir::Expr& live,
                    const std::set<ir::Buffer>& cells, Loads loads);

}  // namespace treadle::cpu
