#include "mesh/partition/deep_halos.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/visit.h"
#include "mesh/partition/explain.h"
#include "passes/common.h"

namespace treadle::mesh {
namespace {

using namespace ir;

constexpr int most_steps_unasked = 32;
/// The part of its block that a rank may compute a second time.
constexpr double most_redundancy = 0.1;
/// And to take two steps, on blocks so large that a pass over memory is what a step costs.
constexpr double most_for_two_steps = 0.6;
constexpr double large_block = 1 << 17;

/// Stale values pass through it, so nothing in it may fail or index by data.
bool is_sweep(const Outline& stage, const Stmt& loop, const Setting& setting) {
  const Decision& decision = stage.decision(setting);
  if (decision.way != Decision::Way::Nest) return false;
  const Split& split = decision.split;
  if (stage.stmt.is<Let>() || stage.stmt.is<Allocate>()) return split.routes.empty();
  const auto* map = stage.stmt.as<Map>();
  const auto is_plain = [](const Stmt& stmt) { return stmt.is<Let>() || stmt.is<Store>(); };
  const auto is_fixed = [&](const Expr& expr) { return passes::is_invariant(expr, loop); };
  const auto is_regular = [&](const Reference& reference) {
    return !reference.atomic && std::ranges::all_of(reference.indices, [&](const Index& index) {
      return index.known && (!reference.writes || is_fixed(index.offset));
    });
  };
  return map != nullptr && !split.tile.empty() &&
         std::ranges::all_of(statements(map->body), is_plain) &&
         std::ranges::all_of(map->axes,
                             [&](const Axis& a) { return is_fixed(a.begin) && is_fixed(a.end); }) &&
         std::ranges::all_of(stage.nest->references, is_regular) && split.stays_in_place(setting);
}

/// Whether an iteration beyond either end, on a wrapped halo, does what the one at the other end
/// does: the sweep covers whole arrays of extent `period`, and its counter only picks elements.
bool goes_round(const Nest& nest, const Split& split, Direction way, int64_t period,
                const Setting& setting) {
  const auto share = std::ranges::find(split.tile, way, &Share::direction);
  if (share == split.tile.end() || share->is_edge() || share->shift != 0) return false;
  const Axis& axis = nest.bounded.at(share->counter);
  if (axis.begin != 0 || axis.end != period) return false;
  for (const Reference& reference : nest.references) {
    const Distribution& array = setting.arrays[reference.buffer()];
    for (size_t d = 0; d < reference.indices.size(); ++d) {
      if (!uses(reference.indices[d].sum(), axis.var)) continue;
      const Cut* cut = array.cut_at(d);
      if (!cut || cut->direction != way || cut->shift != 0 || array.shape[d] != period)
        return false;
    }
  }
  Substitution lets;
  return std::ranges::none_of(statements(nest.stmt.as<Map>()->body), [&](const Stmt& stmt) {
    const auto* let = stmt.as<Let>();
    const Expr value = rewrite(
        substitute(let ? let->value : stmt.as<Store>()->value, lets),
        [](const Expr& part) { return part.loaded() ? Expr(Var("element", part.type())) : part; });
    if (let != nullptr) lets[let->var] = value;
    return let == nullptr && uses(value, axis.var);
  });
}

/// The directions in which a halo wraps; nothing if a sweep cannot go round there.
std::optional<std::set<Direction>> periodic_directions(const Outline& loop,
                                                       const Setting& setting) {
  std::map<Direction, int64_t> periods;
  for (const Outline& stage : loop.scopes[0]) {
    for (const Route& route : stage.decision(setting).split.routes) {
      const Distribution& array = setting.arrays[route.buffer];
      for (size_t c = 0; c < array.cuts.size(); ++c) {
        if (route.halo.wraps[c])
          periods[array.cuts[c].direction] = array.shape[array.cuts[c].dimension];
      }
    }
  }
  std::set<Direction> all;
  for (const auto& [way, period] : periods) {
    all.insert(way);
    for (const Outline& stage : loop.scopes[0]) {
      if (stage.stmt.is<Map>() &&
          !goes_round(*stage.nest, stage.decision(setting).split, way, period, setting)) {
        return std::nullopt;
      }
    }
  }
  return all;
}

/// How much of the outer part of each array's halo is wrong, as the steps go by.
class Staleness {
 public:
  explicit Staleness(const Setting& setting) : setting_(setting) {}

  /// Runs a sweep, and returns how much of its margin it gets wrong.
  Margins after(const Split& split) {
    Margins wrong;
    for (const Share& share : split.tile) wrong[share.direction] = {};
    for (const Route& route : split.routes) {
      const Cuts& cuts = setting_.arrays[route.buffer].cuts;
      for (size_t c = 0; c < cuts.size(); ++c) {
        const Depth before = route.writes ? Depth{} : stale_[route.buffer][cuts[c].direction];
        wrong[cuts[c].direction].widen(
            {before.below + route.reach[c].below, before.above + route.reach[c].above});
      }
    }
    for (const Route& route : split.routes) {
      for (const auto& [direction, depth] : route.writes ? wrong : Margins()) {
        stale_[route.buffer][direction].widen(depth);
        worst[direction].widen(depth);
      }
    }
    return wrong;
  }

  Margins worst;

 private:
  const Setting& setting_;
  std::map<Buffer, Margins> stale_;
};

}  // namespace

std::optional<DeepHalos> deep_halos(const Outline& loop, int steps, const Setting& setting) {
  if (!loop.stmt.is<Loop>() || steps == 1) return std::nullopt;
  std::vector<Split> splits;
  std::map<Direction, int64_t> blocks;
  double points = 0;
  for (const Outline& stage : loop.scopes[0]) {
    if (!is_sweep(stage, loop.stmt, setting)) return std::nullopt;
    points = std::max(points, setting.sizes.points(axes_of(stage.stmt)) / setting.grid.ranks());
    splits.push_back(stage.decision(setting).split);
    for (const Share& share : splits.back().tile) blocks[share.direction] = share.block;
  }
  Staleness staleness(setting);
  const auto periodic = periodic_directions(loop, setting);
  if (!periodic) return std::nullopt;
  DeepHalos plan{.steps = 0, .periodic = *periodic};
  Margins depths;
  while (plan.steps < (steps > 0 ? steps : most_steps_unasked)) {
    for (const Split& split : splits) {
      const Margins wrong = staleness.after(split);
      if (plan.steps == 0) plan.margins.push_back(wrong);
    }
    double redundancy = 0;
    for (const auto& [direction, depth] : staleness.worst) {
      const double count = setting.grid.count(direction);
      redundancy += static_cast<double>(depth.below + depth.above) / blocks[direction] *
                    (periodic->contains(direction) ? 1 : std::min((count - 1) / 2, 1.0));
    }
    const bool is_eager = plan.steps < 2 && points >= large_block;
    const double allowed = steps > 0 ? 4 : is_eager ? most_for_two_steps : most_redundancy;
    if (redundancy == 0 || redundancy > allowed) break;
    depths = staleness.worst;
    ++plan.steps;
  }
  if (plan.steps < 2) return std::nullopt;

  // A sweep leaves out what it would get wrong in the first step, so it reads nothing unwritten.
  for (Margins& margins : plan.margins) {
    for (auto& [direction, wrong] : margins) {
      wrong = {depths[direction].below - wrong.below, depths[direction].above - wrong.above};
    }
  }
  std::map<Buffer, int> writers;
  analysis::Buffers carried;  // Read before a step has written them.
  for (const Split& split : splits) {
    analysis::Buffers written;
    for (const Route& route : split.routes) {
      Halo& halo = plan.room[route.buffer] = {.corners = true};
      for (const Cut& cut : setting.arrays[route.buffer].cuts) {
        halo.depths.push_back(depths[cut.direction]);
        halo.wraps.push_back(periodic->contains(cut.direction));
      }
      if (route.writes) written.insert(route.buffer);
      if (!route.writes && writers[route.buffer] == 0) carried.insert(route.buffer);
    }
    for (const Buffer& buffer : written) ++writers[buffer];
  }
  for (const auto& [buffer, halo] : plan.room) {
    for (const auto& [other, unused] : plan.room) {
      if (other != buffer && setting.memory.may_overlap(buffer, other)) return std::nullopt;
    }
    if (!loop.effects.reads.contains(buffer)) continue;
    const bool changes = writers[buffer] > (carried.contains(buffer) ? 0 : 1);
    if (!halo.empty()) (changes ? plan.every : plan.first)[buffer] = halo;
  }
  return plan;
}

void DeepHalos::write(Writer& writer, const Outline& loop, const Axis& time,
                      FunctionRef<Stmt(const Stmt&)> on_blocks) const {
  Builder& builder = writer.builder;
  const Expr begin = builder.let("begin", time.begin);
  const Expr end = builder.let("end", time.end);
  writer.finish(writer.refresh(first));
  writer.spoil(loop.effects.writes);
  builder.loop("exchange", 0, ceil_div(end - begin, steps), [&](const Expr& round) {
    writer.finish(writer.refresh(every));
    const Stmt body = builder.nested([&] {
      for (size_t s = 0; s < margins.size(); ++s) {
        const Outline& stage = loop.scopes[0][s];
        remark_on(stage, writer.setting, writer.remarks);
        NestWriter local(writer, *stage.nest, stage.decision(writer.setting).split, margins[s],
                         periodic);
        local.fetch();
        builder.add(on_blocks(local.localised(stage.stmt)));
      }
    });
    const Expr start = begin + round * steps;
    builder.add(Loop{{time.var, start, min(start + steps, end)}, body});
  });
  writer.remarks.done(loop.stmt.where(),
                      fmt::format("exchanges deep halos, once in {} steps", steps));
}

}  // namespace treadle::mesh
