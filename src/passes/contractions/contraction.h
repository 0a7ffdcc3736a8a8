#pragma once

#include <optional>

#include "analysis/facts.h"
#include "analysis/polytope.h"
#include "analysis/sizes.h"
#include "ir/builder.h"
#include "passes/axes.h"
#include "passes/site.h"

namespace treadle::passes {

/// A Store whose value is made from what its element holds.
struct Update {
  ir::Expr element;    ///< As a load.
  ir::Var total;       ///< Stands for what it holds.
  ir::Expr step;       ///< What it holds next.
  ir::Expr increment;  ///< If the step only adds this, and may be reordered.

  /// Its expressions use none of the nest's Lets.
  static std::optional<Update> at(const Site& site);
};

/// Many reductions that share their operands as the elements of a matrix product do: each load is
/// the same along a row of results, or down a column. However the loops were written, its counters
/// run over boxes, and conditions cut triangles out of those.
struct Contraction {
  ir::Axes batch;
  ir::Axes rows;
  ir::Axes columns;
  ir::Axes summed;  ///< In the order of the terms.
  ir::Expr wanted;  ///< Whether the result at these counters is.
  /// A term counts if none of these is negative. With any, there is one summed axis.
  ir::Exprs limits;

  /// If set, the terms are combined by this in any order. If not, `total` starts as `initial`, and
  /// becomes `value` for each term in turn.
  std::optional<ir::Op> op;
  ir::Expr value;
  ir::Var total;
  ir::Expr initial;

  /// Each counter in terms of those of the nest, from which it is shifted.
  ir::Substitution in_nest;
  /// The points of the nest.
  analysis::Polytope domain;
  /// Of an Update: its element. Its first summed loop, or the Reduce, is step `depth` of the path.
  ir::Expr element;
  size_t depth = 0;

  /// What the Reduce or the Update at `site` computes in the whole nest, if that is a contraction
  /// worth the name, and its loads see nothing that the nest has written. With
  /// `keeps_order`, an Update is never taken as a sum that may be reordered.
  static std::optional<Contraction> at(const Site& site, bool keeps_order,
                                       const analysis::Facts& facts, const analysis::Sizes& sizes,
                                       const analysis::Memory& memory);

  ir::Type type() const { return value.type(); }
  /// The batch, the rows and the columns.
  ir::Axes free() const;
  /// Whether the term at these counters counts.
  ir::Expr counts() const;
  /// The summed axes, bounded by the limits.
  ir::Axes exactly_summed() const;
  /// The total before the first term, and after one more with the given `value`.
  ir::Expr start() const;
  ir::Expr next(const ir::Expr& before, const ir::Expr& term) const;
  /// `expr` with 0 for each load that is out of bounds somewhere in the boxes.
  ir::Expr guarded(const ir::Expr& expr, const analysis::Facts& facts,
                   const analysis::Memory& memory) const;
  /// `facts`, and that the counters are in their boxes.
  analysis::Facts inside(analysis::Facts facts) const;
};

}  // namespace treadle::passes
