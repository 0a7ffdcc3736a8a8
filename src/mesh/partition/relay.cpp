#include "mesh/partition/relay.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ir/visit.h"
#include "passes/common.h"

namespace treadle::mesh {
namespace {

using namespace ir;

/// Enough to fill a CPU's vectors. More would leave the later ranks waiting longer for their start.
constexpr double most_sweeps_unasked = 16;
constexpr double fewest_sweeps_unasked = 4;

analysis::Buffers written_by(const Split& split) {
  analysis::Buffers written;
  for (const Route& route : split.routes) {
    if (route.writes) written.insert(route.buffer);
  }
  return written;
}

/// How many rows each sweep must stay behind the one before.
int64_t slope_of(const Split& split) {
  const analysis::Buffers written = written_by(split);
  Depth reach;
  for (const Route& route : split.routes) {
    if (written.contains(route.buffer)) reach.widen(route.reach[0]);
  }
  return std::max(reach.below, reach.above);
}

/// For each rank, the `length` rows of an array from `from` after the start of its block.
Spread rows_from(const Writer& writer, const Buffer& buffer, int64_t from, int64_t length,
                 const Expr& only = {}) {
  const Distribution& array = writer.setting.arrays[buffer];
  Spread spread = array.owned(writer.position);
  Span& span = spread[array.cuts[0].dimension];
  span.start = span.start + from;
  span.length = length;
  if (only) span.first = span.last = only;
  return spread;
}

/// Gives the rank at `coordinate` the rows before its block. Only it and the one before take part.
void hand_on(Writer& writer, const std::map<Buffer, Halo>& written, const Expr& coordinate) {
  std::vector<Writer::Pending> pending;
  for (const auto& [buffer, halo] : written) {
    const int64_t below = halo.depths[0].below;
    if (below == 0) continue;
    pending.push_back(writer.start(writer.block_of(buffer),
                                   {rows_from(writer, buffer, -below, below, coordinate),
                                    writer.setting.arrays[buffer].owned(writer.position)}));
  }
  writer.finish(pending);
}

/// Gives each rank its last `lent` rows, which the next has finished, and its halo after them.
void hand_back(Writer& writer, const std::map<Buffer, Halo>& written, int64_t lent) {
  std::vector<Writer::Pending> pending;
  for (const auto& [buffer, halo] : written) {
    const int64_t block = writer.setting.arrays[buffer].cuts[0].block;
    const int64_t length = lent + halo.depths[0].above;
    if (length == 0) continue;
    pending.push_back(
        writer.start(writer.block_of(buffer), {rows_from(writer, buffer, block - lent, length),
                                               rows_from(writer, buffer, -lent, length)}));
  }
  writer.finish(pending);
}

}  // namespace

std::map<Buffer, Halo> Relay::room() const {
  const int64_t lent = (sweeps - 1) * slope_of(split);
  std::map<Buffer, Halo> all;
  for (const Route& route : split.routes) {
    const auto [below, above] = route.reach[0];
    all[route.buffer].widen({{{lent + below, above}}, {false}});
  }
  return all;
}

// A rank waits for the next one's turn before it starts another of its own.
double Relay::cost(double work, double count, const Setting& setting) const {
  const double ranks = setting.grid.count(split.tile[0].direction);
  const double turns = std::max(std::ceil(count / static_cast<double>(sweeps)), 1.0);
  double sent = 0;
  for (const auto& [buffer, halo] : room()) {
    const Distribution& array = setting.arrays[buffer];
    sent += setting.sizes.count(product(array.whole().shape)) /
            array.shape[array.cuts[0].dimension] *
            static_cast<double>(halo.depths[0].below + halo.depths[0].above);
  }
  const double one_turn = work / (turns * ranks) + setting.latency + Setting::sending * sent;
  return (2 * (turns - 1) + ranks) * one_turn;
}

void Relay::write(Writer& writer, const Axis* time) const {
  Builder& builder = writer.builder;
  const Share& share = split.tile[0];
  const int64_t slope = slope_of(split);
  const int64_t lent = (sweeps - 1) * slope;
  std::map<Buffer, Halo> first = room();
  std::map<Buffer, Halo> written;
  for (const Buffer& buffer : written_by(split)) {
    written[buffer] = first.at(buffer);
    first.at(buffer).depths[0].below = 0;
  }
  writer.finish(writer.refresh(first));

  NestWriter local(writer, rows, split, {{share.direction, {lent, 0}}});
  local.fetch();
  const Map own = *local.localised(rows.stmt).as<Map>();
  const Expr coordinate = writer.position.along(share.direction);
  const auto take_turn = [&](const Loop& loop) {
    hand_on(writer, written, coordinate);
    builder.add(loop);
    hand_on(writer, written, coordinate + 1);
  };
  if (time == nullptr) return take_turn({own.axes[0], own.body});

  const Expr begin = builder.let("begin", time->begin);
  const Expr end = builder.let("end", time->end);
  const Expr is_last = eq(coordinate, writer.setting.grid.count(share.direction) - 1);
  const Expr limit = builder.let("limit", share.block + select(is_last, lent, 0));
  builder.loop("turn", 0, ceil_div(end - begin, sweeps), [&](const Expr& turn) {
    const Expr start = begin + turn * sweeps;
    const Expr behind = (time->var - start) * slope;
    const Axis slanted{own.axes[0].var, max(own.axes[0].begin, -behind),
                       min(own.axes[0].end, limit - behind)};
    take_turn({{time->var, start, min(start + sweeps, end)},
               Stmt(Loop{slanted, own.body}, rows.stmt.where())});
    hand_back(writer, written, lent);
  });
  writer.remarks.done(builder.location(),
                      fmt::format("is a pipeline: each rank takes {} sweep{} in a turn", sweeps,
                                  sweeps == 1 ? "" : "s"));
}

std::optional<Nest> relay_nest(const Stmt& stmt, const analysis::Memory& memory) {
  const auto* loop = stmt.as<Loop>();
  if (loop == nullptr || may_jump_out(loop->body) || contains<Bind, Alias, Library>(stmt)) {
    return std::nullopt;
  }
  Nest nest = nest_of({Map{{loop->axis}, loop->body}, stmt.where()}, memory);
  nest.summed.clear();
  const auto follows_rows = [&](const Reference& reference) {
    return !reference.writes || std::ranges::any_of(reference.indices, [&](const Index& index) {
      return index.known && uses(index.sum(), loop->axis.var);
    });
  };
  if (nest.own.empty() || !std::ranges::all_of(nest.references, follows_rows)) return std::nullopt;
  return nest;
}

std::optional<Split> relay_split(const Nest& rows, double work, const Setting& setting) {
  std::optional<Split> split = best_split(rows, work, setting);
  if (!split || split->tile.size() != 1 || split->tile[0].is_edge() || written_by(*split).empty() ||
      !split->stays_in_place(setting)) {
    return std::nullopt;
  }
  const int64_t block = split->tile[0].block;
  for (const Route& route : split->routes) {
    if (route.halo.wraps[0] || !Depth{block, block}.covers(route.reach[0])) return std::nullopt;
  }
  split->cost = Relay{rows, *split}.cost(work, 1, setting);
  return split;
}

std::optional<Relay> repeated_relay(const Outline& loop, int sweeps, const Setting& setting) {
  if (!loop.stmt.is<Loop>() || loop.scopes[0].size() != 1) return std::nullopt;
  const Outline& sweep = loop.scopes[0][0];
  const Decision& decision = sweep.decision(setting);
  if (decision.way != Decision::Way::Relay) return std::nullopt;
  const Axis& rows = sweep.rows->own[0];
  if (!passes::is_invariant(rows.begin, loop.stmt) || !passes::is_invariant(rows.end, loop.stmt)) {
    return std::nullopt;
  }
  // All that a rank borrows must come from the one before it.
  const int64_t most =
      decision.split.tile[0].block / std::max<int64_t>(slope_of(decision.split), 1);
  // With a single turn, no two ranks would work at once.
  const double fitting =
      std::clamp(std::ceil(loop.trips / 2), fewest_sweeps_unasked, most_sweeps_unasked);
  return Relay{*sweep.rows, decision.split,
               std::min(sweeps > 0 ? sweeps : static_cast<int64_t>(fitting), most)};
}

}  // namespace treadle::mesh
