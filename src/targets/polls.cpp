#include "targets/polls.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "analysis/cost.h"
#include "analysis/facts.h"
#include "ir/builder.h"
#include "ir/visit.h"
#include "library/hints.h"
#include "support/interruption.h"

namespace treadle::targets {
namespace {

/// The additions that the host makes between two polls.
constexpr int64_t full_fuel = 1 << 20;
/// An iteration of so many additions is light: a test beside it would show in its time.
constexpr double light_work = 1024;

/// Whether some address in `body` keeps moving as `counter` grows.
bool walks_memory(const ir::Var& counter, const ir::Stmt& body) {
  std::unordered_set<ir::Expr> moving{counter};
  const auto moves = [&](const ir::Expr& expr) { return moving.contains(expr); };
  bool walks = false;
  ir::walk(body, [&](const ir::Stmt& stmt) {
    ir::for_each_expr(stmt, [&](const ir::Expr& whole) {
      ir::walk(whole, [&](const ir::Expr& part) {
        if (std::ranges::none_of(part.operands(), moves)) return;
        if (part.loaded() != nullptr) {
          walks = true;
        } else if (part.type() == ir::Type::Int64 && !part.is(ir::Op::Mod) &&
                   !part.is(ir::Op::And)) {
          moving.insert(part);
        }
      });
    });
    if (const auto* let = stmt.as<ir::Let>(); let != nullptr && moves(let->value))
      moving.insert(let->var);
    for (const ir::Axis& axis : ir::axes_of(stmt)) {
      if (moves(axis.begin)) moving.insert(axis.var);
    }
    if (const auto* store = stmt.as<ir::Store>())
      walks |= std::ranges::any_of(store->indices, moves);
    if (const auto* alias = stmt.as<ir::Alias>()) walks |= moves(alias->source.offset);
  });
  return walks;
}

bool passes_over_memory(const ir::Stmt& loop) {
  const ir::Axes axes = ir::axes_of(loop);
  return !axes.empty() && std::ranges::all_of(axes, [&](const ir::Axis& axis) {
    return walks_memory(axis.var, ir::body_of(loop));
  });
}

/// Infinite for a While.
double most_trips(const ir::Stmt& loop, const analysis::Facts& facts) {
  double trips = loop.is<ir::While>() ? HUGE_VAL : 1;
  for (const ir::Axis& axis : ir::axes_of(loop))
    trips *= static_cast<double>(std::max<int64_t>(facts.range(axis.extent()).high, 1));
  return trips;
}

ir::Expr trips_of(const ir::Stmt& loop) {
  ir::Exprs extents;
  for (const ir::Axis& axis : ir::axes_of(loop)) extents.push_back(max(axis.extent(), 0));
  return ir::product(extents);
}

bool repeats(const ir::Stmt& stmt) {
  return stmt.is<ir::Loop>() || stmt.is<ir::While>() || stmt.is<ir::Map>();
}

ir::Schedule schedule_of(const ir::Stmt& stmt) {
  const ir::Axes axes = ir::axes_of(stmt);
  return axes.empty() ? ir::Schedule::Unset : axes[0].schedule;
}

ir::Stmt with_body(const ir::Stmt& loop, const ir::Stmt& body) {
  return ir::map_children(loop, [&](const ir::Stmt& /*old*/) { return body; });
}

/// Runs `if_short` and `loop` as it stands if that has few trips, and otherwise `polled`.
ir::Stmt polled_if_long(const ir::Stmt& loop, int64_t few, const ir::Stmt& polled,
                        const ir::Stmt& if_short = {}) {
  return {ir::If{ir::le(trips_of(loop), few), ir::seq({if_short, loop}), ir::duplicate(polled)},
          loop.where()};
}

/// Whether copies of it cost the compiler little.
bool is_small(const ir::Stmt& body) {
  constexpr int most_parts = 200;
  int parts = 0;
  ir::walk_exprs(body, [&](const ir::Expr& /*part*/) { ++parts; });
  return parts <= most_parts && !ir::contains(body, repeats);
}

Voters voters_in(const ir::Stmt& loop) {
  const auto waits_for = [&](ir::Barrier::Scope scope) {
    return ir::contains(loop, [&](const ir::Stmt& stmt) {
      return stmt.is<ir::Barrier>() && stmt.as<ir::Barrier>()->scope == scope;
    });
  };
  if (waits_for(ir::Barrier::Scope::Grid)) return Voters::Grid;
  if (waits_for(ir::Barrier::Scope::Block)) return Voters::Block;
  return ir::contains<ir::Barrier, ir::Shuffle, ir::Mma>(loop) ? Voters::Warp : Voters::Thread;
}

/// `loop` in stretches of `period` trips, with a poll after each. A test in every trip would cost a
/// GPU's thread as much as a short body does.
ir::Stmt in_stretches(const ir::Stmt& loop, int64_t period, Voters voters) {
  ir::Builder builder(loop.where());
  const ir::Label end("stretches");
  const auto repeat = [&](ir::Builder::Body stretch) {
    builder.add(ir::Block{end, ir::While{builder.nested([&] {
                            stretch();
                            const ir::Buffer stop =
                                builder.allocate("stop", ir::Type::Bool, {}, ir::Storage::Register);
                            const ir::Expr who = static_cast<int>(voters);
                            builder.add(
                                ir::Library{std::string(poll_routine), {{stop, 0, {}}}, {who}});
                            builder.when(load(stop), [&] { builder.add(ir::Leave{end}); });
                          })}});
  };
  if (const auto* endless = loop.as<ir::While>()) {
    const int64_t copies = voters == Voters::Thread && is_small(endless->body) ? 4 : 1;
    repeat([&] {
      builder.loop("trip", 0, period / copies, [&](const ir::Expr& /*trip*/) {
        for (int64_t k = 0; k < copies; ++k)
          builder.add(ir::Block{ir::Label("trip"), ir::duplicate(endless->body)});
      });
    });
    return builder.finish();
  }
  const auto& [axis, body] = *loop.as<ir::Loop>();
  const ir::Expr begin = builder.let("begin", axis.begin);
  const ir::Expr finish = builder.let("end", axis.end);
  const ir::Buffer next = builder.cell("next", begin);
  repeat([&] {
    // The clamps change nothing, but let the counter keep its known range.
    const ir::Expr first =
        builder.let("first", max(min(builder.let("at", load(next)), finish), begin));
    const ir::Expr last = builder.let("last", first + min(finish - first, period));
    builder.add(ir::Loop{{axis.var, first, min(last, finish)}, body});
    builder.when(ir::le(finish, last), [&] { builder.add(ir::Leave{end}); });
    builder.store(next, {}, last);
  });
  return builder.finish();
}

/// All threads that meet in a loop make the same trips, so they also meet in its polls.
ir::Stmt with_kernel_polls(const ir::Stmt& code, const analysis::Facts& facts) {
  return ir::rewrite(code, [&](const ir::Stmt& loop) {
    if (!loop.is<ir::Loop>() && !loop.is<ir::While>()) return loop;
    const Voters voters = voters_in(loop);
    const bool is_slow = voters >= Voters::Block || ir::contains(ir::body_of(loop), repeats);
    const int64_t period = is_slow ? 1024 : 8192;
    if (most_trips(loop, facts) <= static_cast<double>(period) || passes_over_memory(loop))
      return loop;
    const ir::Stmt polled = in_stretches(loop, period, voters);
    const bool is_tight = loop.is<ir::Loop>() && is_small(ir::body_of(loop));
    return is_tight ? polled_if_long(loop, period, polled) : polled;
  });
}

/// Adds the polls to one C function: the main one, or a task.
class HostPolls {
 public:
  static ir::Stmt added_to(const ir::Stmt& body, const analysis::Facts& facts) {
    HostPolls polls(facts);
    ir::Stmt code = polls.visit(body, false).code;
    if (!polls.uses_fuel_) return code;
    return ir::seq({ir::Allocate{polls.fuel_, {}, ir::Storage::Register},
                    ir::Store{polls.fuel_, {}, full_fuel}, code});
  }

 private:
  struct Counted {
    ir::Stmt code;
    double work = 0;     ///< The additions that `code` does not take from the fuel itself.
    bool burns = false;  ///< Whether it takes some.
  };

  explicit HostPolls(const analysis::Facts& facts) : facts_(facts) {}

  Counted visit(const ir::Stmt& stmt, bool in_loop) {
    const ir::Schedule schedule = schedule_of(stmt);
    // The runtime polls in each of its services, and a loop around one is not light.
    constexpr double service = 2 * light_work;
    if (schedule == ir::Schedule::Threads)
      return {with_body(stmt, added_to(ir::body_of(stmt), facts_)), service};
    if (schedule >= ir::Schedule::GridX)
      return {with_body(stmt, with_kernel_polls(ir::body_of(stmt), facts_)), service};
    const auto* call = stmt.as<ir::Library>();
    if (stmt.is<ir::Transfer>() || (call != nullptr && !library::is_hint(*call)))
      return {stmt, service};

    Counted parts;
    parts.code = ir::map_children(stmt, [&](const ir::Stmt& child) {
      const Counted part = visit(child, in_loop || repeats(stmt));
      parts.work += part.work;
      parts.burns |= part.burns;
      return part.code;
    });
    ir::for_each_expr(stmt,
                      [&](const ir::Expr& expr) { parts.work += analysis::operation_count(expr); });
    return repeats(stmt) ? repeated(stmt, parts, in_loop) : parts;
  }

  Counted repeated(const ir::Stmt& loop, const Counted& once, bool in_loop) {
    constexpr double lanes = 8;
    const ir::Schedule schedule = schedule_of(loop);
    const bool is_simd = schedule == ir::Schedule::Simd;
    const double each = std::max(once.work, 1.0) / (is_simd ? lanes : 1);
    const double whole = each * most_trips(loop, facts_);
    if (schedule == ir::Schedule::Unrolled) return {once.code, whole, once.burns};
    if (!once.burns && whole <= full_fuel) return {once.code, whole};

    // `each` is only an upper bound: a sparse row may have any length, and is mostly short.
    const auto cost = static_cast<int64_t>(std::clamp<double>(each, 1, full_fuel >> 6));
    const bool is_light = !once.burns && each <= light_work;
    const ir::Stmt charge = in_loop ? burn(trips_of(loop) * cost) : ir::Stmt();
    // Lanes can call nothing, so what a vector loop holds counts as if it ran once.
    if (is_simd || (is_light && passes_over_memory(loop)))
      return {ir::seq({charge, loop}), 1, true};

    ir::Builder builder(loop.where());
    builder.add(burn(cost));
    builder.when(ir::lt(load(fuel_), 0), [&] {
      builder.add(ir::Library{std::string(poll_routine)});
      builder.store(fuel_, {}, full_fuel);
    });
    builder.add(ir::body_of(once.code));
    const ir::Stmt polled = with_body(loop, builder.finish());
    if (!is_light || loop.is<ir::While>()) return {polled, 1, true};
    return {polled_if_long(loop, 16 * full_fuel / cost, polled, charge), 1, true};
  }

  ir::Stmt burn(const ir::Expr& work) {
    uses_fuel_ = true;
    return ir::Store{fuel_, {}, load(fuel_) - work};
  }

  const analysis::Facts& facts_;
  ir::Buffer fuel_{"fuel", ir::Type::Int64, 0};
  bool uses_fuel_ = false;
};

}  // namespace

ir::Function with_polls(const ir::Function& function) {
  const ir::Stmt body = HostPolls::added_to(function.body, analysis::Facts::throughout(function));
  const bool kernels_poll = ir::contains(body, [](const ir::Stmt& stmt) {
    const auto* map = stmt.as<ir::Map>();
    return map != nullptr && map->is_kernel() && ir::contains<ir::Library>(stmt);
  });
  const ir::Stmt watch(ir::Library{std::string(watch_routine)}, function.where);
  return function.with_body(kernels_poll ? ir::seq({watch, body}) : body);
}

}  // namespace treadle::targets
