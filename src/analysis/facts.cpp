#include "analysis/facts.h"

#include "analysis/prover.h"
#include "ir/visit.h"

namespace treadle::analysis {
namespace {

using ir::Expr;
using ir::Linear;
using ir::Op;
using ir::Type;

/// No array that exists is longer, so sums of a few extents cannot overflow.
constexpr int64_t longest_extent = int64_t{1} << 56;

bool on_indices(const Expr& expr) {
  return expr.op() != nullptr && expr.operands().back().type() == Type::Int64;
}

/// The truth of a comparison of int64s, if the facts settle it.
Expr decide_comparison(const Facts& facts, const Expr& expr) {
  const auto at_least = [&](int larger, int64_t margin) {
    return Prover(facts).at_least(expr[larger], expr[1 - larger], margin);
  };
  if (expr.is(Op::Lt) || expr.is(Op::Le)) {
    const int64_t margin = expr.is(Op::Lt) ? 1 : 0;
    if (at_least(1, margin)) return ir::boolean(true);
    return at_least(0, 1 - margin) ? ir::boolean(false) : expr;
  }
  if (at_least(0, 1) || at_least(1, 1)) return ir::boolean(expr.is(Op::Ne));
  return at_least(0, 0) && at_least(1, 0) ? ir::boolean(expr.is(Op::Eq)) : expr;
}

bool cannot_overflow(const Facts& facts, Op op, const ir::Exprs& x) {
  if (op == Op::Neg || op == Op::Abs) return Prover(facts).fits({}, Linear::of(x[0]), -1);
  if (op != Op::Mul) {
    return Prover(facts).fits(Linear::of(x[0]), Linear::of(x[1]), op == Op::Add ? 1 : -1);
  }
  const auto magnitude = [&](const Expr& factor) {
    const Range range = facts.range(factor);
    return std::max(-Wide{range.low}, Wide{range.high});
  };
  return magnitude(x[0]) * magnitude(x[1]) <= Range{}.high;
}

/// (c * q + r) // c is q + r // c, and its remainder is r % c; with r in [0, c), just q and r.
Expr decide_division(const Facts& facts, const Expr& expr) {
  Linear whole;
  Linear rest = Linear::of(expr[0]);
  if (const auto divisor = expr[1].integer(); divisor > 0) {
    std::erase_if(rest.terms, [&](const Linear::Term& term) {
      if (term.factor % *divisor != 0) return false;
      whole.terms.push_back({term.atom, term.factor / *divisor});
      return true;
    });
  }
  const Expr remainder = rest.expr();
  const bool reduced =
      Prover(facts).at_least(remainder, 0) && Prover(facts).at_least(expr[1], remainder, 1);
  if (expr.is(Op::Mod)) return reduced ? remainder : ir::mod(remainder, expr[1]);
  return whole.expr() + (reduced ? Expr(0) : ir::floor_div(remainder, expr[1]));
}

}  // namespace

Facts::Facts(const ir::Function& function) {
  for (const ir::Parameter& parameter : function.parameters) {
    if (const auto* array = std::get_if<ir::ArrayParameter>(&parameter)) {
      for (const Expr& extent : array->layout.shape) {
        assume_not_negative(extent);
        assume_not_negative(longest_extent - extent);
      }
    }
  }
  for (const Expr& guard : function.guards) assume(guard);
}

void Facts::meet(const Expr& expr) {
  ir::walk(expr, [&](const Expr& part) {
    if (part.var() != nullptr) nesting_.emplace(*part.var(), nesting_.size() + 1);
  });
}

void Facts::add(Bound bound) {
  bounds_of_atom_[bound.atom].push_back(bounds_.size());
  bounds_.push_back(std::move(bound));
}

void Facts::forget_after(size_t size) {
  for (; bounds_.size() > size; bounds_.pop_back()) {
    const auto found = bounds_of_atom_.find(bounds_.back().atom);
    found->second.pop_back();
    if (found->second.empty()) bounds_of_atom_.erase(found);
  }
}

void Facts::assume_at_least(const Expr& larger, const Expr& smaller, int64_t margin) {
  if (larger.reads_memory() || smaller.reads_memory()) return;
  meet(smaller);
  meet(larger);
  auto sum = Linear::of(larger).plus(Linear::of(smaller), -1);
  if (sum) sum = sum->plus({{}, margin}, -1);
  if (!sum || sum->terms.empty()) return;
  const Linear::Term inner = Prover(*this).innermost(*sum);
  add({inner.atom, *sum});
  // min(a, b) >= c says as much of a and of b, and c >= max(a, b) likewise.
  if (inner.atom.is(inner.factor > 0 ? Op::Min : Op::Max) && inner.atom.depth() < 8) {
    for (const Expr& side : inner.atom.operands()) {
      auto other = sum->plus(Linear::of(inner.atom), -inner.factor);
      if (other) other = other->plus(Linear::of(side), inner.factor);
      if (other) assume_at_least(other->expr(), 0, 0);
    }
  }
}

void Facts::assume_not_negative(const Expr& value) {
  if (!Prover(*this).at_least(value, 0)) assume_at_least(value, 0, 0);
}

void Facts::assume(const Expr& condition) {
  if (condition.is(Op::And)) {
    assume(condition[0]);
    assume(condition[1]);
    return;
  }
  if (condition.is(Op::Not) && condition[0].is(Op::Or)) {
    assume(ir::negation(condition[0][0]));
    assume(ir::negation(condition[0][1]));
    return;
  }
  if (condition.reads_memory() || condition.constant() != nullptr) return;
  add({condition, {}});
  if (!on_indices(condition)) return;
  if (condition.is(Op::Lt)) assume_at_least(condition[1], condition[0], 1);
  if (condition.is(Op::Le) || condition.is(Op::Eq)) assume_at_least(condition[1], condition[0], 0);
  if (condition.is(Op::Eq)) assume_at_least(condition[0], condition[1], 0);
  if (condition.is(Op::Ne)) {
    for (const int side : {0, 1}) {
      if (Prover(*this).at_least(condition[side], condition[1 - side])) {
        assume_at_least(condition[side], condition[1 - side], 1);
      }
    }
  }
}

void Facts::assume(const ir::Axis& axis) {
  meet(axis.begin);
  meet(axis.end);
  assume_at_least(axis.var, axis.begin, 0);
  assume_at_least(axis.end, axis.var, 1);
}

void Facts::assume_after(const ir::Stmt& stmt) {
  if (const auto* check = stmt.as<ir::Check>()) assume(check->condition);
  if (const auto* allocate = stmt.as<ir::Allocate>()) {
    for (const Expr& extent : allocate->layout.shape) assume_not_negative(extent);
  }
  const auto* let = stmt.as<ir::Let>();
  if (let == nullptr || let->var.type() != Type::Int64) return;
  if (let->value.reads_memory()) {
    const Range known = range(let->value);
    meet(let->var);
    if (known.low != Range{}.low) assume_at_least(let->var, known.low, 0);
    if (known.high != Range{}.high) assume_at_least(known.high, let->var, 0);
  } else {
    assume_at_least(let->var, let->value, 0);
    assume_at_least(let->value, let->var, 0);
  }
}

Facts Facts::throughout(const ir::Function& function) {
  Facts facts(function);
  ir::walk(function.body, [&](const ir::Stmt& inner) {
    if (inner.is<ir::Let>()) facts.assume_after(inner);
    for (const ir::Axis& axis : ir::axes_of(inner)) facts.assume(axis);
  });
  return facts;
}

bool Facts::proves(const Expr& condition) const { return simplify(condition).is_true(); }

Range Facts::range(const Expr& expr) const { return Prover(*this).range(expr); }

Expr Facts::simplify(const Expr& expr) const {
  return ir::rewrite(expr, [&](const Expr& part) { return decide(part); });
}

Expr Facts::decide(const Expr& expr) const {
  if (expr.type() == Type::Bool && expr.constant() == nullptr && !expr.reads_memory()) {
    if (bounds_of_atom_.contains(expr)) return ir::boolean(true);
    if (bounds_of_atom_.contains(ir::negation(expr))) return ir::boolean(false);
  }
  if (!on_indices(expr)) return expr;
  const Op op = *expr.op();
  const ir::Exprs& x = expr.operands();
  const auto unless_it_can = [&](Op checked) {
    return cannot_overflow(*this, checked, x) ? ir::boolean(false) : expr;
  };
  if (expr.rule() == ir::Rule::Wraps) {
    // Arithmetic on data is not worth a proof.
    return !expr.reads_memory() && cannot_overflow(*this, op, x) ? ir::apply(op, x) : expr;
  }
  switch (op) {
    case Op::Eq:
    case Op::Ne:
    case Op::Lt:
    case Op::Le: return decide_comparison(*this, expr);
    case Op::Min:
    case Op::Max:
      if (Prover(*this).at_least(x[1], x[0])) return x[op == Op::Min ? 0 : 1];
      return Prover(*this).at_least(x[0], x[1]) ? x[op == Op::Min ? 1 : 0] : expr;
    case Op::Abs: return Prover(*this).at_least(x[0], 0) ? x[0] : expr;
    case Op::FloorDiv:
    case Op::Mod: return decide_division(*this, expr);
    case Op::AddOverflows: return unless_it_can(Op::Add);
    case Op::SubOverflows: return unless_it_can(Op::Sub);
    case Op::MulOverflows: return unless_it_can(Op::Mul);
    default: return expr;
  }
}

}  // namespace treadle::analysis
