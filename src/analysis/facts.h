#pragma once

#include <cstdint>
#include <limits>
#include <unordered_map>
#include <vector>

#include "ir/function.h"
#include "ir/linear.h"

namespace treadle::analysis {

/// The integers from `low` to `high`, both included.
struct Range {
  int64_t low = std::numeric_limits<int64_t>::min();
  int64_t high = std::numeric_limits<int64_t>::max();
};

/// What is known of the integer variables at one place in a program. It proves what follows from
/// linear bounds, min, max, and division by constants, quickly and incompletely.
class Facts {
 public:
  Facts() = default;
  /// Knows the function's guards, and that extents are not negative and fit in memory.
  explicit Facts(const ir::Function& function);
  /// Knows the bounds of every counter and the value of every Let too. They hold wherever those
  /// variables are in scope, so no Scope is needed.
  static Facts throughout(const ir::Function& function);

  /// Forgets, when it ends, what was learnt while it lived.
  class [[nodiscard]] Scope {
   public:
    explicit Scope(Facts& facts) : facts_(facts), size_(facts.bounds_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { facts_.forget_after(size_); }

   private:
    Facts& facts_;
    size_t size_;
  };

  /// Parts of `condition` that read memory, or are not linear, are ignored.
  void assume(const ir::Expr& condition);
  /// Inside an iteration of `axis`.
  void assume(const ir::Axis& axis);
  /// After `stmt`: the value of a Let, the condition of a Check, the extents of an Allocate.
  void assume_after(const ir::Stmt& stmt);

  bool proves(const ir::Expr& condition) const;
  /// Constant bounds of an int64 expression.
  Range range(const ir::Expr& expr) const;
  /// `expr` without the comparisons, selects, clamps and overflow tests that these facts decide.
  ir::Expr simplify(const ir::Expr& expr) const;

 private:
  friend class Prover;

  /// `sum` is at least 0, and `atom` is its innermost atom. Or else `atom` is a true condition.
  struct Bound {
    ir::Expr atom;
    ir::Linear sum;
  };

  void meet(const ir::Expr& expr);
  void assume_at_least(const ir::Expr& larger, const ir::Expr& smaller, int64_t margin);
  void assume_not_negative(const ir::Expr& value);
  void add(Bound bound);
  void forget_after(size_t size);
  ir::Expr decide(const ir::Expr& expr) const;

  std::vector<Bound> bounds_;
  std::unordered_map<ir::Expr, std::vector<size_t>> bounds_of_atom_;
  /// Variables in the order met. Proofs eliminate the later, inner ones first.
  std::unordered_map<ir::Var, int> nesting_;
};

}  // namespace treadle::analysis
