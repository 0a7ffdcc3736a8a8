// The checked, folding constructors of expr.h.

#include <fmt/core.h>

#include <algorithm>

#include "ir/evaluate.h"
#include "ir/expr.h"
#include "ir/linear.h"
#include "ir/result_type.h"
#include "ir/validate.h"

namespace treadle::ir {
namespace {

void require_present(const Exprs& operands) {
  for (const Expr& operand : operands) {
    if (!operand) throw InvalidGraph("an operand or an index is missing");
  }
}

/// The rule, or Exact where it means nothing, so that equal operations are equal expressions.
Rule meaningful_rule(Op op, Type type, Rule rule) {
  const bool sum_or_product = op == Op::Add || op == Op::Sub || op == Op::Mul;
  const bool can_wrap = sum_or_product || op == Op::Neg || op == Op::Abs;
  if (rule == Rule::Wraps && is_integer(type) && can_wrap) return rule;
  if (rule == Rule::Accumulates && is_inexact(type) && sum_or_product) return rule;
  return Rule::Exact;
}

bool is_linear(Op op, const Exprs& x) {
  return op == Op::Add || op == Op::Sub || op == Op::Neg ||
         (op == Op::Mul && (x[0].constant() != nullptr || x[1].constant() != nullptr));
}

std::optional<Linear> as_linear(Op op, const Exprs& x) {
  if (op == Op::Neg) return Linear{}.plus(Linear::of(x[0]), -1);
  if (op != Op::Mul) return Linear::of(x[0]).plus(Linear::of(x[1]), op == Op::Add ? 1 : -1);
  const size_t factor = x[0].constant() != nullptr ? 0 : 1;
  return Linear{}.plus(Linear::of(x[1 - factor]), x[factor].constant()->integer);
}

/// The canonical form of an exact int64 operation that is linear.
Expr canonical_sum(Op op, Exprs operands) {
  const auto linear = as_linear(op, operands);
  // A coefficient overflows. Wrapping gives the same value, and keeps Linear::of from looking in.
  if (!linear) return {Type::Int64, op, std::move(operands), Rule::Wraps};
  Expr sum = linear->expr();
  // A long sum that has gained a last term shares the earlier ones.
  const bool extends = operands[0].depth() > 2 && sum.is(op) && sum.operands() == operands;
  return extends ? Expr(Type::Int64, op, std::move(operands)) : sum;
}

/// a - b, if both are int64 and it is a constant.
std::optional<int64_t> constant_difference(const Expr& a, const Expr& b) {
  if (a == b && !is_inexact(a.type())) return 0;
  if (a.type() != Type::Int64) return std::nullopt;
  const auto difference = Linear::of(a).plus(Linear::of(b), -1);
  if (!difference || !difference->terms.empty()) return std::nullopt;
  return difference->constant;
}

Expr fold_comparison(Op op, const Expr& a, const Expr& b) {
  const auto difference = constant_difference(a, b);
  if (!difference) return {};
  switch (op) {
    case Op::Eq: return boolean(*difference == 0);
    case Op::Ne: return boolean(*difference != 0);
    case Op::Lt: return boolean(*difference < 0);
    case Op::Le: return boolean(*difference <= 0);
    case Op::Min: return *difference < 0 ? a : b;
    default: return *difference < 0 ? b : a;
  }
}

Expr fold_logic(Op op, const Expr& a, const Expr& b) {
  if (a == b) return a;
  if (a.type() != Type::Bool) return {};
  const Expr neutral = boolean(op == Op::And);
  if (a.constant() != nullptr) return a == neutral ? b : a;
  if (b.constant() != nullptr) return b == neutral ? a : b;
  return {};
}

Expr fold_not(const Expr& a) {
  if (a.is(Op::Not)) return a[0];
  if (a.is(Op::Eq)) return ne(a[0], a[1]);
  if (a.is(Op::Ne)) return eq(a[0], a[1]);
  // A NaN is neither less nor greater-or-equal.
  if (a.is(Op::Lt) && !is_inexact(a[0].type())) return le(a[1], a[0]);
  if (a.is(Op::Le) && !is_inexact(a[0].type())) return lt(a[1], a[0]);
  return {};
}

/// A simpler expression with the same value, or none.
Expr fold_identity(Op op, const Exprs& x) {
  switch (op) {
    case Op::Eq:
    case Op::Ne:
    case Op::Lt:
    case Op::Le:
    case Op::Min:
    case Op::Max: return fold_comparison(op, x[0], x[1]);
    case Op::And:
    case Op::Or: return fold_logic(op, x[0], x[1]);
    case Op::Not: return fold_not(x[0]);
    case Op::Select:
    case Op::IfElse:
      if (x[0].constant() != nullptr) return x[0].is_true() ? x[1] : x[2];
      return x[1] == x[2] ? x[1] : Expr();
    case Op::FloorDiv:
    case Op::TruncDiv: return x[1].integer() == 1 ? x[0] : Expr();
    case Op::Mod:
    case Op::Rem: return x[1].integer() == 1 ? constant(x[0].type(), 0) : Expr();
    case Op::Real: return x[0].is(Op::MakeComplex) ? x[0][0] : Expr();
    case Op::Imag: return x[0].is(Op::MakeComplex) ? x[0][1] : Expr();
    default: return {};
  }
}

}  // namespace

Expr load(const Buffer& buffer, Exprs indices) {
  if (!buffer) throw InvalidGraph("a load's buffer is missing");
  require_present(indices);
  const auto is_index = [](const Expr& index) { return index.type() == Type::Int64; };
  if (std::ssize(indices) != buffer.rank() || !std::ranges::all_of(indices, is_index)) {
    throw InvalidGraph(
        fmt::format("a load from '{}' needs one int64 index for each of its {} dimensions",
                    buffer.name(), buffer.rank()));
  }
  return {buffer.type(), buffer, std::move(indices)};
}

Expr apply(Op op, Exprs operands, Rule rule) {
  require_present(operands);
  const Type type = result_type(op, operands);
  if (std::ranges::all_of(operands, [](const Expr& x) { return x.constant() != nullptr; })) {
    std::vector<Scalar> values;
    values.reserve(operands.size());
    for (const Expr& operand : operands) values.push_back(*operand.constant());
    return evaluate(op, type, values);
  }
  rule = meaningful_rule(op, type, rule);
  if (type == Type::Int64 && rule == Rule::Exact) {
    if (is_linear(op, operands)) return canonical_sum(op, std::move(operands));
    if (op == Op::Mul && compare(operands[0], operands[1]) > 0) std::swap(operands[0], operands[1]);
  }
  if (Expr folded = fold_identity(op, operands)) return folded;
  return {type, op, std::move(operands), rule};
}

Expr cast(Type type, const Expr& value) {
  if (!value) throw InvalidGraph("the operand of a cast is missing");
  if (value.type() == type) return value;
  if (const Scalar* known = value.constant()) return known->to(type);
  return {type, Op::Cast, {value}};
}

Expr with_operands(const Expr& expr, Exprs operands) {
  if (operands == expr.operands()) return expr;
  if (const Buffer* buffer = expr.loaded()) return load(*buffer, std::move(operands));
  if (expr.is(Op::Cast)) return cast(expr.type(), operands[0]);
  return apply(*expr.op(), std::move(operands), expr.rule());
}

Expr product(const Exprs& factors) {
  Expr result = 1;
  for (const Expr& factor : factors) result = result * factor;
  return result;
}

}  // namespace treadle::ir
