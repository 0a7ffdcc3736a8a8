#include "passes/loops/block_triangles.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/collision.h"
#include "analysis/dependences.h"
#include "analysis/facts.h"
#include "analysis/intervals.h"
#include "analysis/sizes.h"
#include "ir/builder.h"
#include "passes/cleanup/simplify.h"
#include "passes/common.h"
#include "passes/loops/in_elements.h"

namespace treadle::passes {
namespace {

using namespace ir;

constexpr size_t deepest_triangle = 3;
constexpr size_t most_triangle_stores = 12;

/// A nest of Loops and Stores.
class Triangle {
 public:
  Triangle(Stmt nest, const analysis::Memory& memory) : nest_(std::move(nest)), memory_(memory) {
    plain_ = collect(nest_, {});
    for (const Leaf& leaf : leaves_) depth_ = std::max(depth_, leaf.axes.size());
  }

  size_t depth() const { return depth_; }

  /// Whether an innermost loop sums up to an outer counter, and no counter is below an innermost.
  bool has_form(const analysis::Facts& facts) const {
    const Axis& outer = nest_.as<Loop>()->axis;
    const auto sums_up_to_counter = [&](const Leaf& leaf) {
      const Axis& inner = leaf.axes.back();
      const auto moves = [&](const Expr& index) { return uses(index, inner.var); };
      return leaf.axes.size() == depth_ && !is_invariant(inner.end, nest_) &&
             std::ranges::none_of(leaf.store.as<Store>()->indices, moves);
    };
    const auto lies_beyond_its_step = [&](const Leaf& leaf) {
      const Var& step = leaf.axes.back().var;
      return leaf.starts || (facts.proves(le(outer.begin, step)) &&
                             std::ranges::all_of(leaf.axes, [&](const Axis& axis) {
                               return facts.proves(le(step, axis.var));
                             }));
    };
    return plain_ && depth_ > 1 && depth_ <= deepest_triangle &&
           leaves_.size() <= most_triangle_stores &&
           std::ranges::any_of(leaves_, sums_up_to_counter) &&
           std::ranges::all_of(leaves_, lies_beyond_its_step);
  }

  bool is_legal() const {
    analysis::Solver solver;
    for (const Leaf& a : leaves_) {
      for (const Leaf& b : leaves_) {
        if (!a.starts && goes_back(a, b, solver)) return false;
      }
    }
    return true;
  }

  Stmt blocked(int64_t width) const {
    analysis::Facts facts;
    const Axis& outer = nest_.as<Loop>()->axis;
    Builder builder(nest_.where());
    builder.add(duplicate(rewrite(nest_, [&](const Stmt& stmt) {
      return stmt.is<Store>() && !leaf_of(stmt).starts ? Stmt() : stmt;
    })));
    builder.loop("block", 0, ceil_div(outer.extent(), width), [&](const Expr& block) {
      facts.assume(le(0, block));
      const Expr first = outer.begin + block * width;
      // Bit d says that the counter at depth d lies beyond the block.
      for (unsigned beyond = 0; beyond < 1U << (depth_ - 1); ++beyond) {
        builder.add(duplicate(part(nest_, 0, beyond, first, first + width, facts)));
      }
    });
    return builder.finish();
  }

 private:
  struct Leaf {
    Stmt store;
    Axes axes;
    bool starts;  ///< Whether it sets what the next loop adds to. All such go ahead of the blocks.
    analysis::Accesses accesses;

    /// Where it stands at depth d: without a loop there, where its innermost counter does.
    Expr position(size_t d) const { return axes[std::min(d, axes.size() - 1)].var; }
  };

  bool collect(const Stmt& loop, Axes axes) {
    const auto& [axis, body] = *loop.as<Loop>();
    if (axis.begin.reads_memory() || axis.end.reads_memory()) return false;
    axes.push_back(axis);
    const Stmts all = statements(body);
    for (auto at = all.begin(); at != all.end(); ++at) {
      if (at->is<Loop>() && collect(*at, axes)) continue;
      const auto* store = at->as<Store>();
      if (store == nullptr || store->atomic) return false;
      const bool starts = at + 1 != all.end() &&
                          contains(at[1],
                                   [&](const Stmt& later) {
                                     const auto* other = later.as<Store>();
                                     return other != nullptr && other->buffer == store->buffer &&
                                            other->indices == store->indices;
                                   }) &&
                          at[1].is<Loop>();
      leaves_.push_back({*at, axes, starts, analysis::Accesses(memory_, axes, *at)});
    }
    return true;
  }

  const Leaf& leaf_of(const Stmt& store) const {
    return *std::ranges::find_if(leaves_,
                                 [&](const Leaf& leaf) { return leaf.store.same_as(store); });
  }

  /// Whether `b` may depend on an earlier `a` that the blocks would put after it.
  bool goes_back(const Leaf& a, const Leaf& b, analysis::Solver& solver) const {
    for (const auto& [buffer_a, uses_a] : a.accesses.by_buffer()) {
      for (const auto& [buffer_b, uses_b] : b.accesses.by_buffer()) {
        if ((!uses_a.writes && !uses_b.writes) || !memory_.may_overlap(buffer_a, buffer_b))
          continue;
        if (buffer_a != buffer_b) return true;
        for (const analysis::Access& x : uses_a.all) {
          for (const analysis::Access& y : uses_b.all) {
            if ((x.writes || y.writes) && goes_back(a, x, b, y, solver)) return true;
          }
        }
      }
    }
    return false;
  }

  bool goes_back(const Leaf& a, const analysis::Access& x, const Leaf& b, const analysis::Access& y,
                 analysis::Solver& solver) const {
    using analysis::Constraints;
    analysis::Collision collision({a.accesses, x}, {b.accesses, y});
    std::vector<Constraints> earlier;
    Constraints same;
    for (size_t d = 0; d < std::min(a.axes.size(), b.axes.size()); ++d) {
      if (a.axes[d].var != b.axes[d].var) break;
      const auto first = collision.value(0, a.axes[d].var);
      const auto second = collision.value(1, b.axes[d].var);
      earlier.push_back(same & Constraints::less(first, second));
      same &= Constraints::equal(first, second);
    }
    if (&a < &b) earlier.push_back(same);
    std::vector<Constraints> further(b.starts ? 1 : 0);
    for (size_t d = 0; d < depth_ && !b.starts; ++d) {
      const auto second = collision.value(1, b.position(d));
      further.push_back(Constraints::less(second, collision.value(0, a.position(d))));
    }
    return solver.may_hold(collision.constraints({{}, {}, {earlier, further}}),
                           collision.unknowns());
  }

  /// What `loop`, at `depth`, does for the steps from `first` up to `end`, where just the counters
  /// of `beyond` are past them.
  Stmt part(const Stmt& loop, size_t depth, unsigned beyond, const Expr& first, const Expr& end,
            analysis::Facts& facts) const {
    auto [axis, body] = *loop.as<Loop>();
    const bool is_beyond = (beyond >> depth & 1U) != 0;
    axis.begin = max(axis.begin, is_beyond ? end : first);
    if (!is_beyond) axis.end = min(axis.end, end);
    axis = {axis.var, facts.simplify(axis.begin), facts.simplify(axis.end)};
    if (facts.proves(le(axis.end, axis.begin))) return {};
    const analysis::Facts::Scope scope(facts);
    facts.assume(axis);
    Stmts kept;
    for (const Stmt& stmt : statements(body)) {
      if (stmt.is<Loop>()) {
        kept.push_back(part(stmt, depth + 1, beyond, first, end, facts));
      } else if (beyond >> depth == 0 && !leaf_of(stmt).starts) {
        kept.push_back(stmt);
      }
    }
    body = seq(kept);
    // A counter beyond the block goes outside one within it, where it is seen to be parallel.
    const auto* inner = body.as<Loop>();
    if (inner != nullptr && !is_beyond && (beyond >> (depth + 1) & 1U) != 0 &&
        !uses(inner->axis.begin, axis.var) && !uses(inner->axis.end, axis.var)) {
      return {Loop{inner->axis, Stmt(Loop{axis, inner->body}, loop.where())}, body.where()};
    }
    return body.empty() ? body : Stmt(Loop{axis, body}, loop.where());
  }

  Stmt nest_;
  const analysis::Memory& memory_;
  std::vector<Leaf> leaves_;
  size_t depth_ = 0;
  bool plain_ = false;
};

bool may_reorder_sums(const Stmt& nest) {
  bool found = false;
  walk_exprs(nest, [&](const Expr& expr) { found |= expr.rule() != Rule::Exact; });
  return found;
}

}  // namespace

Function block_triangles(const Function& function, Remarks& remarks) {
  constexpr int64_t width = 64;
  const analysis::Memory memory(function);
  const analysis::Dependences dependences(memory);
  const analysis::Sizes sizes(function);
  const auto facts = analysis::Facts::throughout(function);
  const analysis::Intervals intervals(function.body);
  const auto is_uneven = [&](const Stmt& stmt) {
    return stmt.is<Loop>() && intervals.varies(stmt.as<Loop>()->axis.end);
  };
  const auto visit = [&](const auto& self, const Stmt& stmt) -> Stmt {
    const auto* loop = stmt.as<Loop>();
    if (is_parallel(stmt) || !contains(stmt, is_uneven)) return stmt;
    const auto within = [&] {
      return map_children(stmt, [&](const Stmt& x) { return self(self, x); });
    };
    if (loop == nullptr) return within();
    if (!contains(loop->body, is_uneven)) return stmt;
    if (!dependences.carried({loop->axis}, loop->body)) return stmt;
    if (sizes.planned_count(loop->axis.extent()) < 2 * width) return within();

    const Stmt nest = summing_in_elements(stmt, dependences);
    const Triangle triangle(nest, memory);

    // One sum a step is parallel as it stands, if it may be reordered.
    if (!triangle.has_form(facts) || (triangle.depth() == 2 && may_reorder_sums(nest)) ||
        !triangle.is_legal()) {
      return within();
    }
    remarks.done(stmt.where(), fmt::format("goes by blocks of {} steps", width));
    return triangle.blocked(width);
  };
  const Stmt changed = visit(visit, function.body);
  return changed.same_as(function.body) ? function : simplify(function.with_body(changed), remarks);
}

}  // namespace treadle::passes
