#pragma once

#include <map>
#include <unordered_set>

#include "ir/builder.h"
#include "passes/masks/packings.h"

namespace treadle::passes {

/// Rewrites code on arrays of varying lengths for arrays that all have room for `capacity` rows.
/// Each length gets an array of marks, which says which rows exist; as a number it stays as it is.
class MarkedRows {
 public:
  MarkedRows(ir::Expr capacity, const analysis::Memory& memory)
      : capacity_(std::move(capacity)), memory_(memory) {}

  /// Declares the marks of a length, uninitialised.
  void add_length(const ir::Expr& length, ir::Builder& builder);
  void mark_all(const ir::Expr& length, ir::Builder& builder);
  /// Null if it has none.
  const ir::Buffer* marks(const ir::Expr& length) const;
  /// Declares an array whose first extent has marks, with room for all rows.
  void add_array(const ir::Buffer& array, ir::Builder& builder);
  /// Adds a Map that sets row `i` of `target` to that of `source`, for each that a length marks.
  void copy(const ir::Buffer& target, const ir::Buffer& source, const ir::Expr& length,
            ir::Builder& builder) const;

  ir::Stmt rewritten(const ir::Stmt& stmt);
  /// Adds what stands for a packing whose count has marks: it sets them, and moves no row.
  void add_packing(const Packing& packing, ir::Builder& builder);

  /// False once any of that code has depended on where a row lies.
  bool is_right() const { return is_right_; }

 private:
  void check_element(const ir::Buffer& array, const ir::Exprs& indices);
  void check(const ir::Expr& expr);
  ir::Expr exists(ir::Axis& axis);

  ir::Expr capacity_;
  const analysis::Memory& memory_;
  std::unordered_map<ir::Expr, ir::Buffer> marks_;
  std::unordered_set<ir::Expr> marked_;  ///< The lengths whose marks have been set.
  std::map<ir::Buffer, ir::Expr> array_lengths_;
  std::unordered_map<ir::Expr, ir::Expr> counter_lengths_;
  std::unordered_set<ir::Expr> checked_;
  bool is_right_ = true;
};

}  // namespace treadle::passes
