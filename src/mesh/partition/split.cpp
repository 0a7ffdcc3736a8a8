#include "mesh/partition/split.h"

#include <algorithm>

#include "ir/visit.h"
#include "passes/common.h"

namespace treadle::mesh {
namespace {

using namespace ir;
using Kind = Route::Kind;

/// A read further than this from its iteration goes through a window.
constexpr int64_t deepest_halo = 8;

class Router {
 public:
  Router(const Nest& nest, const Tile& tile, const Setting& setting)
      : nest_(nest),
        setting_(setting),
        split_{tile},
        own_(split_.along(false)),
        summed_(split_.along(true)),
        has_edge_(std::ranges::any_of(tile, &Share::is_edge)) {}

  std::optional<Split> route(double work) {
    const auto is_split = [&](const Buffer& buffer) { return setting_.arrays[buffer].is_split(); };
    if (std::ranges::any_of(nest_.viewed, is_split)) return std::nullopt;
    if (!nest_.viewed.empty() && !split_.tile.empty() && !nest_.stmt.is<Library>() &&
        setting_.memory.may_overlap(nest_.viewed, analysis::effects_of(nest_.stmt).writes)) {
      return std::nullopt;
    }
    for (const bool stores : {true, false}) {
      for (size_t r = 0; r < nest_.references.size(); ++r) {
        if (nest_.references[r].writes != stores) continue;
        if (!(stores ? route_store(r) : route_load(r))) return std::nullopt;
      }
    }
    split_.cost = cost_of(split_, nest_, work, setting_);
    return split_;
  }

 private:
  const Exprs& shape_of(const Buffer& buffer) const {
    return setting_.memory.layout(buffer)->shape;
  }

  /// Whether `index` stays near the block of its iteration in cut `c`; if so, says how in `route`.
  bool fits(const Index& index, const Share& share, size_t c, Route& route) const {
    const Distribution& array = setting_.arrays[route.buffer];
    const Cut& cut = array.cuts[c];
    if (!index.known || share.direction != cut.direction) return false;
    const auto [scale, least, greatest] = remainder_of(index, share.counter, nest_);
    const int64_t stride = share.is_edge() && scale == 0 ? 1 : scale;
    if (stride * share.block != cut.block) return false;
    // An iteration stands for `stride` elements.
    const Expr base = share.position + (stride * share.shift - cut.shift);
    auto low = passes::constant_offset(least, base);
    auto high = passes::constant_offset(greatest, base + (stride - 1));
    if (!low || !high) return false;
    if (index.wraps) {
      if (share.is_edge() || route.writes || stride != 1) return false;
      const int64_t period = array.shape[cut.dimension];
      route.turns[c] = -*(floor_div(*low + period / 2, period) * period).integer();
      *low += route.turns[c];
      *high += route.turns[c];
    }
    const Depth reach{std::max<int64_t>(-*low, 0), std::max<int64_t>(*high, 0)};
    if (!Depth{deepest_halo, deepest_halo}.covers(reach)) return false;
    route.reach[c] = reach;
    if (share.is_edge()) {
      return floor_div(share.position + *low, cut.block) ==
                 floor_div(share.position + *high, cut.block) &&
             floor_div(share.position + *low, cut.block) == floor_div(share.position, cut.block);
    }
    route.halo.depths[c] = reach;
    route.halo.wraps[c] = index.wraps;
    if (!index.wraps) return !route.writes || reach == Depth{};
    // A periodic halo ends at that depth beyond the array.
    const Axis& axis = nest_.bounded.at(share.counter);
    const auto begin = (axis.begin + (share.shift - cut.shift)).integer();
    const auto end = (axis.end + (share.shift - cut.shift)).integer();
    return begin && end && *begin >= 0 && *end <= array.shape[cut.dimension];
  }

  std::optional<Route> in_place(size_t r) const {
    const Reference& reference = nest_.references[r];
    const Cuts& cuts = setting_.arrays[reference.buffer()].cuts;
    Route route{Kind::InPlace, reference.buffer(), {r}, reference.writes};
    route.halo.depths = route.reach = std::vector<Depth>(cuts.size());
    route.halo.wraps = route.guarded = std::vector<bool>(cuts.size());
    route.turns.resize(cuts.size());
    Direction followed = Direction::None;
    for (size_t c = 0; c < cuts.size(); ++c) {
      if (route.writes && !meet(own_, cuts[c].direction)) {
        route.guarded[c] = true;
      } else if (std::ranges::none_of(split_.tile, [&](const Share& share) {
                   return fits(reference.indices[cuts[c].dimension], share, c, route);
                 })) {
        return std::nullopt;
      } else {
        followed = followed | cuts[c].direction;
      }
    }
    route.halo.corners = cuts.size() == 2 && std::ranges::count(route.halo.depths, Depth{}) == 0;
    return !route.writes || followed == own_ ? std::optional(route) : std::nullopt;
  }

  /// Whether no two ranks' boxes overlap, but for those that run the same iterations.
  bool is_disjoint(const Spread& box) const {
    Direction parted = Direction::None;
    for (const Span& span : box) {
      if (span.period != 0) return false;
      const auto length = span.length.integer();
      const int64_t step = std::abs(*span.step.integer());
      if (length && *length <= step) parted = parted | span.direction;
    }
    return parted == own_ && !has_edge_;
  }

  bool route_store(size_t r) {
    const Reference& store = nest_.references[r];
    const Buffer& buffer = store.buffer();
    const bool is_split = setting_.arrays[buffer].is_split();
    if (!is_split && own_ == Direction::None) return true;
    std::optional<Route> route = is_split ? in_place(r) : std::nullopt;
    if (!route && store.atomic) {
      if (is_split || has_edge_ || summed_ != Direction::None) return false;
      route = {Kind::Private, buffer, {r}, true};
    } else if (!route) {
      route = {is_split ? Kind::Window : Kind::Shared, buffer, {r}, true};
      route->box = box_of(store, nest_, split_.tile, shape_of(buffer));
    }
    for (Route& other : split_.routes) {
      if (!setting_.memory.may_overlap(buffer, other.buffer)) continue;
      if (other.kind != route->kind) return false;
      if (other.kind == Kind::InPlace) continue;
      other.references.push_back(r);
      if (other.buffer != buffer) return false;
      if (other.kind == Kind::Private) {
        return nest_.references[other.references[0]].atomic == store.atomic;
      }
      return absorb(other.box, route->box) && is_disjoint(other.box);
    }
    split_.routes.push_back(*route);
    return route->kind == Kind::InPlace || route->kind == Kind::Private || is_disjoint(route->box);
  }

  bool route_load(size_t r) {
    const Reference& read = nest_.references[r];
    const Buffer& buffer = read.buffer();
    bool sees_own_stores = true;
    for (Route& route : split_.routes) {
      if (!route.writes || !setting_.memory.may_overlap(buffer, route.buffer)) continue;
      if (route.kind == Kind::Private) return false;
      if (route.kind != Kind::Window) continue;
      sees_own_stores = false;
      Spread wider = route.box;
      if (route.buffer == buffer &&
          absorb(wider, box_of(read, nest_, split_.tile, shape_of(buffer))) && is_disjoint(wider)) {
        route.box = wider;
        route.references.push_back(r);
        return true;
      }
    }
    if (!setting_.arrays[buffer].is_split()) return true;
    if (const auto route = in_place(r)) {
      split_.routes.push_back(*route);
      return sees_own_stores || !read.follows_store;
    }
    if (read.follows_store) return false;
    if (suits_table(read)) {
      split_.routes.push_back({Kind::Table, buffer, {r}});
      return true;
    }
    const Spread box = box_of(read, nest_, split_.tile, shape_of(buffer));
    for (Route& route : split_.routes) {
      if (route.kind != Kind::Window || route.writes || route.buffer != buffer) continue;
      if (!absorb(route.box, box)) continue;
      route.references.push_back(r);
      return true;
    }
    split_.routes.push_back(
        {.kind = Kind::Window, .buffer = buffer, .references = {r}, .box = box});
    return true;
  }

  bool suits_table(const Reference& read) const {
    const Array& array = setting_.arrays.all()[setting_.arrays.index_of(read.buffer())];
    if (!split_.tile.empty() || read.inlined.empty() ||
        std::ranges::all_of(read.indices, &Index::known) ||
        nest_.own.size() != axes_of(nest_.stmt).size() ||
        setting_.sizes.points(nest_.own) >= array.elements()) {
      return false;
    }
    analysis::Buffers consulted;
    for (const Expr& index : read.inlined) consulted.merge(analysis::loaded_buffers(index));
    return !setting_.memory.may_overlap(consulted, analysis::effects_of(nest_.stmt).writes) &&
           std::ranges::none_of(consulted,
                                [&](const Buffer& b) { return setting_.arrays[b].is_split(); });
  }

  const Nest& nest_;
  const Setting& setting_;
  Split split_;
  Direction own_;
  Direction summed_;
  bool has_edge_;
};

}  // namespace

const Share* share_of(const Tile& tile, const Var& counter) {
  const auto found = std::ranges::find(tile, counter, &Share::counter);
  return found == tile.end() ? nullptr : &*found;
}

bool Halo::empty() const {
  return std::ranges::all_of(depths, [](const Depth& depth) { return depth == Depth{}; });
}

void Halo::widen(const Halo& other) {
  depths.resize(other.depths.size());
  wraps.resize(other.depths.size());
  for (size_t c = 0; c < depths.size(); ++c) {
    depths[c].widen(other.depths[c]);
    wraps[c] = wraps[c] || other.wraps[c];
  }
  corners |= other.corners;
}

bool Halo::covers(const Halo& other) const {
  Halo both = *this;
  both.widen(other);
  return both.depths == depths && both.wraps == wraps && both.corners == corners;
}

std::map<Buffer, Halo> Split::halos() const {
  std::map<Buffer, Halo> all;
  for (const Route& route : routes) {
    if (!route.halo.empty()) all[route.buffer].widen(route.halo);
  }
  return all;
}

bool Split::stays_in_place(const Setting& setting) const {
  const auto follows_tile = [&](const Cut& cut) {
    const auto share = std::ranges::find(tile, cut.direction, &Share::direction);
    return share != tile.end() && share->block == cut.block;
  };
  return std::ranges::all_of(routes, [&](const Route& route) {
    const auto is_other_name = [&](const Route& other) {
      return other.buffer != route.buffer && setting.memory.may_overlap(other.buffer, route.buffer);
    };
    return route.kind == Kind::InPlace && std::ranges::count(route.guarded, true) == 0 &&
           std::ranges::all_of(setting.arrays[route.buffer].cuts, follows_tile) &&
           std::ranges::none_of(routes, is_other_name);
  });
}

Direction Split::along(bool summed) const {
  Direction all = Direction::None;
  for (const Share& share : tile) all = share.summed == summed ? all | share.direction : all;
  return all;
}

bool Split::has(Kind kind) const {
  return std::ranges::find(routes, kind, &Route::kind) != routes.end();
}

std::optional<Split> split_by(const Nest& nest, const Tile& tile, double work,
                              const Setting& setting) {
  return Router(nest, tile, setting).route(work);
}

}  // namespace treadle::mesh
