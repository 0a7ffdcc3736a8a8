#include "targets/cuda/schedule/stencils/tile_kernel.h"

#include <algorithm>

#include "targets/cuda/schedule/stencils/tile.h"

namespace treadle::cuda {
namespace {

using namespace ir;
using Sheet = Flow::Sheet;

/// Writes the code of one thread.
class PatchWriter {
 public:
  PatchWriter(Builder& builder, const Stencil& stencil, const Tiling& tiling, const Launch& launch,
              const Axes& axes)
      : builder_(builder),
        stencil_(stencil),
        tiling_(tiling),
        launch_(launch),
        flow_(stencil),
        tile_(builder, stencil, tiling, launch, axes),
        warp_(axes[1].var),
        lane_(axes[2].var) {
    for (const auto& [type, count] : flow_.exchanged_elements()) {
      pools_[type] = builder.allocate(
          "rows", type, {tiling.pools, count, tiling.columns, tiling.warps, warp_size},
          Storage::Shared);
    }
    for (size_t v = 0; v < stencil.values.size(); ++v) {
      const auto& [lead, window, margin] = flow_.held[v];
      windows_.push_back(builder.allocate(stencil.values[v].field.name(), flow_.types[v],
                                          {window, tiling.rows + margin.up + margin.down,
                                           tiling.columns + margin.left + margin.right},
                                          Storage::Register));
      if (!stencil.values[v].has_border || !tiling.holds_borders) continue;
      borders_[v] = builder.allocate("border", flow_.types[v], {tiling.rows, tiling.columns},
                                     Storage::Register);
    }
  }

  void write() { streams() ? stream_planes() : repeat_steps(); }

 private:
  bool streams() const { return stencil_.rank() == dimensions.size(); }

  void repeat_steps() {
    const std::vector<size_t>& outputs = stencil_.outputs;
    for (size_t v = 0; v < outputs.size(); ++v) fetch(v, 0);
    for (const auto& [v, border] : borders_) hold_border(v, 0);
    builder_.loop("step", 0, launch_.steps, [&](const Expr& step) {
      compute_all(step, 0, launch_.time + step);
      for (size_t v = 0; v < outputs.size(); ++v) copy({v, 0}, {outputs[v], 0});
    });
    for (size_t v = 0; v < outputs.size(); ++v) store({v, 0}, 0);
  }

  void stream_planes() {
    for (size_t v = 0; v < windows_.size(); ++v) {
      tile_.unrolled("age", 0, flow_.held[v].window - 1, [&](const Expr& age) {
        tile_.for_each_point([&](const Expr& row, const Expr& column) {
          builder_.store(windows_[v], place(v, age, row, column), constant(flow_.types[v], 0));
        });
      });
    }
    for (const auto& [v, border] : borders_) {
      tile_.for_each_point([&](const Expr& row, const Expr& column) {
        builder_.store(border, {row, column}, constant(border.type(), 0));
      });
    }
    const Expr first = tile_.planes().begin - flow_.warm_up;
    const Expr rounds = ceil_div(tile_.planes().end - first, tiling_.turns);
    builder_.loop("round", 0, rounds, [&](const Expr& round) {
      tile_.unrolled("turn", 0, tiling_.turns,
                     [&](const Expr& turn) { advance_to(first + round * tiling_.turns + turn); });
    });
  }

  void advance_to(const Expr& plane) {
    for (size_t v = 0; v < windows_.size(); ++v) {
      for (int64_t age = flow_.held[v].window - 1; age > 0; --age) copy({v, age}, {v, age - 1});
      if (!stencil_.values[v].expr) fetch(v, plane + flow_.held[v].lead);
    }
    compute_all(plane, plane, launch_.time);
    for (const size_t v : stencil_.outputs) store({v, flow_.held[v].lead}, plane);
  }

  Exprs place(size_t v, const Expr& age, const Expr& row, const Expr& column) const {
    return {age, row + flow_.held[v].margin.up, column + flow_.held[v].margin.left};
  }
  Expr get(const Sheet& sheet, const Expr& row, const Expr& column) const {
    return load(windows_[sheet.first], place(sheet.first, sheet.second, row, column));
  }
  void set(const Sheet& sheet, const Expr& row, const Expr& column, const Expr& value) {
    builder_.store(windows_[sheet.first], place(sheet.first, sheet.second, row, column), value);
  }

  void copy(const Sheet& target, const Sheet& source) {
    tile_.for_each_point([&](const Expr& row, const Expr& column) {
      set(target, row, column, get(source, row, column));
    });
  }

  void fetch(size_t v, const Expr& plane) {
    tile_.for_each_point([&](const Expr& row, const Expr& column) {
      set({v, 0}, row, column,
          tile_.nearest_element(stencil_.values[v].field, tile_.position(plane, row, column)));
    });
  }

  Expr border_or(size_t v, const Position& at, const Expr& otherwise) const {
    const Stencil::Value& value = stencil_.values[v];
    return if_else(both(negation(tile_.is_inside(value.range, at)), tile_.exists(value.field, at)),
                   tile_.element(value.field, at), otherwise);
  }

  void hold_border(size_t v, const Expr& plane) {
    tile_.for_each_point([&](const Expr& row, const Expr& column) {
      const Expr unused =
          streams() ? load(borders_[v], {row, column}) : constant(flow_.types[v], 0);
      builder_.store(borders_[v], {row, column},
                     border_or(v, tile_.position(plane, row, column), unused));
    });
  }

  void restore_border(size_t v) {
    builder_.when(negation(tile_.is_all_inside(stencil_.values[v].range)), [&] {
      tile_.for_each_point([&](const Expr& row, const Expr& column) {
        set({v, 0}, row, column,
            border_or(v, tile_.position(0, row, column), get({v, 0}, row, column)));
      });
    });
  }

  void store(const Sheet& sheet, const Expr& plane) {
    tile_.store(stencil_.values[sheet.first].field, plane,
                [&](const Expr& row, const Expr& column) { return get(sheet, row, column); });
  }

  void compute_all(const Expr& turn, const Expr& plane, const Expr& time) {
    const SourceLocation outer = builder_.location();
    Expr pool = flow_.barriers() % 2 == 0 ? 0 : turn;
    for (size_t v = stencil_.outputs.size(); v < windows_.size(); ++v) {
      const Stencil::Value& value = stencil_.values[v];
      builder_.set_location(value.where);
      if (!flow_.exchanges[v].empty()) {
        exchange(flow_.exchanges[v], mod(pool, tiling_.pools));
        pool = pool + 1;
      }
      const Expr ahead = plane + flow_.held[v].lead;
      if (value.outside && stencil_.is_thin(value)) {
        copy({v, 0}, flow_.sheet(v, *value.outside, {}));
        builder_.when(tile_.may_touch(value, ahead), [&] { compute(v, ahead, time); });
        continue;
      }
      compute(v, ahead, time);
      if (value.has_border && !tiling_.holds_borders) restore_border(v);
      if (value.has_border && streams()) hold_border(v, ahead + 1);
    }
    builder_.set_location(outer);
  }

  /// Gives each sheet the rows above and below it. The first and last warps get garbage.
  void exchange(const Flow::Exchange& sheets, const Expr& pool) {
    if (tiling_.pools == 1) builder_.add(Barrier{Barrier::Scope::Block});
    for (const bool receives : {false, true}) {
      if (receives) builder_.add(Barrier{Barrier::Scope::Block});
      std::map<Type, int64_t> slots;
      for (const auto& [sheet, margin] : sheets) {
        const Buffer& rows = pools_.at(flow_.types[sheet.first]);
        for (int64_t row = -margin.up; row < tiling_.rows + margin.down; ++row) {
          if (row >= 0 && row < tiling_.rows) continue;
          const int64_t side = row < 0 ? -1 : 1;
          const Expr owner = receives ? min(max(warp_ + side, 0), tiling_.warps - 1) : warp_;
          const int64_t slot = slots[rows.type()]++;
          tile_.unrolled("c", 0, tiling_.columns, [&](const Expr& column) {
            const Exprs at{pool, slot, column, owner, lane_};
            if (receives) return set(sheet, row, column, load(rows, at));
            builder_.store(rows, at, get(sheet, row - side * tiling_.rows, column));
          });
        }
      }
    }
  }

  /// What a value reads of one sheet in the columns of other threads.
  struct Sides {
    std::set<int64_t> columns;
    std::set<int64_t> rows;
  };

  void shuffle_sides(const Sheet& sheet, const Sides& sides, const Expr& row) {
    const int64_t width = tiling_.columns;
    for (const int64_t column : sides.columns) {
      const int64_t own = (column % width + width) % width;
      const Var other(column < 0 ? "west" : "east", flow_.types[sheet.first]);
      builder_.add(
          Shuffle{other, get(sheet, row, own), lane_ + (warp_size + (column - own) / width)});
      set(sheet, row, column, other);
    }
  }

  void compute(size_t v, const Expr& plane, const Expr& time) {
    const auto only = tile_.only_column(stencil_.values[v]);
    const int64_t begin = only.value_or(0);
    const int64_t end = only ? begin + 1 : tiling_.columns;
    std::map<Sheet, Sides> needed;
    stencil_.values[v].for_each_load([&](size_t input, const Offset& at) {
      for (int64_t column = begin + at[Column]; column < end + at[Column]; ++column) {
        if (column >= 0 && column < tiling_.columns) continue;
        Sides& sides = needed[flow_.sheet(v, input, at)];
        sides.columns.insert(column);
        sides.rows.insert(at[Row]);
      }
    });
    // Each row is shuffled just before its first use, so that few are held at a time.
    for (const auto& [sheet, sides] : needed) {
      for (int64_t row = *sides.rows.begin(); row < *sides.rows.rbegin(); ++row)
        shuffle_sides(sheet, sides, row);
    }
    tile_.unrolled("r", 0, tiling_.rows, [&](const Expr& row) {
      for (const auto& [sheet, sides] : needed)
        shuffle_sides(sheet, sides, row + *sides.rows.rbegin());
      tile_.unrolled("c", begin, end, [&](const Expr& column) {
        set({v, 0}, row, column, element(v, tile_.position(plane, row, column), row, column, time));
      });
    });
  }

  Expr element(size_t v, const Position& at, const Expr& row, const Expr& column,
               const Expr& time) const {
    const Stencil::Value& value = stencil_.values[v];
    Substitution counters{{launch_.counter, time + value.step}};
    for (const Dimension d : dimensions) {
      const Axis& axis = value.range[d];
      counters[axis.var] = min(max(at[d], axis.begin), axis.end - 1);
    }
    Expr inside = rewrite(substitute(value.expr, counters), [&](const Expr& part) {
      if (part.loaded() == nullptr || !value.inputs.contains(*part.loaded())) return part;
      const Offset offset = offset_of(part);
      return get(flow_.sheet(v, value.inputs.at(*part.loaded()), offset), row + offset[Row],
                 column + offset[Column]);
    });
    if (!value.outside && !borders_.contains(v)) return inside;
    const Expr outside = value.outside ? get(flow_.sheet(v, *value.outside, {}), row, column)
                                       : load(borders_.at(v), {row, column});
    return apply(stencil_.is_thin(value) ? Op::IfElse : Op::Select,
                 {tile_.is_inside(value.range, at), inside, outside});
  }

  Builder& builder_;
  const Stencil& stencil_;
  const Tiling& tiling_;
  const Launch& launch_;
  Flow flow_;
  Tile tile_;
  Expr warp_;
  Expr lane_;
  std::map<Type, Buffer> pools_;
  std::map<size_t, Buffer> borders_;
  std::vector<Buffer> windows_;  ///< For each value, its planes by age, with their margins.
};

}  // namespace

void add_tile_kernel(Builder& builder, const Stencil& stencil, const Tiling& tiling,
                     const Launch& launch) {
  Expr tiles = 1;
  for (const Dimension d : dimensions) tiles = tiles * tile_count(stencil, tiling, d);
  const Axes axes{{Var("tile"), 0, builder.let("tiles", tiles), Schedule::GridX},
                  {Var("warp"), 0, tiling.warps, Schedule::BlockY},
                  {Var("lane"), 0, warp_size, Schedule::BlockX}};
  builder.add(Map{
      axes, builder.nested([&] { PatchWriter(builder, stencil, tiling, launch, axes).write(); })});
}

}  // namespace treadle::cuda
