#include "passes/loops/fuse_maps.h"

#include <algorithm>

#include "analysis/dependences.h"
#include "analysis/reduction_shape.h"
#include "ir/visit.h"
#include "passes/common.h"
#include "passes/contractions/tileable.h"
#include "passes/loops/neighbours.h"

namespace treadle::passes {
namespace {

using namespace ir;
using analysis::Effects;

/// More streams than this outrun the prefetchers and the registers.
constexpr size_t most_fused_buffers = 16;
constexpr size_t most_fused_statements = 24;
/// Fewer rows than this cannot keep a machine busy by themselves.
constexpr double fewest_fused_rows = 32;
constexpr double deepest_untiled = 16;
constexpr double widest_untiled = 64;

/// How many of the outer axes have equal extents.
size_t common_depth(const Map& a, const Map& b) {
  size_t depth = 0;
  while (depth < std::min(a.axes.size(), b.axes.size())) {
    const Expr extent = a.axes[depth].extent();
    const bool fixed = !a.axes[depth].begin.reads_memory() && !b.axes[depth].begin.reads_memory();
    if (!fixed || extent.reads_memory() || extent != b.axes[depth].extent()) break;
    ++depth;
  }
  return depth;
}

Stmt inside(const Stmt& stmt, size_t depth) {
  const Map& map = *stmt.as<Map>();
  return map_over({map.axes.begin() + static_cast<ptrdiff_t>(depth), map.axes.end()}, map.body,
                  stmt.where());
}

class Fuser {
 public:
  Fuser(const Function& function, Remarks& remarks)
      : memory_(function),
        facts_(function),
        sizes_(function),
        dependences_(memory_),
        remarks_(remarks) {}

  Stmt fuse_in(const Stmt& stmt) {
    if (!stmt.is<Seq>())
      return map_children(stmt, [&](const Stmt& child) { return fuse_in(child); });
    Stmts done;
    Stmt open;  // The last Map, which what follows may still join or move ahead of.
    for (const Stmt& next : statements(stmt)) {
      const bool goes_ahead = !open.empty() && can_go_ahead(next, open);
      if (const Stmt joint = goes_ahead ? Stmt() : fused(open, next); !joint.empty()) {
        open = joint;
      } else if (goes_ahead || is_small_beside(next, open)) {
        done.push_back(next);
      } else {
        done.push_back(std::exchange(open, {}));
        (next.is<Map>() ? open : done.emplace_back()) = next;
      }
    }
    done.push_back(open);
    for (Stmt& each : done) {
      if (!each.empty()) each = fuse_in(each);
    }
    return seq(done);
  }

 private:
  bool can_go_ahead(const Stmt& next, const Stmt& map) const {
    if (next.is<Check>() && contains<Check>(map)) return false;
    if (next.is<Store>() && memory_.storage(next.as<Store>()->buffer) == Storage::Register)
      return !contains<Check>(map) &&
             !memory_.conflict(analysis::effects_of(next), analysis::effects_of(map));
    if (!next.is<Allocate>() && !next.is<Let>() && !next.is<Check>()) return false;
    // What a check in the Map protects must stay behind it.
    const Effects effects = analysis::effects_of(next);
    if (effects.reads.empty()) return true;
    return !contains<Check>(map) && !memory_.conflict(effects, analysis::effects_of(map));
  }

  /// A short Map, such as clears a histogram, should not part the long ones around it.
  bool is_small_beside(const Stmt& next, const Stmt& map) const {
    return next.is<Map>() && map.is<Map>() && !contains<Check>(next) && !contains<Check>(map) &&
           analysis::effects_of(next).reads.empty() &&
           16 * sizes_.points(axes_of(next)) <= sizes_.points(axes_of(map)) &&
           !memory_.conflict(analysis::effects_of(next), analysis::effects_of(map));
  }

  /// Joining only some axes pays where it keeps a row in cache between a reduction and its users.
  bool suits_rows(const Stmt& first, const Stmt& second, const Axes& shared) const {
    const auto on_columns = [&](const Stmt& map) {
      return reduces_columns(*map.as<Map>(), sizes_, memory_);
    };
    return (contains<Reduce>(first) || contains<Reduce>(second)) && !on_columns(first) &&
           !on_columns(second) && sizes_.planned_points(shared) >= fewest_fused_rows;
  }

  Stmt fused(const Stmt& first, const Stmt& second) {
    const auto* a = first.as<Map>();
    const auto* b = second.as<Map>();
    if (a == nullptr || b == nullptr || contains<Check>(first) || contains<Check>(second))
      return {};
    const size_t depth = common_depth(*a, *b);
    if (depth == 0 ||
        statements(a->body).size() + statements(b->body).size() > most_fused_statements)
      return {};

    const auto touched = [](const Stmt& stmt) {
      Effects effects = analysis::effects_of(stmt);
      effects.reads.merge(effects.writes);
      std::erase_if(effects.reads, [](const Buffer& buffer) { return buffer.rank() == 0; });
      return effects.reads;
    };
    analysis::Buffers all = touched(first);
    analysis::Buffers in_both = touched(second);
    all.merge(in_both);
    if (in_both.empty() || all.size() > most_fused_buffers) return {};

    const Axes shared(a->axes.begin(), a->axes.begin() + static_cast<ptrdiff_t>(depth));
    const bool whole = depth == a->axes.size() && depth == b->axes.size();
    if (!whole && !suits_rows(first, second, shared)) return {};
    const bool nested = contains<Loop, While, Reduce, Map>(b->body);
    if (whole && nested &&
        reduces_columns(*a, sizes_, memory_) != reduces_columns(*b, sizes_, memory_))
      return {};

    Substitution counters;
    for (size_t d = 0; d < depth; ++d)
      counters[b->axes[d].var] = shared[d].var - shared[d].begin + b->axes[d].begin;
    const Stmt body = seq({inside(first, depth), substitute(inside(second, depth), counters)});
    if (dependences_.carried(shared, body, written_by_one(first, second, memory_))) return {};
    Stmt joint(Map{shared, body}, first.where());
    if ((can_tile(first) || can_tile(second)) && !can_tile(joint)) return {};
    report_joined(first, second, remarks_);
    return joint;
  }

  /// Short rows of short sums gain more from staying in registers than from tiles.
  bool can_tile(const Stmt& map) const {
    const auto tileable = as_tileable(map, facts_, sizes_, memory_);
    return tileable && (sizes_.planned_points(tileable->contraction.summed) > deepest_untiled ||
                        sizes_.planned_count(axes_of(map).back().extent()) > widest_untiled);
  }

  analysis::Memory memory_;
  analysis::Facts facts_;
  analysis::Sizes sizes_;
  analysis::Dependences dependences_;
  Remarks& remarks_;
};

}  // namespace

Function fuse_maps(const Function& function, Remarks& remarks) {
  return function.with_body(Fuser(function, remarks).fuse_in(function.body));
}

}  // namespace treadle::passes
