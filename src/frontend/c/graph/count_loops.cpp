#include "frontend/c/graph/count_loops.h"

#include <algorithm>

#include "analysis/memory.h"
#include "frontend/c/graph/follower.h"
#include "ir/linear.h"
#include "ir/visit.h"

namespace treadle::c {

using namespace ir;

/// What one trip through a While's body shows.
struct Follower::Counting {
  /// A cell that holds `start + step * trip` when a trip starts.
  struct Induction {
    Buffer cell;
    Var probe;  ///< Stands for that value in the exits.
    Expr step;
    Expr start;
  };
  /// An `if (!stays) leave` that stands directly in the body.
  struct Exit {
    size_t position;
    Expr stays;
  };

  std::vector<Induction> inductions;
  std::set<Buffer> unchanged;
  std::vector<Exit> exits;  ///< At last, only those that were counted.
  Expr trips;               ///< Whole ones; none if it is negative.
};

namespace {

const If* as_exit(const Stmt& stmt) {
  const auto* branch = stmt.as<If>();
  return branch != nullptr && branch->then.is<Leave>() && branch->otherwise.empty() ? branch
                                                                                    : nullptr;
}

}  // namespace

Follower::Counting Follower::probe(const Stmts& body, const std::set<Buffer>& written) {
  const Values before = *values_;
  const auto arrivals = arrivals_;
  const bool was_probing = std::exchange(probing_, true);
  Counting counting;
  std::vector<Counting::Induction> candidates;
  scoped([&] {
    for (const Buffer& cell : written) {
      values_->erase(cell);
      if (cell.rank() > 0 || !is_integer(cell.type())) continue;
      const Var probe(cell.name());
      candidates.push_back({cell, probe});
      scope_.insert(probe);
      (*values_)[cell] = integers_.narrow(cell.type(), probe);
    }
    for (size_t k = 0; k < body.size() && values_; ++k) {
      if (const If* exit = as_exit(body[k])) {
        counting.exits.push_back({k, negation(value(exit->condition, boolean(true), true))});
      }
      follow(body[k]);
    }
    for (auto& each : candidates) {
      if (values_ && values_->contains(each.cell)) {
        each.step = integers_.wide(values_->at(each.cell)) - each.probe;
      }
    }
  });
  probing_ = was_probing;
  arrivals_ = arrivals;
  values_ = before;

  for (auto& each : candidates) {
    if (!each.step || !in_scope(each.step)) continue;
    if (each.step == 0) {
      counting.unchanged.insert(each.cell);
      continue;
    }
    // Little can be assumed of data. A counter that starts there is worth the attempt.
    const Expr start = value(load(each.cell));
    const bool wraps = is_unsigned(each.cell.type()) || size_of(each.cell.type()) < 4;
    const bool counts = std::ranges::any_of(
        counting.exits, [&](const auto& exit) { return uses(exit.stays, each.probe); });
    if ((wraps && !counts && integers_.is_data(start)) || integers_.is_data(each.step)) continue;
    each.start = integers_.wide(held(each.cell.name(), start));
    if (each.cell.type() == Type::UInt64) integers_.assume_at_most(0, each.start, boolean(true));
    counting.inductions.push_back(each);
  }
  return counting;
}

void Follower::count_trips(Counting& counting) {
  std::vector<Counting::Exit> counted;
  // `i != n` counts only if it is sure to end the loop, so only if nothing else does.
  for (const bool unequal : {false, true}) {
    for (const auto& [position, stays] : counting.exits) {
      if (unequal ? !stays.is(Op::Ne) || !counted.empty() : !stays.is(Op::Lt) && !stays.is(Op::Le))
        continue;
      if (stays[0].type() != Type::Int64 || stays.reads_memory()) continue;
      // The loop goes on while `slack` is not negative, or not zero, and each trip takes `loss`.
      Expr slack = stays[1] - stays[0] - (stays.is(Op::Lt) ? 1 : 0);
      Expr loss = 0;
      Expr rest = slack;
      for (const auto& each : counting.inductions) {
        const int64_t factor = Linear::of(rest).factor_of(each.probe);
        rest = rest - factor * Expr(each.probe);
        slack = slack + factor * (each.start - each.probe);
        loss = loss - factor * each.step;
      }
      if (unequal && loss.integer() < 0 && loss.constant() != nullptr) {
        slack = -slack;
        loss = -loss;
      }
      if (!in_scope(rest) || (loss.constant() != nullptr && loss.integer() <= 0)) continue;
      if (unequal && (loss.constant() == nullptr || integers_.is_data(slack))) continue;
      integers_.assume_at_most(1, loss, le(0, slack));
      if (unequal) {
        integers_.assume_at_most(0, slack, boolean(true));
        integers_.assume_at_most(apply(Op::Rem, {slack, loss}), 0, boolean(true));
      }
      const Expr trips = floor_div(slack, max(loss, 1)) + (unequal ? 0 : 1);
      counting.trips = counting.trips ? min(counting.trips, trips) : trips;
      counted.push_back({position, stays});
    }
  }
  counting.exits = counted;
}

/// Writes the Loop, and gives what cells hold at the end of a trip.
Follower::Values Follower::follow_trips(const Stmts& body, const Counting& counting,
                                        const Axis& axis) {
  const SourceLocation where = out_.location();
  const Expr trip = axis.var - axis.begin;
  const Stmt inner = scoped([&] {
    scope_.insert(axis.var);
    for (const auto& [cell, probe, step, start] : counting.inductions) {
      (*values_)[cell] = integers_.narrow(cell.type(), start + step * trip);
    }
    for (size_t k = 0; k < body.size() && values_; ++k) {
      if (std::ranges::count(counting.exits, k, &Counting::Exit::position) == 0) {
        follow(body[k]);
      } else {
        value(as_exit(body[k])->condition, boolean(true), true);  // For what it assumes.
      }
    }
    out_.set_location(where);
    for (const auto& [cell, probe, step, start] : counting.inductions) {
      if (!values_) break;
      const auto next = values_->find(cell);
      if (next == values_->end() ||
          integers_.wide_counter(next->second) != start + step * trip + step) {
        throw Refusal{where, "how '" + cell.name() + "' changes depends on the data"};
      }
    }
  });
  out_.add(Loop{axis, inner});
  return values_.value_or(Values());
}

/// The first test is sure to be made, so a bound in an array can be read ahead of the loop.
Expr Follower::with_bounds_read(const Expr& test, const std::set<Buffer>& written) {
  if (!test.reads_memory() || test.is(Op::IfElse) || is_inexact(test.type())) return test;
  const auto changes = [&](const Buffer& buffer) { return written.contains(buffer); };
  if (test.loaded() != nullptr && std::ranges::none_of(analysis::loaded_buffers(test), changes)) {
    const Var bound("bound", test.type());
    follow(Stmt(Let{bound, test}, out_.location()));
    return bound;
  }
  Exprs operands;
  for (const Expr& operand : test.operands())
    operands.push_back(with_bounds_read(operand, written));
  return with_operands(test, operands);
}

void Follower::follow_loop(const Stmt& loop) {
  const std::set<Buffer> written = analysis::effects_of(loop).writes;
  Stmts body = statements(loop.as<While>()->body);
  if (const If* exit = body.empty() ? nullptr : as_exit(body[0])) {
    body[0] = Stmt(If{with_bounds_read(exit->condition, written), exit->then}, body[0].where());
  }
  Counting counting = probe(body, written);
  count_trips(counting);
  const Values before = *values_;
  for (const Buffer& cell : written) {
    if (!counting.unchanged.contains(cell)) values_->erase(cell);
  }
  const Values throughout = *values_;
  if (!counting.trips) {
    out_.add(While{scoped(seq(body))});
    values_.reset();
    return;
  }

  Axis axis{Var("trip"), 0, counting.trips};
  for (const auto& each : counting.inductions) {
    if (!uses(counting.exits[0].stays, each.probe)) continue;
    const Expr first = each.step == 1 ? each.start : 0;
    axis = {Var(each.cell.name()), first, first + counting.trips};
  }
  // A probe needs only those trips that can leave the loop early.
  Values last;
  const auto is_exit = [&](size_t k) {
    return std::ranges::count(counting.exits, k, &Counting::Exit::position) != 0;
  };
  bool leaves_early = false;
  for (size_t k = 0; k < body.size(); ++k) leaves_early |= !is_exit(k) && may_jump_out(body[k]);
  if (!probing_ || leaves_early) last = follow_trips(body, counting, axis);

  values_ = throughout;
  for (const auto& [cell, known] : before) {
    if (!written.contains(cell)) continue;
    const auto found = last.find(cell);
    if (counting.unchanged.contains(cell)) assign(cell, known);
    if (found == last.end() || is_inexact(cell.type()) || values_->contains(cell)) continue;
    const Expr final = substitute(found->second, {{axis.var, axis.end - 1}});
    if (in_scope(final)) assign(cell, select(lt(0, counting.trips), final, known));
  }
  for (const auto& [cell, probe, step, start] : counting.inductions) {
    assign(cell, integers_.narrow(cell.type(), start + step * max(counting.trips, 0)));
  }
  // The last trip gets no further than the last exit that was counted.
  const Stmts tail =
      statements(duplicate(seq({body.begin(), body.begin() + counting.exits.back().position + 1})));
  follow(seq({tail.begin(), tail.end() - 1}));
  if (values_) value(as_exit(tail.back())->condition, boolean(true), true);
  follow(as_exit(tail.back())->then);
}

Stmt count_loops(const Draft& draft) { return Follower(draft).scoped(draft.body); }

}  // namespace treadle::c
