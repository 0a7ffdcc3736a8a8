#include "targets/cpu/schedule/row_sweep.h"

#include "passes/common.h"
#include "passes/contractions/thin_products.h"
#include "passes/reductions/crossed_sums.h"

namespace treadle::cpu {
namespace {

using namespace ir;
using passes::CrossedSums;
using passes::PartialSums;

/// A smaller matrix is still in cache when it is read again.
constexpr double least_swept_bytes = 4 << 20;
/// A core fetches several streams faster than one.
constexpr int swept_rows = 4;
/// A column's total takes the rows of one piece in order, so pieces are short.
constexpr int64_t rows_in_piece = 128;

void add_rows(const CrossedSums& sums, const PartialSums& partial, const Expr& piece,
              std::vector<CrossedSums::Row> rows, Builder& builder) {
  const auto add_to_columns = [&](const Expr& column) {
    for (size_t k = 0; k < sums.down.size(); ++k) {
      builder.store(partial.down[k], {piece, column},
                    sums.with_rows(load(partial.down[k], {piece, column}), k, rows, column));
    }
  };
  Reduce along{{sums.columns}};
  if (!sums.chained) along.body = builder.nested([&] { add_to_columns(sums.columns.var); });
  for (CrossedSums::Row& row : rows) {
    for (const auto& [result, op, value] : sums.along) {
      along.reductions.push_back(
          {Var(result.name(), result.type()), op, substitute(value, row.counters)});
      row.counters[result] = along.reductions.back().result;
    }
  }
  builder.add(along);
  for (const CrossedSums::Row& row : rows) {
    for (size_t k = 0; k < sums.along.size(); ++k) {
      builder.store(partial.along[k], {0, row.counters.at(sums.rows.var)},
                    row.counters.at(sums.along[k].result));
    }
  }
  if (sums.chained) builder.map("column", 0, sums.columns.end, add_to_columns);
}

std::optional<PartialSums> add_row_sweep(const CrossedSums& sums, const analysis::Sizes& /*sizes*/,
                                         Builder& builder) {
  PartialSums partial(sums, 1, ceil_div(sums.rows.end, rows_in_piece), builder);
  builder.map("piece", 0, partial.pieces, [&](const Expr& piece) {
    builder.map("column", 0, sums.columns.end, [&](const Expr& column) {
      for (size_t k = 0; k < sums.down.size(); ++k)
        builder.store(partial.down[k], {piece, column},
                      identity(sums.down[k].op, partial.down[k].type()));
    });
    const Axis own = passes::piece_of(sums.rows, piece, partial.pieces, swept_rows);
    builder.loop("group", 0, ceil_div(own.extent(), swept_rows), [&](const Expr& group) {
      add_rows(sums, partial, piece,
               sums.rows_from(own.begin + group * swept_rows, swept_rows, own.end, builder),
               builder);
    });
  });
  return partial;
}

void add_thin_piece(const passes::ThinProduct& product, const Expr& piece, const Axis& columns,
                    Builder& builder) {
  constexpr int terms_at_once = 8;
  const auto each_total = [&](FunctionRef<Expr(int, const Expr&, const Expr&)> next) {
    builder.map("column", columns.begin, columns.end, [&](const Expr& j) {
      Exprs totals;
      for (int i = 0; i < product.rows; ++i)
        totals.push_back(builder.let("total", next(i, j, load(product.partial, {piece, i, j}))));
      for (int i = 0; i < product.rows; ++i)
        builder.store(product.partial, {piece, i, j}, totals[i]);
    });
  };
  const auto add_terms = [&](const Expr& first, int count) {
    each_total([&](int i, const Expr& j, Expr total) {
      for (int k = 0; k < count; ++k)
        total = apply(Op::Fma, {product.left(i, first + k), product.right(first + k, j), total});
      return total;
    });
  };
  each_total([&](int, const Expr&, const Expr& total) { return constant(total.type(), 0); });
  const Expr begin = piece * passes::ThinProduct::piece_terms;
  const Expr end = builder.let("end", min(begin + passes::ThinProduct::piece_terms, product.depth));
  const Expr steps = builder.let("steps", floor_div(end - begin, terms_at_once));
  builder.loop("step", 0, steps,
               [&](const Expr& step) { add_terms(begin + step * terms_at_once, terms_at_once); });
  builder.loop("term", begin + steps * terms_at_once, end, [&](const Expr& k) { add_terms(k, 1); });
}

void add_thin_product(const passes::ThinProduct& product, Builder& builder) {
  // The totals of a strip stay in the second-level cache.
  const int width = (256 << 10) / product.rows / size_of(product.partial.type());
  const Expr strips = ceil_div(product.columns, width);
  builder.map({product.pieces, strips}, [&](const Exprs& at) {
    add_thin_piece(product, at[0], passes::piece_of({{}, 0, product.columns}, at[1], strips, 16),
                   builder);
  });
}

}  // namespace

Function sweep_rows(const Function& function, passes::Remarks& remarks) {
  return passes::sweep_crossed_sums(function, least_swept_bytes, remarks, add_row_sweep);
}

Function stream_thin_products(const Function& function, passes::Remarks& remarks) {
  return passes::stream_thin_products(function, remarks, add_thin_product);
}

}  // namespace treadle::cpu
