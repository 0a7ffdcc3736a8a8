#pragma once

#include <functional>
#include <map>

#include "analysis/sizes.h"
#include "ir/builder.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// A Map, with the arrays that it touches by atomic stores alone.
struct Scatter {
  struct Target {
    ir::Op op;
    ir::Exprs shape;
    bool counts = true;  ///< It is only ever given 1 more.
  };

  ir::Map map;
  std::map<ir::Buffer, Target> targets;
  double updates_per_point = 1;
  size_t along = 0;            ///< The axis to cut.
  bool reads_its_own = false;  ///< It reads something that its other stores write.

  /// Nothing unless all atomic stores of `stmt` go to such arrays.
  static std::optional<Scatter> of(const ir::Stmt& stmt, const analysis::Memory& memory,
                                   const analysis::Sizes& sizes);

  /// In all targets.
  ir::Expr elements() const;
  ir::Expr updates() const;
  ir::Axes axes_of_piece(const ir::Expr& piece, const ir::Expr& count) const;
  /// `body` with `change` of each store to a target and that element's number.
  ir::Stmt with_stores(const ir::Stmt& body,
                       FunctionRef<ir::Store(const ir::Store&, const ir::Expr&)> change) const;
};

/// How a kind of processor gives the pieces of a scatter their copies.
struct Copying {
  int64_t shortest;     ///< A piece has at least so many updates,
  int64_t per_element;  ///< and so many for each element of its copies.
  int64_t most_pieces;
  std::string remark;
  /// When it can.
  std::function<ir::Expr(const Scatter&)> condition;
  /// Adds the scatter in that many pieces.
  std::function<void(const Scatter&, const ir::Expr&, ir::Builder&)> add;
};

/// Cuts each long Map that combines values atomically into small arrays into pieces. Each piece has
/// copies of those arrays to itself, which are combined in the end.
ir::Function privatize(const ir::Function& function, const Copying& copying, Remarks& remarks);

}  // namespace treadle::passes
