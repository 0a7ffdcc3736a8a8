#include "passes/contractions/thin_products.h"

#include <algorithm>

#include "analysis/sizes.h"
#include "ir/builder.h"
#include "passes/common.h"
#include "passes/contractions/plain_product.h"

namespace treadle::passes {
namespace {

using namespace ir;

constexpr int64_t most_thin_rows = 8;
constexpr int64_t most_unrolled_terms = 4;
/// A smaller matrix stays in cache, where the library is faster.
constexpr double least_streamed_bytes = 8 << 20;
constexpr double fewest_streamed_columns = 256;

bool has_few_rows(const PlainProduct& product) {
  return le(product.rows(), most_thin_rows).is_true();
}

struct Matrices {
  Matrices(const PlainProduct& product, const analysis::Memory& memory, Builder& builder)
      : c(product.c, memory, builder),
        a(product.a, memory, builder),
        b(product.b, memory, builder) {}

  Matrix c;
  Matrix a;
  Matrix b;
};

void add_unrolled(const PlainProduct& product, const analysis::Memory& memory, Builder& builder) {
  const Matrices m(product, memory, builder);
  const auto element = [&](const Expr& i, const Expr& j) {
    Expr sum = constant(product.c.buffer.type(), 0);
    for (int64_t k = 0; k < *product.depth().integer(); ++k) {
      sum = is_complex(sum.type()) ? sum + m.a.at(i, k) * m.b.at(k, j)
                                   : apply(Op::Fma, {m.a.at(i, k), m.b.at(k, j), sum});
    }
    return sum;
  };
  if (!has_few_rows(product)) {
    return builder.map(product.c.layout.shape, [&](const Exprs& at) {
      m.c.set(at[0], at[1], element(at[0], at[1]), builder);
    });
  }
  builder.map("column", 0, product.columns(), [&](const Expr& j) {
    Exprs sums;
    for (int64_t i = 0; i < *product.rows().integer(); ++i)
      sums.push_back(builder.let("sum", element(i, j)));
    for (size_t i = 0; i < sums.size(); ++i) m.c.set(i, j, sums[i], builder);
  });
}

void add_streamed(const PlainProduct& product, const analysis::Memory& memory, Builder& builder,
                  FunctionRef<void(const ThinProduct&, Builder&)> add,
                  std::optional<int64_t> most_partial_bytes) {
  const Matrices m(product, memory, builder);
  const Type type = product.c.buffer.type();
  Expr pieces = ceil_div(product.depth(), ThinProduct::piece_terms);
  if (most_partial_bytes) {
    const Expr piece_bytes = max(product.rows() * product.columns() * size_of(type), 1);
    pieces = min(pieces, max(floor_div(*most_partial_bytes, piece_bytes), 1));
  }
  pieces = builder.let("pieces", pieces);
  const Buffer partial =
      builder.allocate("partial", type, {pieces, product.rows(), product.columns()});
  add({static_cast<int>(*product.rows().integer()), product.columns(), product.depth(),
       [&](const Expr& i, const Expr& k) { return m.a.at(i, k); },
       [&](const Expr& k, const Expr& j) { return m.b.at(k, j); }, pieces, partial},
      builder);
  builder.map(product.c.layout.shape, [&](const Exprs& at) {
    const auto part = [&](const Exprs& piece) { return load(partial, {piece[0], at[0], at[1]}); };
    m.c.set(at[0], at[1], builder.reduce(Op::Add, {pieces}, part), builder);
  });
}

Function with_products(
    const Function& function,
    FunctionRef<void(const PlainProduct&, const analysis::Memory&, Builder&)> add) {
  if (!contains<Library>(function.body)) return function;
  const analysis::Memory memory(function);
  return function.with_body(rewrite(function.body, [&](const Stmt& stmt) {
    const auto product = PlainProduct::of(stmt);
    if (!product) return stmt;
    Builder builder(stmt.where());
    add(*product, memory, builder);
    const Stmt written = builder.finish();
    return written.empty() ? stmt : written;
  }));
}

}  // namespace

Function unroll_shallow_products(const Function& function, Remarks& remarks) {
  return with_products(
      function, [&](const PlainProduct& product, const analysis::Memory& memory, Builder& builder) {
        if (!within(product.depth(), 1, most_unrolled_terms + 1).is_true()) return;
        add_unrolled(product, memory, builder);
        remarks.done(builder.location(), "multiplies in line: each sum has only a few terms");
      });
}

Function stream_thin_products(const Function& function, Remarks& remarks,
                              FunctionRef<void(const ThinProduct&, Builder&)> add,
                              std::optional<int64_t> most_partial_bytes) {
  return with_products(function, [&](const PlainProduct& given, const analysis::Memory& memory,
                                     Builder& builder) {
    const PlainProduct product = has_few_rows(given) ? given : given.transposed();
    const Type type = product.c.buffer.type();
    if (!has_few_rows(product) || product.rows() == 0 || product.b.layout.strides[1] != 1 ||
        is_complex(type)) {
      return;
    }
    const analysis::Sizes sizes(function);
    const double columns = sizes.count(product.columns());
    if (columns < fewest_streamed_columns ||
        sizes.count(product.depth()) < ThinProduct::piece_terms ||
        columns * sizes.count(product.depth()) * size_of(type) < least_streamed_bytes) {
      return;
    }
    add_streamed(product, memory, builder, add, most_partial_bytes);
    remarks.done(builder.location(), "multiplies a few rows by a large matrix in one pass over it");
  });
}

}  // namespace treadle::passes
