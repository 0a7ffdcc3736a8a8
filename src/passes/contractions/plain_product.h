#pragma once

#include <optional>

#include "analysis/memory.h"
#include "ir/builder.h"

namespace treadle::passes {

/// A `gemm` of single matrices, C = A @ B, whose shapes agree and that sums in its own type.
struct PlainProduct {
  ir::View c;
  ir::View a;
  ir::View b;

  static std::optional<PlainProduct> of(const ir::Stmt& stmt);

  const ir::Expr& rows() const { return c.layout.shape[0]; }
  const ir::Expr& columns() const { return c.layout.shape[1]; }
  const ir::Expr& depth() const { return a.layout.shape[1]; }
  PlainProduct transposed() const;
  ir::Library call() const { return {"gemm", {c}, {a, b}}; }
};

/// With its last two axes exchanged.
ir::View transposed(ir::View view);

/// A matrix operand, indexed through its own buffer if it can be, so that other passes see which
/// elements are meant.
class Matrix {
 public:
  Matrix(const ir::View& view, const analysis::Memory& memory, ir::Builder& builder);

  ir::Expr at(const ir::Expr& i, const ir::Expr& j) const;
  void set(const ir::Expr& i, const ir::Expr& j, const ir::Expr& value, ir::Builder& builder) const;

 private:
  ir::View view_;
  bool is_flat_;
  bool is_flipped_;
};

}  // namespace treadle::passes
