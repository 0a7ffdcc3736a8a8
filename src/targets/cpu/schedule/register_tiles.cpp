#include "targets/cpu/schedule/register_tiles.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "passes/common.h"
#include "passes/contractions/tileable.h"
#include "targets/cpu/features.h"

namespace treadle::cpu {
namespace {

using namespace ir;
using passes::chained;
using passes::counters_at;
using passes::place_in;
using passes::point_count;
using passes::Tileable;

/// A task's block of results, in tiles: its rows of the left operands stay in cache.
constexpr int block_tiles_down = 8;
constexpr int block_tiles_across = 16;
/// With fewer rows, copying the right operands costs more than it saves.
constexpr double fewest_tiled_rows = 16;
constexpr int64_t masked_run = 64;

class RegisterTiler {
 public:
  RegisterTiler(const Tileable& tileable, const analysis::Sizes& sizes)
      : t_(tileable), c_(tileable.contraction), builder_(tileable.finish.where()) {
    const double columns = sizes.planned_points(c_.columns);
    int bytes = size_of(c_.type());
    for (const auto& operand : t_.right) bytes = std::max(bytes, size_of(operand.var.type()));
    lanes_ =
        std::min(vector_bytes() / bytes,
                 static_cast<int>(std::bit_ceil(static_cast<uint64_t>(std::min(columns, 64.0)))));
    // Only processors with the widest vectors have 32 registers for them.
    const bool roomy = vector_bytes() == 64;
    const double needed = std::ceil(columns / lanes_);
    vectors_ = needed == 4 ? 2 : static_cast<int>(std::min(needed, roomy ? 3.0 : 2.0));
    height_ = vectors_ == 1 ? 8 : (!roomy ? 4 : (vectors_ == 2 ? 8 : 6));
    copies_left_ = needed > 2 * vectors_;
  }

  Stmt write(passes::Remarks& remarks) {
    builder_.set_location(statements(t_.finish).back().where());
    rows_ = builder_.let("rows", point_count(c_.rows));
    columns_ = builder_.let("columns", point_count(c_.columns));
    builder_.when(lt(0, rows_), [&] {
      copy_right();
      const Axis down{Var("block_row"), 0, ceil_div(rows_, height_ * block_tiles_down)};
      const Axis across{Var("block_column"), 0, ceil_div(tiles_across(), block_tiles_across)};
      builder_.add(Map{chained(c_.batch, {down, across}),
                       builder_.nested([&] { add_block(down.var, across.var); })});
    });
    remarks.done(builder_.location(),
                 fmt::format("is computed in registers, in tiles of {} by {}", height_, width()));
    return builder_.finish();
  }

 private:
  int width() const { return vectors_ * lanes_; }
  Expr tiles_across() const { return ceil_div(columns_, width()); }

  /// Beyond the edge, the last row or column is computed again.
  Substitution row_at(const Expr& row) { return fixed(counters_at(c_.rows, min(row, rows_ - 1))); }
  Substitution column_at(const Expr& column) const {
    return counters_at(c_.columns, min(column, columns_ - 1));
  }

  Substitution fixed(Substitution counters) {
    for (const Axis& axis : c_.rows)
      counters[axis.var] = builder_.let(axis.var.name(), counters[axis.var]);
    return counters;
  }

  /// A copy's indices: those of its tile, of the term, and the line in the tile.
  Exprs in_copy(Exprs tile, const Expr& line) const {
    for (const Expr& index : place_in(c_.summed)) tile.push_back(index);
    tile.push_back(line);
    return tile;
  }

  std::vector<Buffer> allocate_copies(const std::vector<Tileable::Operand>& operands, Exprs shape,
                                      int lines) {
    for (const Expr& extent : passes::shape_of(c_.summed)) shape.push_back(extent);
    shape.emplace_back(lines);
    std::vector<Buffer> copies;
    copies.reserve(operands.size());
    for (const auto& [var, value] : operands)
      copies.push_back(builder_.allocate(var.name(), var.type(), shape));
    return copies;
  }

  Exprs right_tile(const Expr& number) const {
    Exprs tile = place_in(c_.batch);
    tile.push_back(number);
    return tile;
  }

  void copy_right() {
    const Axis tile{Var("tile"), 0, tiles_across()};
    const Axis line{Var("line"), 0, width()};
    right_ = allocate_copies(t_.right, passes::shape_of(chained(c_.batch, {tile})), width());
    const Stmt body = builder_.nested([&] {
      for (size_t n = 0; n < right_.size(); ++n) {
        builder_.store(right_[n], in_copy(right_tile(tile.var), line.var),
                       substitute(t_.right[n].value, column_at(tile.var * width() + line.var)));
      }
    });
    builder_.add(duplicate(
        passes::map_over(chained(c_.batch, {tile}),
                         passes::loops_over(chained(c_.summed, {line}), body, builder_.location()),
                         builder_.location())));
  }

  void copy_left(const Expr& first_row, const Expr& tiles) {
    left_ = allocate_copies(t_.left, {block_tiles_down}, height_);
    const auto copy_tile = [&](const Expr& tile) {
      const std::vector<Substitution> rows = rows_from(first_row + tile * height_);
      const Stmt body = builder_.nested([&] {
        for (size_t n = 0; n < left_.size(); ++n) {
          for (int r = 0; r < height_; ++r)
            builder_.store(left_[n], in_copy({tile}, r), substitute(t_.left[n].value, rows[r]));
        }
      });
      builder_.add(duplicate(passes::loops_over(c_.summed, body, builder_.location())));
    };
    builder_.loop("tile", 0, tiles, copy_tile);
  }

  std::vector<Substitution> rows_from(const Expr& first) {
    std::vector<Substitution> rows;
    rows.reserve(height_);
    for (int r = 0; r < height_; ++r) rows.push_back(row_at(first + r));
    return rows;
  }

  void add_block(const Expr& down, const Expr& across) {
    const Expr first_row = down * (height_ * block_tiles_down);
    const Expr tiles =
        builder_.let("tiles", min(ceil_div(rows_ - first_row, height_), block_tiles_down));
    if (copies_left_) copy_left(first_row, tiles);
    const Expr end = min((across + 1) * block_tiles_across, tiles_across());
    builder_.loop("across", across * block_tiles_across, end, [&](const Expr& tile_column) {
      builder_.loop("down", 0, tiles, [&](const Expr& tile_row) {
        add_tile(first_row + tile_row * height_, tile_row, tile_column);
      });
    });
  }

  void add_tile(const Expr& first_row, const Expr& tile_row, const Expr& tile_column) {
    const Expr first_column = tile_column * width();
    const Buffer tile = builder_.allocate("tile", c_.type(), {height_, width()}, Storage::Register);
    // Calls `body` with the counters and the indices in the tile of each of its results.
    const auto each_result = [&](const auto& body) {
      builder_.loop("row", 0, min(rows_ - first_row, height_), [&](const Expr& row) {
        Substitution counters = row_at(first_row + row);
        builder_.map("column", 0, min(columns_ - first_column, width()), [&](const Expr& column) {
          counters.merge(counters_at(c_.columns, first_column + column));
          body(counters, Exprs{row, column});
        });
      });
    };
    builder_.map({height_, width()}, [&](const Exprs& at) {
      builder_.store(tile, at, c_.op ? c_.start() : constant(c_.type(), 0));
    });
    if (!c_.op) {
      each_result([&](const Substitution& counters, const Exprs& at) {
        builder_.store(tile, at, substitute(c_.initial, counters));
      });
    }
    const Axis rows{{}, first_row, min(first_row + height_, rows_)};
    const Axis columns{{}, first_column, min(first_column + width(), columns_)};
    builder_.when(t_.wants_any(rows, columns), [&] {
      in_runs(t_.summed_in(rows, columns), [&](const Axes& run) {
        const auto add = [&](bool whole) {
          add_run(run, whole, tile, first_row, tile_row, tile_column);
        };
        builder_.branch(
            t_.all_count(rows, columns, run[0]), [&] { add(true); }, [&] { add(false); });
      });
    });
    each_result([&](Substitution counters, const Exprs& at) {
      counters[t_.result] = load(tile, at);
      builder_.add(substitute(duplicate(t_.finish), counters));
    });
  }

  void in_runs(Axes summed, FunctionRef<void(const Axes&)> body) {
    // Only the runs that cross a diagonal need masks.
    const int64_t longest = c_.limits.empty() ? t_.longest_run() : masked_run;
    if (longest == 0) return body(summed);
    const Axis whole = summed[0];
    const Expr inner = max(point_count({summed.begin() + 1, summed.end()}), 1);
    const Expr length = builder_.let("length", max(floor_div(longest, inner), 1));
    builder_.loop("run", 0, ceil_div(whole.extent(), length), [&](const Expr& run) {
      summed[0].begin = builder_.let("first", whole.begin + run * length);
      summed[0].end = min(summed[0].begin + length, whole.end);
      body(summed);
    });
  }

  /// Calls `body` for each vector of the tile, in one loop over lanes, with its row and column.
  void each_vector(const std::vector<Buffer>& totals,
                   FunctionRef<void(const Buffer&, const Expr& lane, int, const Expr&)> body) {
    const auto add_lane = [&](const Expr& lane) {
      for (int n = 0; n < std::ssize(totals); ++n)
        body(totals[n], lane, n / vectors_, n % vectors_ * lanes_ + lane);
    };
    builder_.map("lane", 0, lanes_, add_lane, Schedule::Simd);
  }

  void add_run(const Axes& summed, bool all_count, const Buffer& tile, const Expr& first_row,
               const Expr& tile_row, const Expr& tile_column) {
    std::vector<Buffer> totals(static_cast<size_t>(height_) * vectors_);
    for (Buffer& total : totals)
      total = builder_.allocate("total", c_.type(), {lanes_}, Storage::Register);
    each_vector(totals, [&](const Buffer& total, const Expr& lane, int row, const Expr& column) {
      builder_.store(total, {lane}, c_.op ? c_.start() : load(tile, {row, column}));
    });
    std::vector<Substitution> rows = rows_from(first_row);
    const Stmt step = builder_.nested([&] {
      for (int r = 0; r < height_; ++r) {
        for (size_t n = 0; n < t_.left.size(); ++n) {
          rows[r][t_.left[n].var] =
              builder_.let("left", copies_left_ ? load(left_[n], in_copy({tile_row}, r))
                                                : substitute(t_.left[n].value, rows[r]));
        }
      }
      each_vector(totals, [&](const Buffer& total, const Expr& lane, int row, const Expr& column) {
        Substitution values = rows[row];
        values.merge(counters_at(c_.columns, tile_column * width() + column));
        for (size_t n = 0; n < right_.size(); ++n)
          values[t_.right[n].var] = load(right_[n], in_copy(right_tile(tile_column), column));
        builder_.store(total, {lane}, t_.next(load(total, {lane}), values, all_count));
      });
    });
    builder_.add(duplicate(passes::loops_over(summed, step, builder_.location())));
    each_vector(totals, [&](const Buffer& total, const Expr& lane, int row, const Expr& column) {
      const Expr part = load(total, {lane});
      builder_.store(tile, {row, column},
                     c_.op ? passes::combine(*c_.op, load(tile, {row, column}), part) : part);
    });
  }

  const Tileable& t_;
  const passes::Contraction& c_;
  Builder builder_;
  int lanes_;
  int vectors_;
  int height_;
  bool copies_left_;
  Expr rows_;
  Expr columns_;
  std::vector<Buffer> left_;
  std::vector<Buffer> right_;
};

}  // namespace

Function tile_in_registers(const Function& function, passes::Remarks& remarks) {
  return passes::tile_contractions(
      function, [&](const Tileable& tileable, const analysis::Sizes& sizes,
                    const analysis::Memory& /*memory*/) {
        if (sizes.points(tileable.contraction.rows) < fewest_tiled_rows) return Stmt();
        return RegisterTiler(tileable, sizes).write(remarks);
      });
}

}  // namespace treadle::cpu
