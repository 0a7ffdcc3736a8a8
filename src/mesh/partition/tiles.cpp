// best_split() of split.h: which tiles are worth trying.

#include <algorithm>

#include "ir/visit.h"
#include "mesh/partition/split.h"

namespace treadle::mesh {
namespace {

using namespace ir;

bool has_axis(const Axes& axes, const Var& var) {
  return std::ranges::find(axes, var, &Axis::var) != axes.end();
}

/// The share under which `reference` stays within its rank's block in `cut`.
std::optional<Share> share_following(const Reference& reference, const Cut& cut, const Nest& nest) {
  const Index& index = reference.indices[cut.dimension];
  if (index.is_fixed() && reference.writes && nest.stmt.is<Map>()) {
    return Share{cut.direction, cut.block, 0, {}, index.offset + cut.shift};
  }
  for (const auto& [var, factor] : index.terms) {
    const bool summed = has_axis(nest.summed, var);
    if (factor <= 0 || (!summed && !has_axis(nest.own, var))) continue;
    const auto offset = remainder_of(index, var, nest).least.integer();
    if (!offset) continue;
    const Axis& axis = nest.bounded.at(var);
    const int64_t block = (cut.block + factor - 1) / factor;
    if (cut.block % factor == 0 && !index.wraps) {
      const Expr shift = floor_div(*offset + cut.shift, factor);
      return Share{cut.direction, block, *shift.integer(), var, 0, summed};
    }
    if (const auto begin = axis.begin.integer()) {
      return Share{cut.direction, block, -*begin, var, 0, summed};
    }
  }
  return std::nullopt;
}

/// Whether every iteration falls to a rank. An index that is under a condition proves nothing.
bool reaches_all(const Share& share, const Nest& nest, const Setting& setting) {
  const int64_t room = share.block * setting.grid.count(share.direction);
  Axis axis{{}, share.position, share.position + 1};
  if (!share.is_edge()) axis = nest.bounded.at(share.counter);
  return setting.facts.range(axis.begin).low >= -share.shift &&
         setting.facts.range(axis.end).high <= room - share.shift;
}

Tile tile_following(const Reference& seed, const Nest& nest, const Setting& setting) {
  Tile tile;
  const auto add = [&](const std::optional<Share>& share) {
    if (share && (share->is_edge() || share_of(tile, share->counter) == nullptr) &&
        reaches_all(*share, nest, setting)) {
      tile.push_back(*share);
    }
  };
  for (const Cut& cut : setting.arrays[seed.buffer()].cuts) add(share_following(seed, cut, nest));
  if (std::ranges::any_of(tile, &Share::is_edge)) std::erase_if(tile, std::mem_fn(&Share::summed));

  // The Map's other Reduces are shared out in the same directions.
  const auto reduce_of = [&](const Var& var) {
    const Stmts stmts = statements(nest.stmt.as<Map>()->body);
    return std::ranges::find_if(stmts, [&](const Stmt& s) { return has_axis(axes_of(s), var); }) -
           stmts.begin();
  };
  for (const Share& first : Tile(tile)) {
    if (!first.summed || !nest.stmt.is<Map>()) continue;
    for (const Reference& other : nest.references) {
      for (const Cut& cut : setting.arrays[other.buffer()].cuts) {
        const auto share = share_following(other, cut, nest);
        if (!share || !share->summed || share->direction != first.direction) continue;
        const auto is_rival = [&](const Share& known) {
          return known.direction == share->direction &&
                 reduce_of(known.counter) == reduce_of(share->counter);
        };
        if (std::ranges::none_of(tile, is_rival)) add(share);
      }
    }
  }
  return tile;
}

/// Shares out the outermost axis that is long enough, whatever the arrays do.
Tile free_tile(const Nest& nest, const Grid& grid) {
  for (const Axis& axis : nest.own) {
    const auto begin = axis.begin.integer();
    const auto extent = axis.extent().integer();
    if (!begin || extent.value_or(0) < grid.ranks()) continue;
    return {{Direction::All, (*extent + grid.ranks() - 1) / grid.ranks(), -*begin, axis.var}};
  }
  return {};
}

}  // namespace

std::optional<Split> best_split(const Nest& nest, double work, const Setting& setting) {
  std::vector<Tile> tiles;
  const auto add = [&](const Tile& tile) {
    if (std::ranges::find(tiles, tile) == tiles.end()) tiles.push_back(tile);
  };
  for (const bool stores : {true, false}) {
    for (const Reference& seed : nest.references) {
      if (seed.writes == stores && !nest.own.empty()) add(tile_following(seed, nest, setting));
    }
  }
  add({});
  if (setting.grid.ranks() > 1) add(free_tile(nest, setting.grid));

  std::optional<Split> best;
  for (const Tile& tile : tiles) {
    std::optional<Split> split = split_by(nest, tile, work, setting);
    if (split && (!best || split->cost < best->cost)) best = std::move(split);
  }
  return best;
}

}  // namespace treadle::mesh
