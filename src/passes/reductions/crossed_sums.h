#pragma once

#include "analysis/sizes.h"
#include "ir/builder.h"
#include "ir/function.h"
#include "ir/visit.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Reductions along the rows of a large matrix beside reductions down its columns, which one sweep
/// over the matrix can take together: what each target's such sweep starts from. The terms are in
/// terms of both counters, which start at 0, and read nothing that the sweep writes.
struct CrossedSums {
  ir::Axis rows;
  ir::Axis columns;
  std::vector<ir::Reduction> along;
  std::vector<ir::Reduction> down;
  /// Whether the terms of `down` use the results of `along` for their row, as in (A @ x) @ A.
  bool chained = false;

  /// Rows from `first` on, for a sweep that takes several at once. Those that are not below `end`
  /// repeat the last.
  struct Row {
    ir::Substitution counters;
    ir::Expr exists;
  };
  std::vector<Row> rows_from(const ir::Expr& first, int count, const ir::Expr& end,
                             ir::Builder& builder) const;
  /// `total` combined with the terms of `down[k]` in those rows and the given column.
  ir::Expr with_rows(const ir::Expr& total, size_t k, const std::vector<Row>& some,
                     const ir::Expr& column) const;
};

/// What a sweep leaves: for each reduction, its results for pieces of a row or column.
struct PartialSums {
  PartialSums(const CrossedSums& sums, const ir::Expr& strips, const ir::Expr& pieces,
              ir::Builder& builder);

  ir::Expr strips;
  ir::Expr pieces;
  std::vector<ir::Buffer> along;  ///< By strip and row.
  std::vector<ir::Buffer> down;   ///< By piece and column.
  /// If this is false at run time, the sweep is not made.
  ir::Expr suits = ir::boolean(true);
};

/// Replaces each two Maps that are CrossedSums of more than `least_bytes` by what `sweep` adds, if
/// it gives anything, and two short Maps that finish its sums.
ir::Function sweep_crossed_sums(const ir::Function& function, double least_bytes, Remarks& remarks,
                                FunctionRef<std::optional<PartialSums>(
                                    const CrossedSums&, const analysis::Sizes&, ir::Builder&)>
                                    sweep);

}  // namespace treadle::passes
