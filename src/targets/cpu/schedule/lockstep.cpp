#include "targets/cpu/schedule/lockstep.h"

#include <algorithm>
#include <ranges>

#include "analysis/cost.h"
#include "ir/builder.h"
#include "passes/common.h"
#include "passes/reductions/totals.h"
#include "targets/cpu/schedule/lanes.h"
#include "targets/cpu/schedule/pack.h"
#include "targets/cpu/schedule/straight.h"

namespace treadle::cpu {
namespace {

using namespace ir;

/// A wide strip takes so many steps of a light loop at once, and so loads and stores less often.
constexpr int64_t jammed_steps = 4;
constexpr double most_jammed_operations = 16;

/// Passes each statement that suits lockstep through `change`, the inner ones first.
Stmt change_shared(const Stmt& stmt, const Lanes& lanes, FunctionRef<Stmt(const Stmt&)> change) {
  if (!stmt.is<Seq>() && !lanes.suits_lockstep(stmt)) return stmt;
  return change(
      map_children(stmt, [&](const Stmt& child) { return change_shared(child, lanes, change); }));
}

Stmt jammed(const Stmt& stmt, const analysis::Sizes& sizes) {
  const auto* loop = stmt.as<Loop>();
  if (loop == nullptr || !is_straight(loop->body) ||
      sizes.planned_count(loop->axis.extent()) < 2 * jammed_steps ||
      analysis::estimate(loop->body, sizes).serial_operations > most_jammed_operations) {
    return stmt;
  }
  const Axis& axis = loop->axis;
  Builder builder(stmt.where());
  const Expr groups = builder.let("groups", floor_div(max(axis.extent(), 0), jammed_steps));
  builder.loop("group", 0, groups, [&](const Expr& group) {
    for (int64_t step = 0; step < jammed_steps; ++step) {
      const Expr counter = axis.begin + group * jammed_steps + step;
      builder.add(substitute(duplicate(loop->body), {{axis.var, counter}}));
    }
  });
  builder.add(Loop{{axis.var, axis.begin + groups * jammed_steps, axis.end}, loop->body});
  return builder.finish();
}

/// Moves the lanes inward. Until the end, every Map over them has the strip's own counter.
class Weaver {
 public:
  Weaver(const Strip& strip, const Lanes& lanes) : strip_(strip), lanes_(lanes) {}

  Stmt weave(const Stmt& body) {
    Stmts pieces;
    Stmts open;  // For the next Map over the lanes.
    const auto close = [&] {
      if (open.empty()) return;
      pieces.emplace_back(Map{{{strip_.counter, 0, strip_.count}}, seq(open)}, open[0].where());
      open.clear();
    };
    for (const Stmt& stmt : statements(body)) {
      if (lanes_.suits_lockstep(stmt)) {
        close();
        pieces.push_back(map_children(stmt, [&](const Stmt& child) {
          return stmt.is<Block>() ? until_all_end(child) : weave(child);
        }));
      } else if ((stmt.is<Let>() || stmt.is<Check>()) && !lanes_.varies(stmt)) {
        if (contains<Check>(seq(open))) close();
        pieces.push_back(stmt);
      } else {
        open.push_back(stmt);
      }
    }
    close();
    Stmt rest;
    for (const Stmt& piece : pieces | std::views::reverse)
      rest = is_over_lanes(piece) ? ahead_of(piece, rest) : seq({piece, rest});
    return rest;
  }

  Stmt finish(const Stmt& woven) const {
    const Stmt loads_widened = rewrite_exprs(woven, [&](const Expr& expr) {
      const auto wide = expr.loaded() != nullptr ? wide_.find(*expr.loaded()) : wide_.end();
      return wide == wide_.end() ? expr : load(wide->second, in_lane(expr.operands()));
    });
    return rewrite(loads_widened, [&](const Stmt& stmt) {
      if (const auto* store = stmt.as<Store>(); store != nullptr && wide_.contains(store->buffer)) {
        return Stmt(Store{wide_.at(store->buffer), in_lane(store->indices), store->value},
                    stmt.where());
      }
      if (!is_over_lanes(stmt)) return stmt;
      const Var lane("lane");
      const Stmt body = substitute(body_of(stmt), {{strip_.counter, strip_.first + lane}});
      const Axis lanes{lane, 0, strip_.count};
      return stmt.is<Map>() ? Stmt(Map{{lanes}, body}, stmt.where())
                            : Stmt(Loop{lanes, body}, stmt.where());
    });
  }

 private:
  Stmt until_all_end(const Stmt& masked_loop) {
    return map_children(masked_loop, [&](const Stmt& body) {
      const Stmts stmts = statements(body);
      const If& exit = *stmts.back().as<If>();
      Builder builder(masked_loop.where());
      builder.add(weave(seq({stmts.begin(), stmts.end() - 1})));
      const Buffer running = builder.cell("running", 0);
      const Expr runs = cast(Type::Int64, negation(exit.condition));
      const Stmt count(Store{running, {}, apply(Op::Or, {load(running), runs})},
                       builder.location());
      builder.add(Loop{{strip_.counter, 0, strip_.count}, count});
      builder.when(eq(load(running), 0), [&] { builder.add(exit.then); });
      return builder.finish();
    });
  }

  bool is_over_lanes(const Stmt& stmt) const {
    const Axes axes = axes_of(stmt);
    return !axes.empty() && axes[0].var == strip_.counter;
  }

  Exprs in_lane(Exprs indices) const {
    indices.push_back(strip_.counter - strip_.first);
    return indices;
  }

  /// A Map over the lanes, and then `rest`, which uses what its body declares.
  Stmt ahead_of(const Stmt& piece, const Stmt& rest) {
    const FreeSymbols needed = free_symbols(rest);
    Builder builder(piece.where());
    const auto widened = [&](const std::string& name, Type type, Exprs shape) {
      const Storage storage = shape.empty() ? Storage::Register : Storage::Host;
      shape.emplace_back(strip_.capacity);
      return builder.allocate(name, type, shape, storage);
    };
    Stmts body;
    Substitution saved;
    for (const Stmt& stmt : statements(piece.as<Map>()->body)) {
      if (const auto* own = stmt.as<Allocate>();
          own != nullptr && needed.buffers.contains(own->buffer)) {
        wide_[own->buffer] = widened(own->buffer.name(), own->buffer.type(), own->layout.shape);
        continue;
      }
      body.push_back(stmt);
      for_each_declared_var(stmt, [&](const Var& var) {
        if (!needed.vars.contains(var)) return;
        const Buffer kept = widened(var.name(), var.type(), {});
        body.emplace_back(Store{kept, in_lane({}), var}, stmt.where());
        saved[var] = load(kept, in_lane({}));
      });
    }
    if (!body.empty()) builder.add(Map{piece.as<Map>()->axes, seq(body)});
    builder.add(saved.empty() ? rest : substitute(rest, saved));
    return builder.finish();
  }

  const Strip& strip_;
  const Lanes& lanes_;
  std::unordered_map<Buffer, Buffer> wide_;
};

}  // namespace

bool can_widen(const Map& map) {
  return !contains(map.body, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) return store->atomic.has_value();
    if (const auto* inner = stmt.as<Map>()) return inner->axes[0].schedule == Schedule::Simd;
    if (const auto* array = stmt.as<Allocate>()) {
      return !std::ranges::all_of(array->layout.shape, [&](const Expr& extent) {
        return passes::is_invariant(extent, map);
      });
    }
    return stmt.is<Alias>() || stmt.is<Slot>() || stmt.is<Bind>() || stmt.is<Free>() ||
           stmt.is<Library>() || stmt.is<Transfer>();
  });
}

Stmt in_lockstep(const Masked& masked, const Strip& strip, analysis::Sizes& sizes,
                 const analysis::Memory& memory) {
  const auto lanes_of = [&](const Stmt& stmt) {
    sizes.learn(stmt);
    return Lanes(strip.counter, {stmt, masked.loops}, sizes, memory);
  };
  // A Reduce over several axes becomes a loop an axis at a time.
  Stmt loops = masked.body;
  for (Stmt before; !loops.same_as(before);) {
    before = loops;
    loops = change_shared(loops, lanes_of(loops), [](const Stmt& stmt) {
      return is_parallel(stmt) ? passes::in_order(stmt) : stmt;
    });
  }
  if (strip.is_wide) {
    loops = change_shared(loops, lanes_of(loops),
                          [&](const Stmt& stmt) { return jammed(stmt, sizes); });
  } else {
    loops = with_rows_packed(loops, lanes_of(loops));
  }
  const Lanes lanes = lanes_of(loops);
  Weaver weaver(strip, lanes);
  return duplicate(weaver.finish(weaver.weave(loops)));
}

}  // namespace treadle::cpu
