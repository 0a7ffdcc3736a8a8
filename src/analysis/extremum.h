#pragma once

#include <map>
#include <optional>

#include "ir/stmt.h"

namespace treadle::analysis {

/// A scalar that a loop changes only as `if best < x: best = x` does, and uses for nothing else.
/// It thus passes over NaNs, and keeps the first of equal values, which tells zeros apart.
struct Extremum {
  ir::Op op;  ///< Max or Min.
  /// The scalars that are set exactly when it is, and never read: each with the value that it
  /// always gets, or with none if there are several.
  std::map<ir::Buffer, ir::Expr> companions;
  ir::Stmt alone;  ///< The body without the stores to those.

  /// Whether `rival` would replace `best`.
  ir::Expr beats(const ir::Expr& rival, const ir::Expr& best) const {
    return op == ir::Op::Max ? lt(best, rival) : lt(rival, best);
  }
};

/// What a loop's `body` does to `cell`, if it keeps an extremum there.
std::optional<Extremum> extremum_in(const ir::Stmt& body, const ir::Buffer& cell);

}  // namespace treadle::analysis
