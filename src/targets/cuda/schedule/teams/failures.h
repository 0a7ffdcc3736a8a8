#pragma once

#include <vector>

#include "ir/builder.h"

namespace treadle::cuda {

/// Puts off the checks in a thread's share of a team's work. A thread that ended at once would
/// leave the others waiting for it, or let them use what it had not written.
class Failures {
 public:
  /// Declares where a thread notes its failure.
  Failures(ir::Builder& builder, const ir::Stmt& work);

  /// What ends the thread's share.
  const ir::Label& end() const { return end_; }
  /// Adds `share`, in which a Check that fails is only noted.
  void add_deferring(const ir::Stmt& share);
  /// Whether this thread has noted one.
  ir::Expr noted() const;
  /// If `anywhere` holds, fails the noted check, or else leaves `quit`.
  void raise(const ir::Expr& anywhere, const ir::Label& quit);

 private:
  ir::Builder& builder_;
  ir::Label end_{"share"};
  ir::Buffer number_;  ///< Of the check, from 1.
  std::vector<ir::Buffer> details_;
  ir::Stmts checks_;
};

}  // namespace treadle::cuda
