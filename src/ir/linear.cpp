#include "ir/linear.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

namespace treadle::ir {
namespace {

/// sum += factor * value; false if it overflows. The least int64 counts as an overflow, so that
/// every coefficient can be negated.
bool accumulate(int64_t& sum, int64_t factor, int64_t value) {
  int64_t term = 0;
  return !__builtin_mul_overflow(factor, value, &term) &&
         !__builtin_add_overflow(sum, term, &sum) && sum != std::numeric_limits<int64_t>::min();
}

Expr exact(Op op, Exprs operands) { return {Type::Int64, op, std::move(operands)}; }

/// Appends the terms of `factor * expr` as they stand; false if a coefficient overflows.
bool gather(const Expr& expr, int64_t factor, Linear& sum) {
  if (const auto value = expr.integer()) return accumulate(sum.constant, factor, *value);
  if (expr.op() != nullptr && expr.rule() == Rule::Exact) {
    if (expr.is(Op::Add)) return gather(expr[0], factor, sum) && gather(expr[1], factor, sum);
    if (expr.is(Op::Sub)) return gather(expr[0], factor, sum) && gather(expr[1], -factor, sum);
    if (expr.is(Op::Neg)) return gather(expr[0], -factor, sum);
    if (const auto own = expr.is(Op::Mul) ? expr[0].integer() : std::nullopt) {
      int64_t product = 0;
      return accumulate(product, factor, *own) && gather(expr[1], product, sum);
    }
  }
  if (factor != 0) sum.terms.push_back({expr, factor});
  return true;
}

bool precedes(const Linear::Term& a, const Linear::Term& b) { return compare(a.atom, b.atom) < 0; }

/// Puts the terms in order, each atom once; false if a coefficient overflows.
bool combine(std::vector<Linear::Term>& terms) {
  if (std::ranges::adjacent_find(terms, std::not_fn(precedes)) == terms.end()) return true;
  std::ranges::stable_sort(terms, precedes);
  for (size_t k = 1; k < terms.size(); ++k) {
    if (terms[k].atom != terms[k - 1].atom) continue;
    if (!accumulate(terms[k].factor, 1, std::exchange(terms[k - 1].factor, 0))) return false;
  }
  std::erase_if(terms, [](const Linear::Term& term) { return term.factor == 0; });
  return true;
}

}  // namespace

Linear Linear::of(const Expr& expr) {
  if (const auto value = expr.integer()) return {{}, *value};
  Linear sum;
  if (gather(expr, 1, sum) && combine(sum.terms)) return sum;
  return {{{expr, 1}}};
}

std::optional<Linear> Linear::plus(const Linear& other, int64_t factor) const {
  Linear sum{{}, constant};
  if (!accumulate(sum.constant, factor, other.constant)) return std::nullopt;
  auto mine = terms.begin();
  for (const Term& theirs : other.terms) {
    while (mine != terms.end() && compare(mine->atom, theirs.atom) < 0) {
      sum.terms.push_back(*mine++);
    }
    int64_t joint = mine != terms.end() && mine->atom == theirs.atom ? (mine++)->factor : 0;
    if (!accumulate(joint, factor, theirs.factor)) return std::nullopt;
    if (joint != 0) sum.terms.push_back({theirs.atom, joint});
  }
  sum.terms.insert(sum.terms.end(), mine, terms.end());
  return sum;
}

int64_t Linear::factor_of(const Expr& atom) const {
  for (const Term& term : terms) {
    if (term.atom == atom) return term.factor;
  }
  return 0;
}

Expr Linear::expr() const {
  Expr sum;
  const auto append = [&](const Expr& magnitude, bool negative) {
    if (sum) {
      sum = exact(negative ? Op::Sub : Op::Add, {sum, magnitude});
    } else {
      sum = negative ? exact(Op::Neg, {magnitude}) : magnitude;
    }
  };
  // Positive terms go first, as people write them.
  for (const bool negative : {false, true}) {
    for (const auto& [atom, factor] : terms) {
      if ((factor < 0) != negative) continue;
      const int64_t size = negative ? -factor : factor;
      append(size == 1 ? atom : exact(Op::Mul, {size, atom}), negative);
    }
  }
  if (!sum) return constant;
  if (constant != 0) append(constant < 0 ? -constant : constant, constant < 0);
  return sum;
}

}  // namespace treadle::ir
