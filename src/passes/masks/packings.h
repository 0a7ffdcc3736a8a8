#pragma once

#include <unordered_map>
#include <vector>

#include "analysis/facts.h"
#include "analysis/memory.h"

namespace treadle::passes {

/// A Scan that does nothing but fill arrays, from end to end, with the rows that a mask picks.
struct Packing {
  struct Column {
    ir::Buffer target;
    std::vector<ir::Var> inner;  ///< Stand for its indices after the first.
    ir::Expr value;
  };

  ir::Expr count;  ///< Of the rows. Packings with one count have masks that are equal.
  ir::Axes axes;   ///< Over the mask, in whose counters the mask and the values are written.
  ir::Expr mask;
  std::vector<Column> columns;

  analysis::Buffers inputs() const;
  analysis::Buffers targets() const;
};

/// The packings of one function.
class Packings {
 public:
  /// `facts` know the function's definitions.
  Packings(const ir::Function& function, const analysis::Memory& memory,
           const analysis::Facts& facts);

  /// Null if the statement is none.
  const Packing* of(const ir::Stmt& stmt) const;
  bool empty() const { return by_prefix_.empty(); }

 private:
  class Finder;

  std::unordered_map<ir::Var, Packing> by_prefix_;
};

}  // namespace treadle::passes
