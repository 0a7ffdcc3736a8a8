#pragma once

#include <map>
#include <unordered_map>

#include "analysis/varying.h"
#include "ir/stmt.h"

namespace treadle::analysis {

/// The integers from `low` to `high`, both included, if `occurs`; otherwise none. A side that has
/// no bound is a null expression.
struct Interval {
  ir::Expr low = 0;
  ir::Expr high = -1;
  ir::Expr occurs = ir::boolean(false);
  /// Whether both ends are reached, and not only never passed.
  bool exact = true;

  bool bounded() const { return low && high; }
  /// The number of integers. It must be bounded.
  ir::Expr extent() const { return ir::select(occurs, high - low + 1, 0); }
};

/// The least interval that holds both.
Interval hull(const Interval& a, const Interval& b);

/// For some arrays of integers, the least and the greatest value in them, as int64s.
using Contents = std::map<ir::Buffer, std::pair<ir::Expr, ir::Expr>>;

/// Bounds the integers that a statement computes, in terms of the variables declared outside it.
/// Facts gives constant bounds, and Dependences only answers questions; these are expressions, to
/// be evaluated when a call's sizes are known.
class Intervals {
 public:
  explicit Intervals(const ir::Stmt& body, Contents contents = {});

  /// The values of an int64 expression wherever `guard` holds, which must bound the counters.
  Interval of(const ir::Expr& value, const ir::Expr& guard) const;
  /// Whether `expr` loads, or uses a variable that the statement declares.
  bool varies(const ir::Expr& expr) const { return expr.reads_memory() || varying_.reaches(expr); }

 private:
  class Problem;

  /// What bounds an integer of any type wherever it stands: its type, a mask, a modulus, or the
  /// contents of the array that it comes from.
  Interval by_form(const ir::Expr& expr, int depth = 0) const;

  Contents contents_;
  Varying varying_;
  std::unordered_map<ir::Var, ir::Expr> lets_;
  mutable std::unordered_map<ir::Expr, std::unordered_map<ir::Expr, Interval>> known_;
};

}  // namespace treadle::analysis
