#pragma once

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/expr.h"

namespace treadle::analysis {

/// The variables that change inside some statement, and which expressions use them.
class Varying {
 public:
  /// No expression that has `var` may have been asked about yet.
  void add(const ir::Var& var) { vars_.insert(var); }

  bool reaches(const ir::Expr& expr) const {
    if (const ir::Var* var = expr.var()) return vars_.contains(*var);
    if (const auto found = known_.find(expr); found != known_.end()) return found->second;
    const bool result = std::ranges::any_of(
        expr.operands(), [&](const ir::Expr& operand) { return reaches(operand); });
    return known_[expr] = result;
  }

 private:
  std::unordered_set<ir::Var> vars_;
  mutable std::unordered_map<ir::Expr, bool> known_;
};

}  // namespace treadle::analysis
