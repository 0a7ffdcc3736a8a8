#include "mesh/partition/explain.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/visit.h"
#include "passes/common.h"

namespace treadle::mesh {
namespace {

using namespace ir;

std::string why_replicated(const Outline& outline, const Setting& setting) {
  const Stmt& stmt = outline.stmt;
  if (const auto* call = stmt.as<Library>(); call != nullptr && !outline.nest) {
    return "the routine " + call->name + " is not split";
  }
  if (stmt.is<Scan>()) return "each element of a running total needs the one before";
  if (stmt.is<Loop>() || stmt.is<While>()) {
    return "its iterations run in order, and each does too little between messages";
  }
  for (const Buffer& buffer : outline.effects.writes) {
    const Array& array = setting.arrays.all()[setting.arrays.index_of(buffer)];
    if (array.obstacle.empty()) continue;
    return fmt::format("{} is replicated, since {}", passes::describe(buffer), array.obstacle);
  }
  return "sending what it needs and makes would cost more than splitting saves";
}

std::string traffic_of(const Route& route) {
  const std::string name = passes::describe(route.buffer);
  switch (route.kind) {
    case Route::Kind::InPlace:
      if (route.halo.empty()) return "";
      return fmt::format("reads a {}halo of {}{}",
                         std::ranges::count(route.halo.wraps, true) != 0 ? "periodic " : "", name,
                         route.halo.corners ? ", with corners" : "");
    case Route::Kind::Window:
      return route.writes ? fmt::format("sends what it writes of {} to its owners", name)
                          : fmt::format("fetches what it reads of {} from its owners", name);
    case Route::Kind::Table: return fmt::format("gathers the elements that it picks of {}", name);
    case Route::Kind::Shared: return fmt::format("gives every rank what it writes of {}", name);
    case Route::Kind::Private: return fmt::format("combines the ranks' updates of {}", name);
  }
  return "";
}

}  // namespace

void remark_on(const Outline& outline, const Setting& setting, passes::Remarks& remarks) {
  const Decision& decision = outline.decision(setting);
  const Stmt& stmt = outline.stmt;
  const Tile& tile = decision.split.tile;
  if (!tile.empty()) {
    Direction along = Direction::None;
    for (const Share& share : tile) along = share.is_edge() ? along : along | share.direction;
    remarks.done(stmt.where(),
                 along == Direction::None
                     ? "runs on the ranks that own what it writes"
                     : fmt::format("is split among {} ranks", setting.grid.count(along)));
    if (decision.way == Decision::Way::Relay) {
      remarks.done(stmt.where(), "runs on each rank in turn, which hands its last rows on");
    }
    if (stmt.is<Reduce>() || std::ranges::any_of(tile, &Share::summed)) {
      remarks.done(stmt.where(), "combines the ranks' partial results (all-reduce)");
    }
  } else if (decision.way != Decision::Way::Inside && setting.grid.ranks() > 1 &&
             contains<Map, Reduce, Scan, Library, Loop, While>(stmt)) {
    remarks.missed(stmt.where(), "runs whole on every rank: " + why_replicated(outline, setting));
  }
  for (const Route& route : decision.split.routes) {
    if (std::string text = traffic_of(route); !text.empty()) remarks.done(stmt.where(), text);
  }
  if (decision.way != Decision::Way::Whole) return;
  for (const Buffer& buffer : outline.effects.reads) {
    if (!setting.arrays[buffer].is_split()) continue;
    remarks.missed(stmt.where(), "gathers all of " + passes::describe(buffer) + " on every rank");
  }
}

std::string describe_arrays(std::span<const Buffer> buffers, const Arrays& arrays,
                            const Grid& grid) {
  std::vector<std::string> lines;
  for (const Buffer& buffer : buffers) {
    const Array& array = arrays.all()[arrays.index_of(buffer)];
    const Distribution& lies = array.distribution;
    if (buffer.rank() == 0 || buffer.name().empty() || array.obstacle == "it is small") continue;
    std::vector<std::string> cuts;
    for (const Cut& cut : lies.cuts) {
      const int64_t halo = std::max(cut.halo.below, cut.halo.above);
      cuts.push_back(fmt::format("axis {} in {} blocks of {}{}", cut.dimension,
                                 grid.count(cut.direction), cut.block,
                                 halo > 0 ? fmt::format(" with a halo of {}", halo) : ""));
    }
    const std::string reason =
        array.obstacle.empty() ? "splitting it would cost more than it saves" : array.obstacle;
    const std::string line = fmt::format(
        "    {}{}: {}\n", buffer.name(),
        lies.shape.empty() ? "" : fmt::format(" [{}]", fmt::join(lies.shape, ", ")),
        cuts.empty() ? "replicated, since " + reason : fmt::format("{}", fmt::join(cuts, "; ")));
    if (std::ranges::count(lines, line) == 0) lines.push_back(line);
  }
  return fmt::format("{}", fmt::join(lines, ""));
}

}  // namespace treadle::mesh
