#include "targets/cuda/schedule/stencils/tile.h"

namespace treadle::cuda {

using namespace ir;

Tile::Tile(Builder& builder, const Stencil& stencil, const Tiling& tiling, const Launch& launch,
           const Axes& axes)
    : builder_(builder),
      stencil_(stencil),
      tiling_(tiling),
      launch_(launch),
      warp_(axes[1].var),
      lane_(axes[2].var) {
  for (size_t v = 0; v < stencil.outputs.size(); ++v) {
    const Type type = stencil.values[v].field.type();
    if (!tiling.stages(type) || staging_.contains(type)) continue;
    staging_[type] = builder.allocate("staging", type,
                                      {tiling.warps, tiling.columns, tiling.staging_pitch(type)},
                                      Storage::Shared);
  }
  Expr rest = axes[0].var;
  for (const Dimension d : {Column, Row}) {
    const Axis& cover = stencil.cover[d];
    const Expr count = tile_count(stencil, tiling, d);
    const Expr number = builder.let("number", mod(rest, count));
    rest = floor_div(rest, count);
    const int64_t halo = tiling.halo[d].first;
    const Expr first = cover.begin + number * tiling.core(d) - (stencil.wraps[d] ? halo : 0);
    kept_[d] = {{}, first + halo, first + halo + tiling.core(d)};
    if (!stencil.wraps[d]) {
      kept_[d].begin = builder.let("kept_from", select(eq(number, 0), first, kept_[d].begin));
      kept_[d].end = builder.let("kept_to", select(eq(number + 1, count), cover.end, kept_[d].end));
    }
    warp_start_[d] = d == Row ? first + warp_ * tiling.rows : first;
    const Expr start = d == Row ? warp_start_[d] : first + lane_ * tiling.columns;
    start_[d] =
        builder.let(d == Row ? "top" : "left", stencil.wraps[d] ? mod(start, cover.end) : start);
  }
  const Axis& cover = stencil.cover[Plane];
  const Expr planes = ceil_div(cover.extent(), tiling.chunks);
  const Expr front = builder.let("front", cover.begin + mod(rest, tiling.chunks) * planes);
  kept_[Plane] = {{}, front, min(front + planes, cover.end)};
}

Position Tile::position(const Expr& plane, const Expr& row, const Expr& column) const {
  Position at{plane, start_[Row] + row, start_[Column] + column};
  for (const Dimension d : dimensions) {
    const Expr& period = stencil_.cover[d].end;
    if (!stencil_.wraps[d]) continue;
    at[d] = d == Plane ? mod(plane, period) : select(lt(at[d], period), at[d], at[d] - period);
  }
  return at;
}

Expr Tile::is_inside(const Axes& range, const Position& at) const {
  Expr inside = boolean(true);
  for (const Dimension d : stencil_.order)
    inside = both(inside, within(at[d], range[d].begin, range[d].end));
  return inside;
}

Expr Tile::is_all_inside(const Axes& range) const {
  return both(
      is_inside(range, {0, start_[Row], start_[Column]}),
      is_inside(range, {0, start_[Row] + tiling_.rows - 1, start_[Column] + tiling_.columns - 1}));
}

Expr Tile::may_touch(const Stencil::Value& value, const Expr& plane) const {
  Expr touches = boolean(true);
  for (const Dimension d : stencil_.order) {
    const auto thickness = value.thickness(d);
    if (!thickness) continue;
    const int64_t size = d == Plane ? 1 : d == Row ? tiling_.rows : tiling_.size(Column);
    Expr distance = value.range[d].end - 1 - (d == Plane ? plane : warp_start_[d]);
    if (stencil_.wraps[d]) distance = mod(distance, stencil_.cover[d].end);
    touches = both(touches, within(distance, 0, size + *thickness - 1));
  }
  return touches;
}

std::optional<int64_t> Tile::only_column(const Stencil::Value& value) const {
  const Axis& cover = stencil_.cover[Column];
  const bool wraps = stencil_.wraps[Column];
  const int64_t width = tiling_.columns;
  if (!stencil_.is_thin(value) || value.thickness(Column) != 1 ||
      tiling_.core(Column) % width != 0 || (wraps && mod(cover.end, width) != 0)) {
    return std::nullopt;
  }
  const Expr first = cover.begin - (wraps ? tiling_.halo[Column].first : 0);
  return mod(value.range[Column].begin - first, width).integer();
}

void Tile::unrolled(const char* name, const Expr& begin, const Expr& end,
                    FunctionRef<void(const Expr&)> body) const {
  if (begin != end) builder_.loop(name, begin, end, body, Schedule::Unrolled);
}

void Tile::for_each_point(Visit visit) const {
  unrolled("r", 0, tiling_.rows, [&](const Expr& row) {
    unrolled("c", 0, tiling_.columns, [&](const Expr& column) { visit(row, column); });
  });
}

Exprs Tile::indices(const Buffer& field, const Position& at) const {
  Exprs own;
  for (const Dimension d : stencil_.order) own.push_back(at[d]);
  return stencil_.field(field).indices(own);
}

Expr Tile::exists(const Buffer& field, const Position& at) const {
  Expr all = boolean(true);
  for (size_t k = 0; k < stencil_.rank(); ++k)
    all = both(all, within(at[stencil_.order[k]], 0, stencil_.field(field).layout.shape[k]));
  return all;
}

Expr Tile::element(const Buffer& field, const Position& at) const {
  Buffer array = stencil_.field(field).array;
  for (size_t v = 0; v < stencil_.outputs.size(); ++v) {
    if (stencil_.values[v].field == field) array = launch_.copies.at(array).first;
  }
  return load(array, indices(field, at));
}

Expr Tile::nearest_element(const Buffer& field, Position at) const {
  for (size_t k = 0; k < stencil_.rank(); ++k) {
    Expr& index = at[stencil_.order[k]];
    index = min(max(index, 0), stencil_.field(field).layout.shape[k] - 1);
  }
  return element(field, at);
}

void Tile::store(const Buffer& field, const Expr& plane,
                 FunctionRef<Expr(const Expr&, const Expr&)> value) const {
  const auto staging = staging_.find(field.type());
  const bool staged = staging != staging_.end();
  const int64_t columns = tiling_.columns;
  unrolled("r", 0, tiling_.rows, [&](const Expr& row) {
    if (staged) {
      builder_.add(Barrier{Barrier::Scope::Warp});
      unrolled("c", 0, columns, [&](const Expr& column) {
        builder_.store(staging->second, {warp_, column, lane_}, value(row, column));
      });
      builder_.add(Barrier{Barrier::Scope::Warp});
    }
    unrolled("c", 0, columns, [&](const Expr& c) {
      const Expr column = staged ? c * warp_size + lane_ : lane_ * columns + c;
      const Position at{plane, warp_start_[Row] + row, warp_start_[Column] + column};
      builder_.when(both(is_inside({kept_.begin(), kept_.end()}, at), exists(field, at)), [&] {
        const Exprs place{warp_, mod(lane_, columns),
                          c * (warp_size / columns) + floor_div(lane_, columns)};
        builder_.store(launch_.copies.at(stencil_.field(field).array).second, indices(field, at),
                       staged ? load(staging->second, place) : value(row, c));
      });
    });
  });
}

}  // namespace treadle::cuda
