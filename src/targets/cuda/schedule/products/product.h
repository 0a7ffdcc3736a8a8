#pragma once

#include <optional>

#include "analysis/memory.h"

namespace treadle::cuda {

/// C = A @ B, for each index of any leading dimensions, and perhaps what is done with C next.
struct Product {
  ir::View c;
  ir::View a;
  ir::View b;

  /// A Map with one iteration for each element of C, in C's order. Its last axis runs along a row.
  std::optional<ir::Map> consumer;
  /// The load by which an iteration reads its element, unless it also writes it.
  std::optional<ir::Expr> element;

  /// The product that `stmt` calls the library for, if it does.
  static std::optional<Product> of(const ir::Stmt& stmt);

  ir::Type type() const { return c.buffer.type(); }
  ir::Exprs batch() const { return {c.layout.shape.begin(), c.layout.shape.end() - 2}; }
  const ir::Expr& rows() const { return c.layout.shape.end()[-2]; }
  const ir::Expr& columns() const { return c.layout.shape.back(); }
  const ir::Expr& depth() const { return a.layout.shape.back(); }

  /// Makes `stmt` the consumer if each of its iterations can run as soon as its own element is
  /// known: it touches no other element of C, and writes nothing that the product reads.
  bool take_consumer(const ir::Stmt& stmt, const analysis::Memory& memory);
};

}  // namespace treadle::cuda
