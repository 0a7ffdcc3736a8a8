#include "targets/cpu/schedule/row_sweep.h"

#include "passes/common.h"
#include "passes/contractions/thin_products.h"
#include "passes/reductions/crossed_sums.h"

namespace treadle::cpu {
namespace {

using namespace ir;
using passes::CrossedSums;
using passes::PartialSums;
using passes::ThinProduct;

/// A smaller matrix is still in cache when it is read again.
constexpr double least_swept_bytes = 4 << 20;
/// A core fetches several streams faster than one.
constexpr int swept_rows = 4;
/// A column's total takes the rows of one piece in order, so pieces are short.
constexpr int64_t rows_in_piece = 128;
/// The totals of a strip of a thin product stay in the second-level cache.
constexpr int thin_strip_bytes = 64 << 10;
/// Its partial sums take only the room that leaves a strip for each of so many tasks.
constexpr int64_t thin_tasks = 64;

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

/// Sets the strip of `totals[piece]` to the sums of one run of terms.
void add_thin_run(const ThinProduct& product, const Expr& piece, const Expr& run, const Axis& strip,
                  const Buffer& totals, Builder& builder) {
  constexpr int terms_at_once = 8;
  const auto each_total = [&](FunctionRef<Expr(int, const Expr&, const Expr&)> next) {
    builder.map("column", strip.begin, strip.end, [&](const Expr& j) {
      Exprs values;
      for (int i = 0; i < product.rows; ++i)
        values.push_back(builder.let("total", next(i, j, load(totals, {piece, i, j}))));
      for (int i = 0; i < product.rows; ++i) builder.store(totals, {piece, i, j}, values[i]);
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
  const Expr begin = run * ThinProduct::piece_terms;
  const Expr end = builder.let("end", min(begin + ThinProduct::piece_terms, product.depth));
  const Expr steps = builder.let("steps", floor_div(end - begin, terms_at_once));
  builder.loop("step", 0, steps,
               [&](const Expr& step) { add_terms(begin + step * terms_at_once, terms_at_once); });
  builder.loop("term", begin + steps * terms_at_once, end, [&](const Expr& k) { add_terms(k, 1); });
}

void add_thin_product(const ThinProduct& product, Builder& builder) {
  constexpr int unit = 16;
  const Type type = product.partial.type();
  const int width = thin_strip_bytes / product.rows / size_of(type) / unit * unit;
  const Expr strips = builder.let("strips", ceil_div(product.columns, width));
  const Axis runs{{}, 0, ceil_div(product.depth, ThinProduct::piece_terms)};
  // Allocated in a task, it would not be known to the C compiler to lie apart from the factors.
  const Buffer totals =
      builder.allocate("totals", type, {product.pieces, product.rows, product.columns});
  builder.map("part", 0, product.pieces * strips, [&](const Expr& part) {
    const Expr piece = builder.let("piece", floor_div(part, strips));
    Axis strip = passes::piece_of({{}, 0, product.columns}, mod(part, strips), strips, unit);
    strip = {{}, builder.let("first", strip.begin), builder.let("last", strip.end)};
    const auto each_sum = [&](FunctionRef<Expr(const Exprs&)> next) {
      builder.map({product.rows, strip.extent()}, [&](const Exprs& at) {
        const Exprs place{piece, at[0], strip.begin + at[1]};
        builder.store(product.partial, place, next(place));
      });
    };
    each_sum([&](const Exprs&) { return constant(type, 0); });
    const Axis own = passes::piece_of(runs, piece, product.pieces, 1);
    builder.loop("run", own.begin, own.end, [&](const Expr& run) {
      add_thin_run(product, piece, run, strip, totals, builder);
      each_sum([&](const Exprs& at) { return load(product.partial, at) + load(totals, at); });
    });
  });
}

}  // namespace

Function sweep_rows(const Function& function, passes::Remarks& remarks) {
  return passes::sweep_crossed_sums(function, least_swept_bytes, remarks, add_row_sweep);
}

Function stream_thin_products(const Function& function, passes::Remarks& remarks) {
  return passes::stream_thin_products(function, remarks, add_thin_product,
                                      thin_tasks * thin_strip_bytes);
}

}  // namespace treadle::cpu
