#include "targets/cuda/schedule/products/sweep_kernel.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "passes/common.h"
#include "passes/reductions/crossed_sums.h"
#include "targets/cuda/schedule/teams/lanes.h"

namespace treadle::cuda {
namespace {

using namespace ir;
using passes::combine;
using passes::CrossedSums;
using passes::PartialSums;

/// A smaller matrix is still in cache when it is read again.
constexpr double least_swept_on_gpu = 24 << 20;
constexpr int widest_sweep = 512;
/// Of the 512 bytes of registers that each thread of such a block has.
constexpr int most_column_bytes = 368;
/// How much of the matrix each thread should have on its way at once.
constexpr int swept_bytes_in_flight = 128;

struct SweepShape {
  int threads;
  int columns;  ///< Of each thread.
  int chunk;    ///< How many of those it loads at once.
  int rows;     ///< Taken at once.
};

std::optional<SweepShape> sweep_shape(const CrossedSums& sums, const analysis::Sizes& sizes) {
  int bytes = 0;
  for (const Reduction& each : sums.down) bytes += std::max(size_of(each.value.type()), 4);
  const int loads = std::max(swept_bytes_in_flight / bytes, 2);
  double width = sizes.count(sums.columns.end);
  SweepShape shape{warp_size, std::min(loads / 2, static_cast<int>(std::ceil(width / warp_size)))};
  if (sums.chained) {
    const int most = most_column_bytes / bytes;
    if (width > most * widest_sweep) return std::nullopt;
    // A width that varies may well be a little more next time.
    if (sums.columns.end.constant() == nullptr) width *= 1.25;
    shape.threads = static_cast<int>(std::bit_ceil(
        static_cast<unsigned>(std::clamp<double>(width / loads, warp_size, widest_sweep))));
    shape.columns = std::min(static_cast<int>(std::ceil(width / shape.threads)), most);
  }
  // Equal chunks, of as many loads as the totals leave registers for.
  const int longest = shape.columns <= loads ? loads : std::min(loads * 3 / 4, 16);
  const int chunks = (shape.columns + longest - 1) / longest;
  shape.chunk = (shape.columns + chunks - 1) / chunks;
  shape.rows = std::clamp(loads / shape.columns, 1, 4);
  return shape;
}

class SweepKernel {
 public:
  SweepKernel(const CrossedSums& sums, const SweepShape& shape, const PartialSums& partial,
              Builder& builder)
      : sums_(sums), shape_(shape), partial_(partial), builder_(builder) {}

  void add() {
    const Var block("block");
    const Stmt body = builder_.nested([&] {
      strip_ = builder_.let("strip", mod(block, partial_.strips));
      add_piece(builder_.let("piece", floor_div(block, partial_.strips)));
    });
    builder_.add(Map{{{block, 0, partial_.strips * partial_.pieces, Schedule::GridX},
                      {thread_, 0, shape_.threads, Schedule::BlockX}},
                     body});
  }

 private:
  Expr column(const Expr& slot) const {
    return (strip_ * shape_.columns + slot) * shape_.threads + thread_;
  }
  Expr exists(const Expr& slot) const { return lt(column(slot), sums_.columns.end); }
  /// Loads that need no branch can all be on their way at once.
  Expr safe_column(const Expr& slot) const { return min(column(slot), sums_.columns.end - 1); }

  void add_piece(const Expr& piece) {
    if (shape_.threads > warp_size) {
      for (const Reduction& each : sums_.along) {
        of_warps_.push_back(builder_.allocate("warp_totals", each.value.type(),
                                              {2, shape_.rows, shape_.threads / warp_size},
                                              Storage::Shared));
      }
    }
    for (const auto& [result, op, value] : sums_.down) {
      totals_.push_back(
          builder_.allocate(result.name(), value.type(), {shape_.columns}, Storage::Register));
      for (int slot = 0; slot < shape_.columns; ++slot)
        builder_.store(totals_.back(), {slot}, identity(op, value.type()));
    }
    const Axis own = passes::piece_of(sums_.rows, piece, partial_.pieces, shape_.rows);
    const Expr begin = builder_.let("begin", own.begin);
    const Expr end = builder_.let("end", own.end);
    builder_.loop("group", 0, ceil_div(end - begin, shape_.rows), [&](const Expr& group) {
      add_rows(sums_.rows_from(begin + group * shape_.rows, shape_.rows, end, builder_), group);
    });
    for (int slot = 0; slot < shape_.columns; ++slot) {
      builder_.when(exists(slot), [&] {
        for (size_t k = 0; k < totals_.size(); ++k)
          builder_.store(partial_.down[k], {piece, column(slot)}, load(totals_[k], {slot}));
      });
    }
  }

  /// This thread's part of a row's reduction.
  Expr own_part(const Reduction& reduction, const CrossedSums::Row& row) {
    const Expr neutral = identity(reduction.op, reduction.value.type());
    const Expr value = substitute(reduction.value, row.counters);
    const auto add_chunk = [&](const Expr& first, int count, bool all_exist) {
      Exprs terms;
      for (int slot = 0; slot < count; ++slot) {
        const Expr at = all_exist ? column(first + slot) : safe_column(first + slot);
        const Expr term = builder_.let("term", substitute(value, {{sums_.columns.var, at}}));
        terms.push_back(all_exist ? term : select(exists(first + slot), term, neutral));
      }
      // In pairs, so that no load waits for the sum of those before it.
      for (size_t n = 0; n + 1 < terms.size(); n += 2)
        terms.push_back(combine(reduction.op, terms[n], terms[n + 1]));
      return terms.back();
    };
    if (shape_.chunk == shape_.columns)
      return builder_.let("part", add_chunk(0, shape_.chunk, false));
    // With a loop that it cannot unroll, the compiler does not try to keep the row in registers.
    const Buffer part = builder_.cell("part", neutral);
    const auto take = [&](const Expr& first, bool all_exist) {
      const Expr more = add_chunk(first, shape_.chunk, all_exist);
      builder_.store(part, {}, combine(reduction.op, load(part), more));
    };
    const Expr slots = builder_.let("slots", ceil_div(sums_.columns.end - thread_, shape_.threads));
    const Expr chunks = floor_div(slots, shape_.chunk);
    builder_.loop("chunk", 0, chunks, [&](const Expr& chunk) { take(chunk * shape_.chunk, true); });
    builder_.when(lt(chunks * shape_.chunk, slots), [&] { take(chunks * shape_.chunk, false); });
    return load(part);
  }

  /// Gives each row the results of its reductions.
  void reduce_rows(std::vector<CrossedSums::Row>& rows, const Expr& turn) {
    const Expr lane = mod(thread_, warp_size);
    const auto each_result = [&](FunctionRef<void(size_t, size_t, Expr&)> body) {
      for (size_t r = 0; r < rows.size(); ++r) {
        for (size_t k = 0; k < sums_.along.size(); ++k)
          body(r, k, rows[r].counters[sums_.along[k].result]);
      }
    };
    each_result(
        [&](size_t r, size_t k, Expr& total) { total = own_part(sums_.along[k], rows[r]); });
    each_result([&](size_t /*r*/, size_t k, Expr& total) {
      total = across_warp(builder_, lane, sums_.along[k].op, total);
    });
    if (of_warps_.empty()) return;
    // Groups take turns with two sets of totals, so one barrier for each is enough.
    builder_.when(eq(lane, 0), [&] {
      each_result([&](size_t r, size_t k, Expr& total) {
        builder_.store(of_warps_[k], {turn, r, floor_div(thread_, warp_size)}, total);
      });
    });
    builder_.add(Barrier{Barrier::Scope::Block});
    each_result([&](size_t r, size_t k, Expr& total) {
      const Op op = sums_.along[k].op;
      total = across_warp(builder_, lane, op,
                          if_else(lt(lane, shape_.threads / warp_size),
                                  load(of_warps_[k], {turn, r, lane}), identity(op, total.type())));
    });
  }

  void add_rows(std::vector<CrossedSums::Row> rows, const Expr& group) {
    reduce_rows(rows, mod(group, 2));
    // Backwards, since what was read last is the likeliest to be in cache.
    for (int slot = shape_.columns; slot-- > 0;) {
      for (size_t k = 0; k < totals_.size(); ++k) {
        builder_.store(totals_[k], {slot},
                       sums_.with_rows(load(totals_[k], {slot}), k, rows, safe_column(slot)));
      }
    }
    builder_.when(eq(thread_, 0), [&] {
      for (const CrossedSums::Row& row : rows) {
        for (size_t k = 0; k < sums_.along.size(); ++k) {
          builder_.store(partial_.along[k], {strip_, row.counters.at(sums_.rows.var)},
                         row.counters.at(sums_.along[k].result));
        }
      }
    });
  }

  const CrossedSums& sums_;
  const SweepShape& shape_;
  const PartialSums& partial_;
  Builder& builder_;
  Var thread_{"thread"};
  Expr strip_;
  std::vector<Buffer> of_warps_;
  std::vector<Buffer> totals_;
};

}  // namespace

Function sweep_matrices(const Function& function, const Machine& machine,
                        passes::Remarks& remarks) {
  // A column's total takes the rows of one piece in order, so pieces are short.
  constexpr int64_t most_rows = 160;
  const auto sweep = [&](const CrossedSums& sums, const analysis::Sizes& sizes,
                         Builder& builder) -> std::optional<PartialSums> {
    const auto shape = sweep_shape(sums, sizes);
    if (!shape) return std::nullopt;
    const Expr width = shape->threads * shape->columns;
    const Expr strips = sums.chained ? 1 : ceil_div(sums.columns.end, width);
    // Blocks come in whole waves, each of which fills the GPU.
    const Expr wave =
        ceil_div(machine.multiprocessors * (widest_sweep / shape->threads), max(strips, 1));
    const Expr pieces =
        min(ceil_div(sums.rows.end, most_rows * wave) * wave, ceil_div(sums.rows.end, 8));
    PartialSums partial(sums, builder.let("strips", strips), builder.let("pieces", pieces),
                        builder);
    if (sums.chained) partial.suits = le(sums.columns.end, width);
    SweepKernel(sums, *shape, partial, builder).add();
    return partial;
  };
  return passes::sweep_crossed_sums(function, least_swept_on_gpu, remarks, sweep);
}

}  // namespace treadle::cuda
