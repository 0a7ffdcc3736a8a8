#include "passes/loops/sink_loops.h"

#include <algorithm>
#include <optional>

#include "analysis/dependences.h"
#include "analysis/sizes.h"
#include "ir/visit.h"
#include "passes/arrays/contract_buffers.h"
#include "passes/common.h"
#include "passes/loops/fuse_maps.h"
#include "passes/loops/order_axes.h"
#include "passes/loops/parallelize.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// If parallel work remains in each line, fewer lines than this are not worth parting.
constexpr double fewest_lines = 128;

/// Rewrites a loop's body as the work of one iteration of `line`.
class Line {
 public:
  /// `depth` is the line's place among the axes of a Map, where several have its extent.
  Line(const Stmt& loop, const Axis& line, size_t depth)
      : loop_(loop), line_(line), depth_(depth) {}

  /// Arrays with a part for each line, which must be declared ahead of them all.
  Stmts arrays;
  bool possible = true;

  Stmt of(const Stmt& stmt) {
    if (const auto* map = stmt.as<Map>()) return without_axis(*map, stmt.where());
    if (const auto* array = stmt.as<Allocate>();
        array != nullptr && array->storage != Storage::Register) {
      for_each_expr(stmt, [&](const Expr& expr) { possible &= is_invariant(expr, loop_); });
      // The loop may never have come here.
      Allocate early = *array;
      for (Expr& extent : early.layout.shape) extent = max(extent, 0);
      arrays.emplace_back(early, stmt.where());
      return {};
    }
    // Each line repeats these, so they must be cheap, and do nothing that is missed without lines.
    possible &= stmt.is<Seq>() || stmt.is<If>() || stmt.is<Let>() || stmt.is<Allocate>() ||
                (stmt.is<Loop>() && contains<Map>(stmt)) || stores_inner_cell(stmt);
    if (!possible) return stmt;
    return map_children(stmt, [&](const Stmt& child) { return of(child); });
  }

 private:
  bool stores_inner_cell(const Stmt& stmt) const {
    const auto* store = stmt.as<Store>();
    return store != nullptr && store->indices.empty() &&
           !free_symbols(loop_).buffers.contains(store->buffer);
  }

  Stmt without_axis(Map map, const SourceLocation& where) {
    const auto fits = [&](const Axis& each) {
      return each.extent() == line_.extent() && !each.begin.reads_memory();
    };
    const auto axis = depth_ < map.axes.size() && fits(map.axes[depth_])
                          ? map.axes.begin() + static_cast<ptrdiff_t>(depth_)
                          : std::ranges::find_if(map.axes, fits);
    // The cells of this loop would no longer be shared by the lines.
    possible &= axis != map.axes.end() &&
                std::ranges::none_of(analysis::effects_of(map).writes,
                                     [](const Buffer& buffer) { return buffer.rank() == 0; });
    if (!possible) return {};
    const Substitution counter{{axis->var, line_.var - line_.begin + axis->begin}};
    map.axes.erase(axis);
    return map_over(map.axes, substitute(map.body, counter), where);
  }

  const Stmt& loop_;
  const Axis& line_;
  size_t depth_;
};

Axes axes_of_first_map(const Stmt& body) {
  Axes axes;
  contains(body, [&](const Stmt& stmt) {
    if (stmt.is<Map>()) axes = stmt.as<Map>()->axes;
    return is_parallel(stmt);
  });
  return axes;
}

/// `stmt` with stores to the elements that its Maps of checks test, so that whatever relies on such
/// a check depends on it. Nothing if a check cannot be put that way.
std::optional<Stmt> with_checks_as_stores(const Stmt& stmt) {
  bool possible = true;
  const auto change = [&](const auto& self, const Stmt& each) -> Stmt {
    if (!each.is<Map>()) return map_children(each, [&](const Stmt& s) { return self(self, s); });
    // The checks of a Map that writes are for its own iterations.
    if (!contains<Check>(each) || !analysis::effects_of(each).writes.empty()) return each;
    Stmts stores;
    for (const Stmt& inner : statements(each.as<Map>()->body)) {
      const auto* check = inner.as<Check>();
      possible &= check != nullptr && check->condition.reads_memory();
      for (const Expr& element : possible ? loads_in(check->condition) : Exprs())
        stores.emplace_back(Store{*element.loaded(), element.operands(), element});
    }
    return Map{axes_of(each), seq(stores)};
  };
  const Stmt changed = change(change, stmt);
  return possible ? std::optional(changed) : std::nullopt;
}

class Sinker {
 public:
  Sinker(const Function& function, Remarks& remarks)
      : memory_(function), sizes_(function), dependences_(memory_), remarks_(remarks) {}

  Stmt sink(const Stmt& stmt) {
    if (!stmt.is<Loop>() || !raises_one_type(stmt)) return stmt;
    Axes lines;
    Stmts arrays;
    Stmt loop = stmt;
    while (take_line(loop, lines, arrays)) {
    }
    if (lines.empty() || (contains<Map>(loop) && sizes_.planned_points(lines) < fewest_lines))
      return stmt;
    remarks_.done(stmt.where(), "runs by itself for each line of its arrays, side by side");
    Remarks unheard;
    const auto reduction = as_parallel(loop, memory_, dependences_, unheard);
    if (std::holds_alternative<Stmt>(reduction)) loop = std::get<Stmt>(reduction);
    // The bounds of one line may depend on another's counter.
    for (size_t k = lines.size(); k-- > 0;)
      loop = seq({arrays[k], Stmt(Map{{lines[k]}, loop}, stmt.where())});
    return loop;
  }

 private:
  bool take_line(Stmt& loop, Axes& lines, Stmts& arrays) const {
    const Axis steps = loop.as<Loop>()->axis;
    if (steps.begin.reads_memory() || steps.end.reads_memory()) return false;
    const auto checked = with_checks_as_stores(loop.as<Loop>()->body);
    if (!checked) return false;
    const Axes axes = axes_of_first_map(loop);
    for (size_t depth = 0; depth < axes.size(); ++depth) {
      const Axis& axis = axes[depth];
      if (!is_invariant(axis.begin, loop) || !is_invariant(axis.end, loop)) continue;
      if (!is_invariant(axis.begin, Map{lines, {}}) || !is_invariant(axis.end, Map{lines, {}}))
        continue;
      const Axis line{Var(axis.var.name()), axis.begin, axis.end};
      Line writer(loop, line, depth);
      const Stmt sunk(Loop{steps, writer.of(loop.as<Loop>()->body)}, loop.where());
      if (!writer.possible || dependences_.carried({line}, sunk)) continue;
      // No line waits for another's checks, so it may rely only on its own.
      if (contains<Check>(loop) &&
          dependences_.carried({line}, Loop{steps, Line(loop, line, depth).of(*checked)}))
        continue;
      lines.push_back(line);
      arrays.push_back(seq(writer.arrays));
      loop = sunk;
      return true;
    }
    return false;
  }

  analysis::Memory memory_;
  analysis::Sizes sizes_;
  analysis::Dependences dependences_;
  Remarks& remarks_;
};

}  // namespace

Function sink_loops(const Function& function, Remarks& remarks) {
  Sinker sinker(function, remarks);
  const Stmt body = rewrite(function.body, [&](const Stmt& stmt) { return sinker.sink(stmt); });
  if (body.same_as(function.body)) return function;
  // The new Maps may have neighbours over the same lines, and arrays that only they use.
  const Function ordered = order_axes(function.with_body(body), remarks);
  return contract_buffers(fuse_maps(ordered, remarks), remarks);
}

}  // namespace treadle::passes
