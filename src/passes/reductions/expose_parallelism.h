#pragma once

#include <functional>

#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// How a kind of processor likes its work divided. The figures are the same for every machine of
/// that kind, since they decide the order of sums.
struct Division {
  struct Pieces {
    int64_t wanted;    ///< So many independent pieces keep the largest machine busy.
    int64_t shortest;  ///< A piece of a reduction has at least so many terms.
  };

  Pieces rows;            ///< For a reduction whose terms are shared out among lanes.
  Pieces columns;         ///< For reductions that take one lane each.
  double fewest_columns;  ///< Fewer than this do not fill the lanes.
  Pieces scans;
  /// In pieces, the running sums of floats that are not negative may step down by a rounding.
  bool splits_float_scans;
  /// A Map with fewer iterations than this gives way to a longer one inside it,
  double few_iterations;
  /// if that has at least so many.
  double many_iterations;
  /// Whether a parallel statement can run in parallel at all.
  std::function<bool(const ir::Stmt&)> can_run;
};

/// Makes each outermost parallel statement wide enough to fill a machine. A long Reduce or Scan
/// becomes a Map over its pieces and a short one over their results; a short Map around a long one
/// becomes a loop.
ir::Function expose_parallelism(const ir::Function& function, const Division& division,
                                Remarks& remarks);

}  // namespace treadle::passes
