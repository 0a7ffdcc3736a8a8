#pragma once

#include <vector>

#include "analysis/memory.h"
#include "ir/visit.h"

namespace treadle::analysis {

/// Whether it is a Loop or a While that has any of the Handovers below to look for.
bool may_hand_over(const ir::Stmt& stmt);

/// The scalars that each iteration of a loop reads and then sets once, whatever the data, and what
/// they are set to.
class Handovers {
 public:
  struct Handover {
    ir::Buffer cell;
    /// In terms of `load(cell)`, the loop's counter, and what the loop does not change.
    ir::Expr next;

    /// What each iteration adds to it, if that is an exact int64 that loads nothing.
    ir::Expr step() const;
  };

  /// `loop` is a Loop or a While.
  Handovers(const ir::Stmt& loop, const Memory& memory);

  const std::vector<Handover>& all() const { return all_; }
  /// `expr` without the variables of the body's own Lets, so that a load of such a scalar is of
  /// the value that the iteration starts with. Unset unless it is then in the terms of a `next`.
  ir::Expr resolved(const ir::Expr& expr, const ir::Buffer& cell) const;

 private:
  const Memory& memory_;
  Buffers written_;
  std::set<ir::Var> declared_;
  ir::Substitution lets_;
  std::vector<Handover> all_;
};

}  // namespace treadle::analysis
