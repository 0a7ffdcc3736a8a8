#pragma once

#include <vector>

#include "ir/builder.h"
#include "ir/visit.h"

namespace treadle::passes {

/// Builds the code that keeps a Reduce's running totals in registers: one set, or one for each of
/// several vector lanes. A long float sum is taken in short runs, which are then added with their
/// rounding errors kept, so that its error does not grow with its length.
class Totals {
 public:
  /// Adds one iteration's statements, and gives the values to combine.
  using Iteration = FunctionRef<ir::Exprs(const ir::Expr& step, const ir::Expr& lane)>;

  /// `lanes` are in use, of room for `capacity`. No lane will take more than `most_steps` values.
  Totals(ir::Builder& builder, const ir::Reduce& reduce, const ir::Expr& most_steps,
         ir::Expr lanes = 1, int capacity = 1);

  /// Takes in steps 0 to `steps` - 1 in each lane.
  void add(const ir::Expr& steps, Iteration iteration);
  /// Takes in one more value in each of the first `lanes` lanes.
  void add_once(const ir::Expr& lanes, Iteration iteration);
  /// Reduction `k`'s result in one lane.
  ir::Expr result(size_t k, const ir::Expr& lane = 0) const;
  /// The results over all lanes, whose number must be a power of two. Nothing may be added later.
  ir::Exprs joined();

 private:
  struct Total {
    ir::Op op;
    ir::Buffer value;
    ir::Buffer error;  ///< Only for a long float sum.
  };

  ir::Exprs at(const ir::Expr& lane) const;
  ir::Buffer fresh(const std::string& name, const ir::Scalar& initial);
  void each_lane(const ir::Expr& lanes, FunctionRef<void(const ir::Expr&)> body);
  void take(const Total& total, const ir::Expr& lane, const ir::Expr& value);

  ir::Builder& builder_;
  ir::Expr lanes_;
  int capacity_;
  std::vector<Total> totals_;
};

/// Adds a copy of `reduce`'s body with the given counters, and gives the values to combine.
ir::Exprs add_iteration(ir::Builder& builder, const ir::Reduce& reduce,
                        const ir::Substitution& counters);

/// Declares `reduce`'s results.
void declare_results(ir::Builder& builder, const ir::Reduce& reduce, const ir::Exprs& values);

/// A Reduce over its first axis of a Reduce over the others.
ir::Reduce with_one_axis(const ir::Reduce& reduce, const SourceLocation& where);

/// A Map, Reduce or Scan as loops that one thread runs. Its body is left as it is.
ir::Stmt in_order(const ir::Stmt& parallel);

}  // namespace treadle::passes
