#include "passes/loops/untangle.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "analysis/extremum.h"
#include "analysis/sources.h"
#include "ir/builder.h"
#include "passes/common.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// A shorter loop is quicker as it is.
constexpr int64_t fewest_trips = 16;

/// Whether the sign of a zero among the values that `body` stores to `cell` is certain to be plus,
/// or is free. It goes by where each value comes from.
bool has_plain_zeros(const Stmt& body, const Buffer& cell) {
  analysis::ValueSources sources = analysis::value_sources(seq({Allocate{cell}, body}));
  walk(body, [&](const Stmt& stmt) {
    if (const auto* reduce = stmt.as<Reduce>()) {
      for (const auto& [result, op, value] : reduce->reductions) {
        if (op != Op::Mul) sources.emplace(result, value);
      }
    }
  });
  std::unordered_set<Expr> seen;
  const auto is_plain = [&](const auto& self, const Expr& x) -> bool {
    if (!seen.insert(x).second) return true;
    if (const Scalar* known = x.constant())
      return known->number.real() != 0 || !std::signbit(known->number.real());
    if (x.is(Op::Abs) || x.is(Op::Exp) || x.is(Op::Hypot)) return true;
    if (x.is(Op::Mul)) return x[0] == x[1];
    if ((x.is(Op::Add) || x.is(Op::Sub)) && x.rule() == Rule::Accumulates) return true;
    if (x.is(Op::Cast)) return !is_inexact(x[0].type());
    if (x.is(Op::Sqrt)) return self(self, x[0]);
    if (x.is(Op::Add) || x.is(Op::Min) || x.is(Op::Max))
      return self(self, x[0]) && self(self, x[1]);
    if (x.is(Op::Select) || x.is(Op::IfElse)) return self(self, x[1]) && self(self, x[2]);
    const auto [first, last] = sources.equal_range(x);
    return first != last &&
           std::all_of(first, last, [&](const auto& source) { return self(self, source.second); });
  };
  return is_plain(is_plain, load(cell));
}

class Untangler {
 public:
  explicit Untangler(const Stmt& stmt)
      : stmt_(stmt), loop_(*stmt.as<Loop>()), before_(stmt.where()), after_(stmt.where()) {}

  void take_if_extremum(const Buffer& cell) {
    const auto extremum = analysis::extremum_in(loop_.body, cell);
    const auto is_flag = [&](const auto& companion) {
      return companion.second && is_invariant(companion.second, stmt_);
    };
    if (extremum && std::ranges::all_of(extremum->companions, is_flag))
      take_extremum(cell, *extremum);
  }

  void take_if_flag(const Buffer& cell) {
    if (const Expr value = only_value(cell)) take_flag(cell, value);
  }

  Untangled finish() { return {before_.finish(), loop_, after_.finish()}; }

 private:
  /// What every store gives `cell`, if that never changes and nothing reads it.
  Expr only_value(const Buffer& cell) const {
    if (analysis::effects_of(loop_.body).reads.contains(cell)) return {};
    Expr value;
    const bool varies = contains(loop_.body, [&](const Stmt& stmt) {
      const auto* store = stmt.as<Store>();
      if (store == nullptr || store->buffer != cell) return false;
      if (!value) value = store->value;
      return store->atomic || store->value != value;
    });
    return value && !varies && is_invariant(value, stmt_) ? value : Expr();
  }

  void take_flag(const Buffer& cell, const Expr& value) {
    // Narrower lanes would not be vectorised beside most data.
    const Buffer raised = before_.cell(cell.name(), 0);
    loop_.body = rewrite(loop_.body, [&](const Stmt& stmt) {
      const bool sets = stmt.is<Store>() && stmt.as<Store>()->buffer == cell;
      return sets ? Stmt(Store{raised, {}, either(load(raised), 1)}, stmt.where()) : stmt;
    });
    after_.when(ne(load(raised), 0), [&] { after_.store(cell, {}, value); });
  }

  /// Each iteration holds its own contest, which no NaN wins.
  void take_extremum(const Buffer& cell, const analysis::Extremum& extremum) {
    const Expr worst = identity(extremum.op, cell.type());
    const Expr zero = constant(cell.type(), 0);
    const Buffer best = before_.cell(cell.name(), worst);
    Expr winner = load(best);
    Builder body(stmt_.where());
    const Buffer share = body.cell(cell.name(), worst);
    body.add(substitute(extremum.alone, std::unordered_map<Buffer, Buffer>{{cell, share}}));
    const Expr rival = body.let("rival", load(share));
    body.store(best, {}, combine(extremum.op, load(best), rival));
    if (is_float(cell.type()) && !has_plain_zeros(extremum.alone, cell)) {
      // The first zero's place, with its sign as the lowest bit.
      const Buffer first = before_.cell("first_zero", INT64_MAX);
      const Expr place = 2 * (loop_.axis.var - before_.let("begin", loop_.axis.begin));
      const Expr sign = cast(Type::Int64, apply(Op::SignBit, {rival}));
      body.store(first, {}, min(load(first), select(eq(rival, zero), place + sign, INT64_MAX)));
      winner = select(ne(winner, zero), winner,
                      select(eq(mod(load(first), 2), 0), zero, constant(cell.type(), -0.0)));
    }
    loop_.body = body.finish();
    winner = after_.let("best", winner);
    after_.when(extremum.beats(winner, load(cell)), [&] {
      after_.store(cell, {}, winner);
      for (const auto& [companion, value] : extremum.companions) after_.store(companion, {}, value);
    });
  }

  const Stmt& stmt_;
  Loop loop_;
  Builder before_;
  Builder after_;
};

}  // namespace

Untangled untangled(const Stmt& loop, const analysis::Memory& memory) {
  analysis::Buffers cells = analysis::effects_of(loop).writes;
  std::erase_if(cells, [](const Buffer& buffer) { return buffer.rank() > 0; });
  Untangler untangler(loop);
  const auto trips = loop.as<Loop>()->axis.extent().integer();
  if (trips.value_or(fewest_trips) >= fewest_trips &&
      std::ranges::all_of(cells, [&](const Buffer& cell) { return memory.is_alone(cell); })) {
    for (const Buffer& cell : cells) untangler.take_if_extremum(cell);
    for (const Buffer& cell : cells) untangler.take_if_flag(cell);
  }
  return untangler.finish();
}

}  // namespace treadle::passes
