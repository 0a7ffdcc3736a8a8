#pragma once

#include <map>
#include <vector>

#include "ir/builder.h"

namespace treadle::passes {

/// What the masks of all bins imply: `low <= key <= high`.
struct BinTest {
  ir::Axes elements;
  ir::Expr key;  ///< Of an element.
  ir::Expr low;  ///< Of a bin, as `high` is.
  ir::Expr high;
};

/// `op` over the values of `term` for the elements for which `mask` holds.
struct BinnedReduction {
  BinTest test;
  ir::Axes columns;  ///< A bin has a total for each of their iterations.
  ir::Op op;
  ir::Expr mask;
  ir::Expr term;
};

/// Builds the code that fills tables with the totals of all bins.
///
/// Elements reach their bins by atomic stores, in any order. A float sum is still the same on every
/// run: each term is cut into slices on a grid that is so
/// coarse, for the bin's largest term, that all sums of slices are exact (Demmel and Nguyen's
/// pre-rounding).
class BinTables {
 public:
  BinTables(ir::Axis bins, const SourceLocation& where);

  /// The total, as an expression of the counters of the bin and the columns. Later reductions may
  /// use it in their terms.
  ir::Expr add(BinnedReduction reduction);
  /// Whether `expr` uses such a total.
  bool uses_total(const ir::Expr& expr) const { return first_step_for(expr) > 0; }
  ir::Stmt finish();

 private:
  /// Where to find the last bin that starts at or below each element.
  struct Search {
    BinTest test;
    ir::Buffer low;
    ir::Buffer high;
    ir::Buffer found;
  };

  size_t first_step_for(const ir::Expr& expr) const;
  void in_step(size_t step, ir::Builder::Body body);
  ir::Expr table(const char* name, const ir::Scalar& initial, const ir::Axes& columns);
  void for_each_total(const ir::Axes& columns, ir::Builder::Body body);
  ir::Expr last_bin_from(const ir::Buffer& low, const ir::Expr& key);
  const Search& search_for(const BinTest& test);
  void scatter(size_t step, const BinnedReduction& reduction, ir::Builder::Body stores);
  ir::Exprs add_float_sum(size_t step, const BinnedReduction& reduction);

  ir::Axis bins_;
  ir::Builder builder_;  ///< Has the tables, and what they start as.
  ir::Expr count_;
  std::vector<Search> searches_;
  ir::Expr in_order_ = ir::boolean(true);
  std::vector<ir::Stmts> steps_;          ///< Each reads only what earlier ones leave.
  std::map<ir::Buffer, size_t> done_by_;  ///< The step after the last that writes a table.
  ir::Stmts one_by_one_;
};

}  // namespace treadle::passes
