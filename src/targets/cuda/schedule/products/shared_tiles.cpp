#include "targets/cuda/schedule/products/shared_tiles.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "passes/common.h"
#include "passes/contractions/tileable.h"

namespace treadle::cuda {
namespace {

using namespace ir;
using passes::counters_at;
using passes::point_count;
using passes::Tileable;

/// With fewer results, a thread or a warp for each fills the GPU better.
constexpr double fewest_shared_tiled = 1 << 14;
/// A thread's rows and columns come in groups of neighbours, which it loads as vectors.
constexpr int thread_group = 4;

struct SharedTile {
  int threads_down;
  int threads_across;
  int height;  ///< Of one thread's results, which are `thread_group` wide.
  int depth;

  int threads() const { return threads_down * threads_across; }
  int rows() const { return threads_down * height; }
  int columns() const { return threads_across * thread_group; }
};

std::optional<SharedTile> shared_tile_for(const Tileable& t, const analysis::Sizes& sizes,
                                          const Machine& machine) {
  constexpr int room = 40 << 10;
  const passes::Contraction& c = t.contraction;
  const double results = sizes.points(c.free());
  if (results < fewest_shared_tiled) return std::nullopt;
  const auto groups =
      static_cast<unsigned>(std::min(sizes.planned_points(c.columns), 64.0) + 3) / 4;
  SharedTile tile{0, static_cast<int>(std::bit_ceil(groups)), 2 * thread_group, 16};
  tile.threads_down = std::min(128 / tile.threads_across, 64);
  if (tile.rows() > 256 || 2 * sizes.planned_points(c.rows) <= tile.rows() ||
      results / tile.rows() / tile.columns() < 4 * machine.multiprocessors) {
    tile.height = thread_group;
  }
  int bytes = 0;
  for (const auto& operand : t.left) bytes += size_of(operand.var.type()) * (tile.rows() + 4);
  for (const auto& operand : t.right) bytes += size_of(operand.var.type()) * (tile.columns() + 4);
  if (bytes * tile.depth > room) tile.depth /= 2;
  return bytes * tile.depth <= room ? std::optional(tile) : std::nullopt;
}

class SharedTiler {
 public:
  SharedTiler(const Tileable& tileable, const SharedTile& tile, const analysis::Sizes& sizes,
              const analysis::Memory& memory)
      : t_(tileable),
        c_(tileable.contraction),
        tile_(tile),
        sizes_(sizes),
        memory_(memory),
        builder_(statements(tileable.finish).back().where()),
        rows_(point_count(c_.rows)),
        columns_(point_count(c_.columns)) {}

  Stmt write() {
    const Axis down{Var("tile_row"), 0, ceil_div(rows_, tile_.rows())};
    const Axis across{Var("tile_column"), 0, ceil_div(columns_, tile_.columns())};
    const Axes tiles = passes::chained(c_.batch, {down, across});
    const Var block("block");
    const Stmt body = builder_.nested([&] {
      const Substitution place = counters_at(tiles, block);
      for (const Axis& axis : tiles) builder_.add(Let{axis.var, place.at(axis.var)});
      first_row_ = down.var * tile_.rows();
      first_column_ = across.var * tile_.columns();
      add_tile();
    });
    builder_.add(Map{{{block, 0, builder_.let("blocks", point_count(tiles)), Schedule::GridX},
                      {thread_, 0, tile_.threads(), Schedule::BlockX}},
                     body});
    return builder_.finish();
  }

 private:
  Axis rows() const { return {{}, first_row_, min(first_row_ + tile_.rows(), rows_)}; }
  Axis columns() const {
    return {{}, first_column_, min(first_column_ + tile_.columns(), columns_)};
  }

  /// The place in the block's tile of one of this thread's rows or columns.
  Expr row_in_tile(int r) const {
    return (r / thread_group * tile_.threads_down + down_) * thread_group + r % thread_group;
  }
  Expr column_in_tile(const Expr& column) const { return across_ * thread_group + column; }

  Substitution counters(int r, const Expr& column) const {
    Substitution values = counters_at(c_.rows, first_row_ + row_in_tile(r));
    values.merge(counters_at(c_.columns, first_column_ + column_in_tile(column)));
    return values;
  }

  Expr exists(int r, const Expr& column) const {
    return both(lt(first_row_ + row_in_tile(r), rows_),
                lt(first_column_ + column_in_tile(column), columns_));
  }

  void each_result(FunctionRef<void(int, const Expr&)> body) {
    for (int r = 0; r < tile_.height; ++r) {
      builder_.loop(
          "column", 0, thread_group, [&](const Expr& column) { body(r, column); },
          Schedule::Unrolled);
    }
  }

  Buffer fresh_totals() {
    Buffer totals =
        builder_.allocate("totals", c_.type(), {tile_.height, thread_group}, Storage::Register);
    each_result([&](int r, const Expr& column) {
      builder_.store(totals, {r, column},
                     c_.op ? c_.start()
                           : if_else(exists(r, column), substitute(c_.initial, counters(r, column)),
                                     constant(c_.type(), 0)));
    });
    return totals;
  }

  void add_tile() {
    down_ = builder_.let("down", floor_div(thread_, tile_.threads_across));
    across_ = builder_.let("across", mod(thread_, tile_.threads_across));
    for (const auto& [side, lines] :
         {std::pair(&t_.left, tile_.rows()), {&t_.right, tile_.columns()}}) {
      for (const auto& [var, value] : *side) {
        slabs_[var] = builder_.allocate(var.name(), var.type(), {tile_.depth, lines + thread_group},
                                        Storage::Shared);
      }
    }
    summed_ = t_.summed_in(rows(), columns());
    terms_ =
        builder_.let("terms", select(t_.wants_any(rows(), columns()), point_count(summed_), 0));
    const Buffer totals = fresh_totals();
    const Expr slabs = ceil_div(terms_, tile_.depth);
    if (const int64_t run = t_.longest_run() / tile_.depth; run > 0) {
      builder_.loop("run", 0, ceil_div(slabs, run), [&](const Expr& number) {
        const Buffer parts = fresh_totals();
        add_slabs(parts, number * run, min((number + 1) * run, slabs));
        each_result([&](int r, const Expr& column) {
          builder_.store(totals, {r, column}, load(totals, {r, column}) + load(parts, {r, column}));
        });
      });
    } else {
      add_slabs(totals, 0, slabs);
    }
    each_result([&](int r, const Expr& column) {
      Substitution values = counters(r, column);
      values[t_.result] = load(totals, {r, column});
      builder_.when(exists(r, column),
                    [&] { builder_.add(substitute(duplicate(t_.finish), values)); });
    });
  }

  void add_slabs(const Buffer& totals, const Expr& begin, const Expr& end) {
    builder_.loop("slab", begin, end, [&](const Expr& slab) {
      const Expr first = slab * tile_.depth;
      Stmts stores;
      stores.reserve(t_.left.size() + t_.right.size());
      for (const auto& operand : t_.left)
        stores.push_back(stage(operand, c_.rows, first_row_, tile_.rows(), first));
      for (const auto& operand : t_.right)
        stores.push_back(stage(operand, c_.columns, first_column_, tile_.columns(), first));
      // The loads are on their way while others still work on the last slab.
      builder_.add(Barrier{Barrier::Scope::Block});
      builder_.add(seq(stores));
      builder_.add(Barrier{Barrier::Scope::Block});
      const Expr begin = summed_[0].begin + first;
      const Expr whole =
          mod(terms_, tile_.depth) == 0 ? boolean(true) : le(first + tile_.depth, terms_);
      builder_.branch(
          both(whole, t_.all_count(rows(), columns(), {{}, begin, begin + tile_.depth})),
          [&] { add_terms(totals, first, tile_.depth, true); },
          [&] { add_terms(totals, first, min(terms_ - first, tile_.depth), false); });
    });
  }

  /// Loads this thread's share of a slab, and gives the statement that stores it. Beyond the edges,
  /// the last line or term stands again.
  Stmt stage(const Tileable::Operand& operand, const Axes& lines, const Expr& first_line, int count,
             const Expr& first_term) {
    const Stmt reads = Let{operand.var, operand.value};
    const bool along_terms = sizes_.jumpiness(reads, summed_.back().var, memory_) <=
                             sizes_.jumpiness(reads, lines.back().var, memory_);
    const int fast = along_terms ? tile_.depth : count;
    const int size = count * tile_.depth;
    const int turns = std::max(size / tile_.threads(), 1);
    const Expr thread = size < tile_.threads() ? mod(thread_, size) : thread_;
    const auto place = [&](const Expr& turn) {
      const Expr element = thread + turn * tile_.threads();
      const bool whole_lines = tile_.threads() % fast == 0;
      const Expr near = mod(whole_lines ? thread : element, fast);
      const Expr far = whole_lines ? floor_div(thread, fast) + turn * (tile_.threads() / fast)
                                   : floor_div(element, fast);
      return along_terms ? Exprs{near, far} : Exprs{far, near};
    };
    const Buffer held = builder_.allocate("held", operand.var.type(), {turns}, Storage::Register);
    const auto fetch = [&](const Expr& turn) {
      const Exprs at = place(turn);
      Substitution values = counters_at(summed_, min(first_term + at[0], terms_ - 1));
      values.merge(counters_at(lines, min(first_line + at[1], point_count(lines) - 1)));
      builder_.store(held, {turn}, substitute(operand.value, values));
    };
    builder_.loop("turn", 0, turns, fetch, Schedule::Unrolled);
    const auto put = [&](const Expr& turn) {
      builder_.store(slabs_.at(operand.var), place(turn), load(held, {turn}));
    };
    return builder_.nested([&] {
      builder_.when(size < tile_.threads() ? lt(thread_, size) : boolean(true),
                    [&] { builder_.loop("turn", 0, turns, put, Schedule::Unrolled); });
    });
  }

  void add_terms(const Buffer& totals, const Expr& first, const Expr& count, bool whole) {
    builder_.loop(
        "term", 0, count, [&](const Expr& term) { add_term(totals, first, term, whole); },
        whole ? Schedule::Unrolled : Schedule::Unset);
  }

  void add_term(const Buffer& totals, const Expr& first, const Expr& term, bool surely_counts) {
    each_result([&](int r, const Expr& column) {
      Substitution values = counters(r, column);
      values.merge(counters_at(summed_, first + term));
      for (const auto& [var, value] : t_.left)
        values[var] = load(slabs_.at(var), {term, row_in_tile(r)});
      for (const auto& [var, value] : t_.right)
        values[var] = load(slabs_.at(var), {term, column_in_tile(column)});
      builder_.store(totals, {r, column},
                     t_.next(load(totals, {r, column}), values, surely_counts));
    });
  }

  const Tileable& t_;
  const passes::Contraction& c_;
  const SharedTile& tile_;
  const analysis::Sizes& sizes_;
  const analysis::Memory& memory_;
  Builder builder_;
  Var thread_{"thread"};
  Expr rows_;
  Expr columns_;
  Expr first_row_;
  Expr first_column_;
  Expr down_;
  Expr across_;
  Axes summed_;
  Expr terms_;
  std::unordered_map<Var, Buffer> slabs_;
};

}  // namespace

bool suits_shared_tiles(const Stmt& stmt, const Limits& limits, const analysis::Sizes& sizes,
                        const Machine& machine) {
  if (!stmt.is<Map>()) return false;
  const auto tileable = passes::as_tileable(stmt, limits.facts(), sizes, limits.memory());
  return tileable && shared_tile_for(*tileable, sizes, machine);
}

Function tile_in_shared_memory(const Function& function, const Machine& machine,
                               passes::Remarks& remarks) {
  return passes::tile_contractions(
      function,
      [&](const Tileable& tileable, const analysis::Sizes& sizes, const analysis::Memory& memory) {
        const auto tile = shared_tile_for(tileable, sizes, machine);
        if (!tile) return Stmt();
        remarks.done(statements(tileable.finish).back().where(),
                     fmt::format("is a GPU kernel, with tiles of {} by {} in shared memory",
                                 tile->rows(), tile->columns()));
        return SharedTiler(tileable, *tile, sizes, memory).write();
      });
}

}  // namespace treadle::cuda
