#include "mesh/partition/outline.h"

#include <algorithm>
#include <limits>

#include "analysis/cost.h"
#include "ir/visit.h"
#include "mesh/partition/relay.h"
#include "passes/common.h"

namespace treadle::mesh {
namespace {

using namespace ir;

constexpr double impossible = std::numeric_limits<double>::infinity();
constexpr double guessed_rounds = 100;
constexpr int64_t most_peeled = 32;

/// The Map as a Loop over its first axis, if what is then inside may be split.
std::optional<Stmt> peeled(const Map& map, const SourceLocation& where) {
  const Axes inner(map.axes.begin() + 1, map.axes.end());
  const bool is_short = map.axes[0].extent().integer().value_or(most_peeled + 1) <= most_peeled;
  if (inner.empty() ? !contains<Map, Reduce, Library>(map.body) : !is_short) return std::nullopt;
  // What only the first axis decides comes out of the rest, to be the same throughout that.
  Stmts outside;
  Stmts body = statements(map.body);
  const bool runs = passes::point_count(inner).integer().value_or(0) > 0;
  while (runs && !body.empty() && body[0].is<Let>() &&
         std::ranges::none_of(
             inner, [&](const Axis& axis) { return uses(body[0].as<Let>()->value, axis.var); })) {
    outside.push_back(body[0]);
    body.erase(body.begin());
  }
  outside.push_back(passes::map_over(inner, seq(body), where));
  return Stmt(Loop{map.axes[0], seq(outside)}, where);
}

}  // namespace

Outline::Outline(const Stmt& original, const Setting& setting)
    : stmt(original),
      effects(analysis::effects_of(original)),
      rows(relay_nest(original, setting.memory)),
      work(analysis::estimate(original, setting.sizes).work()),
      jumps_out_(may_jump_out(original)) {
  std::optional<Stmt> together;
  if (const auto* map = stmt.as<Map>()) together = peeled(*map, stmt.where());
  if (stmt.is<Library>() || stmt.is<Transfer>()) {
    nest = product_nest(stmt, setting.memory);
  } else if (stmt.is<Seq>() || stmt.is<Loop>() || stmt.is<While>() || stmt.is<If>() ||
             stmt.is<Block>()) {
    together = stmt;
  } else {
    nest = nest_of(stmt, setting.memory);
  }
  if (together) {
    header = nest_of(*together, setting.memory);
    trips = stmt.is<While>() ? guessed_rounds : setting.sizes.points(axes_of(*together));
    trips = std::max(trips, 1.0);
    const auto add_scope = [&](const Stmt& child) {
      scopes.emplace_back();
      for (const Stmt& each : statements(child)) scopes.back().emplace_back(each, setting);
    };
    stmt.is<Seq>() ? add_scope(stmt) : for_each_child(*together, add_scope);
  }

  std::set<size_t> used;
  const auto use = [&](const Buffer& buffer) { used.insert(setting.arrays.index_of(buffer)); };
  std::ranges::for_each(effects.reads, use);
  walk(stmt, [&](const Stmt& inner) {
    for_each_buffer(inner, use);
    if (inner.is<Alias>() || inner.is<Bind>() || inner.is<Return>() || inner.is<Free>() ||
        inner.is<Allocate>()) {
      for_each_buffer(inner, [&](const Buffer& buffer) { rebound_.insert(buffer); });
    }
  });
  arrays_.assign(used.begin(), used.end());
}

double Outline::cost_of_gathering(const Setting& setting) const {
  const auto is_split = [&](const Buffer& buffer) { return setting.arrays[buffer].is_split(); };
  if (std::ranges::any_of(rebound_, is_split)) return impossible;
  analysis::Buffers all = effects.reads;
  all.insert(effects.writes.begin(), effects.writes.end());
  double cost = 0;
  for (const Buffer& buffer : all) {
    if (!is_split(buffer)) continue;
    const double elements = setting.arrays.all()[setting.arrays.index_of(buffer)].elements();
    cost += setting.latency + (Setting::sending + Setting::holding) * elements;
    if (!effects.writes.contains(buffer)) continue;
    const auto overlaps = [&](const Buffer& b) { return setting.memory.may_overlap(buffer, b); };
    if (jumps_out_ || std::ranges::count_if(all, overlaps) > 1) return impossible;
  }
  return cost;
}

const Decision& Outline::decision(const Setting& setting) const {
  std::vector<Cuts> key;
  for (const size_t array : arrays_) {
    key.push_back(setting.arrays.all()[array].distribution.cuts);
    for (Cut& cut : key.back()) cut.halo = {};
  }
  const auto [known, is_new] = decisions_.try_emplace(std::move(key));
  Decision& best = known->second;
  if (!is_new) return best;

  best.cost = work + cost_of_gathering(setting);
  if (const auto split = nest ? best_split(*nest, work, setting) : std::nullopt) {
    if (split->cost <= best.cost) best = {Decision::Way::Nest, *split, split->cost};
  }
  if (const auto split = header ? split_by(*header, {}, 0, setting) : std::nullopt) {
    double saved = 0;
    for (const auto& scope : scopes) {
      for (const Outline& each : scope) saved += each.work - each.decision(setting).cost;
    }
    // A Map that becomes a Loop loses its parallelism, which must gain something.
    const double loss = stmt.is<Map>() ? work / 50 + setting.latency * (1 + trips / 8) : 0;
    double cost = std::max(work - trips * saved, work / setting.grid.ranks()) + loss;
    if (const auto relay = repeated_relay(*this, 0, setting))
      cost = relay->cost(work, trips, setting);
    cost += split->cost;
    if (cost <= best.cost * 1.001) best = {Decision::Way::Inside, *split, cost};
  }
  if (const auto split = rows ? relay_split(*rows, work, setting) : std::nullopt) {
    if (split->cost < best.cost) best = {Decision::Way::Relay, *split, split->cost};
  }
  return best;
}

}  // namespace treadle::mesh
