#include "targets/cuda/schedule/products/product_kernel.h"

#include <algorithm>

#include "passes/common.h"
#include "targets/cuda/schedule/products/epilogue.h"

namespace treadle::cuda {
namespace {

using namespace ir;

/// A's rows or B's columns, which the kernel treats alike: as lines of terms.
struct Factor {
  Factor(const View& view, Role role, int tile_lines, int tile_depth) : view(view), role(role) {
    const Exprs& strides = view.layout.strides;
    by_rows = strides.back() == 1 || strides.end()[-2] != 1;
    const bool along_terms = by_rows == (role == Role::A);
    slow = along_terms ? tile_lines : tile_depth;
    fast = along_terms ? tile_depth : tile_lines;
    // With this gap, the elements that a warp loads for a fragment lie in different banks.
    pitch = fast + (view.buffer.type() == Type::Float16 ? 8 : 4);
  }

  /// A row and a column as the slow and the fast index, or the other way.
  Exprs ordered(const Expr& first, const Expr& second) const {
    return by_rows ? Exprs{first, second} : Exprs{second, first};
  }
  Exprs ordered(const Exprs& all) const { return ordered(all.end()[-2], all.back()); }
  int slab_size() const { return slow * pitch; }

  View view;
  Role role;
  bool by_rows;  ///< Shared memory keeps the order of the source, so that runs are copied whole.
  int slow;
  int fast;
  int pitch;
  Buffer source;  ///< This block's matrix, by slow and fast index.
  Buffer slabs;
};

class ProductKernel {
 public:
  ProductKernel(const Product& product, const MmaShape& shape, const ProductTile& tile,
                Builder& builder)
      : product_(product),
        shape_(shape),
        tile_(tile),
        builder_(builder),
        a_(product.a, Role::A, tile.rows, tile.depth),
        b_(product.b, Role::B, tile.columns, tile.depth) {}

  void add(const analysis::Memory& memory) {
    const Axes tiles = axes_over(tile_counts());
    const Var block("block");
    const Expr blocks = builder_.let("blocks", passes::point_count(tiles));
    const Stmt body = builder_.nested([&] {
      place(tiles, passes::counters_at(tiles, block));
      const Buffer result = declare_memory();
      const std::vector<Fragment> sums = multiply();
      set_down(sums, result);
      add_epilogue(product_, {result, batch_, first_row_, first_column_, thread_}, tile_, memory,
                   builder_);
    });
    builder_.add(
        Map{{{block, 0, blocks, Schedule::GridX}, {thread_, 0, tile_.threads(), Schedule::BlockX}},
            body});
  }

 private:
  int warp_rows() const { return tile_.rows / tile_.warps_down; }
  int warp_columns() const { return tile_.columns / tile_.warps_across; }

  Exprs tile_counts() const {
    Exprs counts = product_.batch();
    counts.push_back(ceil_div(product_.rows(), tile_.rows));
    counts.push_back(ceil_div(product_.columns(), tile_.columns));
    return counts;
  }

  void place(const Axes& tiles, const Substitution& counters) {
    for (size_t d = 0; d + 2 < tiles.size(); ++d) {
      batch_.push_back(builder_.let("matrix", counters.at(tiles[d].var)));
    }
    first_row_ = builder_.let("tile_row", counters.at(tiles.end()[-2].var)) * tile_.rows;
    first_column_ = builder_.let("tile_column", counters.at(tiles.back().var)) * tile_.columns;
    lane_ = builder_.let("lane", mod(thread_, warp_size));
    const Expr warp = builder_.let("warp", floor_div(thread_, warp_size));
    warp_row_ = builder_.let("warp_row", floor_div(warp, tile_.warps_across)) * warp_rows();
    warp_column_ = builder_.let("warp_column", mod(warp, tile_.warps_across)) * warp_columns();
  }

  Buffer alias(std::string name, const View& view) {
    Buffer buffer(std::move(name), product_.type(), static_cast<int>(view.layout.shape.size()));
    builder_.add(Alias{buffer, view});
    return buffer;
  }

  /// Returns the place for the finished tile.
  Buffer declare_memory() {
    const int pitch = tile_.columns + 8;
    const int size = std::max(2 * (a_.slab_size() + b_.slab_size()), tile_.rows * pitch);
    const Buffer shared = builder_.allocate("shared", product_.type(), {size}, Storage::Shared);
    for (Factor* x : {&a_, &b_}) {
      const std::string name = x->role == Role::A ? "A" : "B";
      const auto& [buffer, offset, layout] = x->view;
      x->source = alias(name, {buffer,
                               offset + layout.offset(batch_),
                               {x->ordered(layout.shape), x->ordered(layout.strides)}});
      x->slabs = alias(name + "_slabs", {shared,
                                         x->role == Role::A ? 0 : 2 * a_.slab_size(),
                                         {{2, x->slow, x->fast}, {x->slab_size(), x->pitch, 1}}});
    }
    return alias("tile", {shared, 0, {{tile_.rows, tile_.columns}, {pitch, 1}}});
  }

  /// Starts to copy the slab whose first element is at `corner`. Beyond the matrix it holds zeros.
  void stage(const Factor& x, const Expr& slot, const Exprs& corner) {
    const Exprs extents = x.ordered(x.view.layout.shape);
    const Exprs strides = x.ordered(x.view.layout.strides);
    const int whole_run = staged_bytes / size_of(product_.type());
    const bool misaligned = whole_run > 2 && strides[0].integer().value_or(0) % whole_run != 0;
    const int run = strides[1] == 1 && !misaligned ? whole_run : 1;
    const int per_line = x.fast / run;
    const int lines_at_once = tile_.threads() / per_line;
    const Expr across = builder_.let("across", mod(thread_, per_line)) * run;
    const Expr first = builder_.let("line", floor_div(thread_, per_line));
    const auto stage_line = [&](const Expr& turn) {
      const Expr line = first + turn * lines_at_once;
      const Exprs at{corner[0] + line, corner[1] + across};
      const auto exists = [&](const Expr& step) {
        return both(lt(at[0], extents[0]), lt(at[1] + step, extents[1]));
      };
      const auto copy = [&](const Expr& step) {
        builder_.store(x.slabs, {slot, line, across + step},
                       if_else(exists(step), load(x.source, {at[0], at[1] + step}),
                               constant(product_.type(), 0)));
      };
      if (run == 1) return copy(0);
      const Layout adjacent = Layout::dense({run});
      const Transfer whole{{x.slabs, slot * x.slab_size() + line * x.pitch + across, adjacent},
                           {x.source, at[0] * strides[0] + at[1], adjacent}};
      builder_.branch(
          exists(run - 1), [&] { builder_.add(whole); },
          [&] { builder_.loop("step", 0, run, copy, Schedule::Unrolled); });
    };
    builder_.loop("turn", 0, x.slow / lines_at_once, stage_line, Schedule::Unrolled);
  }

  /// This warp's fragments of a factor, from term `first_term` of a slab on.
  std::vector<Fragment> fragments(const Factor& x, const Expr& slot, const Expr& first_term) {
    const bool left = x.role == Role::A;
    std::vector<Fragment> all;
    for (int line = 0; line < (left ? warp_rows() : warp_columns());
         line += left ? shape_.m : shape_.n) {
      const Exprs corner =
          left ? Exprs{warp_row_ + line, first_term} : Exprs{first_term, warp_column_ + line};
      all.emplace_back(builder_, shape_, x.role, lane_).load([&](const Expr& i, const Expr& j) {
        const Exprs at = x.ordered(corner[0] + i, corner[1] + j);
        return load(x.slabs, {slot, at[0], at[1]});
      });
    }
    return all;
  }

  void multiply_slabs(const std::vector<Fragment>& sums, const Expr& slot) {
    const auto add_terms = [&](const Expr& part) {
      const std::vector<Fragment> left = fragments(a_, slot, part * shape_.k);
      const std::vector<Fragment> right = fragments(b_, slot, part * shape_.k);
      for (size_t n = 0; n < sums.size(); ++n) {
        sums[n].mma(left[n / right.size()], right[n % right.size()]);
      }
    };
    builder_.loop("part", 0, tile_.depth / shape_.k, add_terms, Schedule::Unrolled);
  }

  /// Returns this warp's fragments of the result, row by row.
  std::vector<Fragment> multiply() {
    std::vector<Fragment> sums;
    for (int n = warp_rows() / shape_.m * (warp_columns() / shape_.n); n > 0; --n) {
      sums.emplace_back(builder_, shape_, Role::C, lane_).fill(constant(shape_.sum, 0));
    }
    const Expr slabs = builder_.let("slabs", ceil_div(product_.depth(), tile_.depth));
    builder_.loop("slab", 0, slabs + 1, [&](const Expr& slab) {
      const Expr slot = builder_.let("slot", mod(slab, 2));
      builder_.when(lt(slab, slabs), [&] {
        stage(a_, slot, a_.ordered(first_row_, slab * tile_.depth));
        stage(b_, slot, b_.ordered(slab * tile_.depth, first_column_));
      });
      builder_.when(lt(0, slab), [&] { multiply_slabs(sums, 1 - slot); });
      builder_.add(Barrier{Barrier::Scope::Block});
    });
    return sums;
  }

  /// Rounds each sum, once, into `result`.
  void set_down(const std::vector<Fragment>& sums, const Buffer& result) {
    const size_t across = warp_columns() / shape_.n;
    for (size_t n = 0; n < sums.size(); ++n) {
      const Expr row = warp_row_ + n / across * shape_.m;
      const Expr column = warp_column_ + n % across * shape_.n;
      sums[n].store([&](const Expr& i, const Expr& j, const Expr& sum) {
        builder_.store(result, {row + i, column + j}, cast(product_.type(), sum));
      });
    }
    builder_.add(Barrier{Barrier::Scope::Block});
  }

  const Product& product_;
  const MmaShape& shape_;
  const ProductTile& tile_;
  Builder& builder_;
  Factor a_;
  Factor b_;
  Var thread_{"thread"};
  Exprs batch_;
  Expr first_row_;
  Expr first_column_;
  Expr lane_;
  Expr warp_row_;
  Expr warp_column_;
};

}  // namespace

void add_product_kernel(const Product& product, const MmaShape& shape, const ProductTile& tile,
                        const analysis::Memory& memory, Builder& builder) {
  ProductKernel(product, shape, tile, builder).add(memory);
}

}  // namespace treadle::cuda
