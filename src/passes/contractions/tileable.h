#pragma once

#include "ir/function.h"
#include "passes/contractions/contraction.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// A Map whose iterations each make one result of a Contraction: what each target's tiling in
/// registers starts from. All its loads are in bounds throughout the boxes.
struct Tileable {
  /// A largest part of a term that is the same along a row, or down a column.
  struct Operand {
    ir::Var var;
    ir::Expr value;
  };

  Contraction contraction;  ///< Its value is in terms of the operands' variables.
  std::vector<Operand> left;
  std::vector<Operand> right;
  ir::Var result;
  ir::Stmt finish;  ///< The iteration, in terms of the free counters and the result.

  /// The longest run of terms that may be summed in order; 0 for any.
  int64_t longest_run() const;
  /// The summed axes, less some terms that count for no result of a tile. Rows and columns are
  /// numbered from 0.
  ir::Axes summed_in(const ir::Axis& rows, const ir::Axis& columns) const;
  /// False only if no result of such a tile is wanted.
  ir::Expr wants_any(const ir::Axis& rows, const ir::Axis& columns) const;
  /// True only if, along the first summed axis, all of `terms` count for all results of such a
  /// tile.
  ir::Expr all_count(const ir::Axis& rows, const ir::Axis& columns, const ir::Axis& terms) const;
  /// `total` after the term whose operands and counters have the given values.
  ir::Expr next(const ir::Expr& total, const ir::Substitution& values, bool surely_counts) const;
};

/// Replaces each outermost Map that is a Tileable by what `tile` makes of it, unless that is empty.
ir::Function tile_contractions(
    const ir::Function& function,
    FunctionRef<ir::Stmt(const Tileable&, const analysis::Sizes&, const analysis::Memory&)> tile);

bool suits_tiles(const Contraction& contraction, const analysis::Sizes& sizes);

/// The Tileable that the Map `stmt` is, if any.
std::optional<Tileable> as_tileable(const ir::Stmt& stmt, const analysis::Facts& facts,
                                    const analysis::Sizes& sizes, const analysis::Memory& memory);

}  // namespace treadle::passes
