#include "analysis/accumulation.h"

#include "ir/visit.h"

namespace treadle::analysis {
namespace {

using ir::Expr;
using ir::Op;

bool mentions(const Expr& expr, const std::unordered_set<Expr>& parts) {
  bool found = false;
  ir::walk(expr, [&](const Expr& part) { found |= parts.contains(part); });
  return found;
}

bool may_reorder(const Expr& step) {
  // A float product in another order may overflow, or vanish, where this one does not.
  if (step.is(Op::Mul) && is_inexact(step.type())) return false;
  if (step.is(Op::Add) || step.is(Op::Sub) || step.is(Op::Mul)) {
    return is_integer(step.type()) || step.rule() != ir::Rule::Exact;
  }
  return step.is(Op::Min) || step.is(Op::Max) || step.is(Op::FMin) || step.is(Op::FMax) ||
         step.is(Op::And) || step.is(Op::Or) || step.is(Op::Xor) ||
         (step.is(Op::Not) && step.type() == ir::Type::Bool);
}

/// Follows the values that hold a cell's running total.
class Totals {
 public:
  explicit Totals(const ir::Buffer& cell) : cell_(cell), totals_{ir::load(cell)} {}

  std::optional<Accumulation> found() const {
    return op_ ? std::optional(Accumulation{*op_, totals_}) : std::nullopt;
  }

  /// False if `stmt` misuses a total.
  bool admit(const ir::Stmt& stmt) {
    if (const auto* let = stmt.as<ir::Let>(); let != nullptr && mentions_total(let->value)) {
      totals_.insert(let->var);
      return is_total(let->value);
    }
    if (const auto* store = stmt.as<ir::Store>(); store != nullptr && store->buffer == cell_) {
      return !store->atomic && is_total(store->value);
    }
    bool misused = false;
    ir::for_each_expr(stmt, [&](const Expr& expr) { misused |= mentions_total(expr); });
    ir::for_each_buffer(stmt, [&](const ir::Buffer& buffer) { misused |= buffer == cell_; });
    return !misused;
  }

 private:
  bool mentions_total(const Expr& expr) const { return mentions(expr, totals_); }

  bool is_total(const Expr& expr) {
    if (totals_.contains(expr)) return true;
    if (!may_reorder(expr)) return false;
    const Op step = expr.is(Op::Sub) ? Op::Add : expr.is(Op::Not) ? Op::Xor : *expr.op();
    if (op_.value_or(step) != step) return false;
    op_ = step;
    if (expr.is(Op::Not) || !mentions_total(expr[1])) return is_total(expr[0]);
    return !expr.is(Op::Sub) && !mentions_total(expr[0]) && is_total(expr[1]);
  }

  ir::Buffer cell_;
  std::optional<Op> op_;
  std::unordered_set<Expr> totals_;
};

}  // namespace

bool Accumulation::is_in(const Expr& expr) const { return mentions(expr, totals); }

std::optional<Accumulation> accumulation_in(const ir::Stmt& body, const ir::Buffer& cell) {
  Totals totals(cell);
  const bool misused =
      ir::contains(body, [&](const ir::Stmt& stmt) { return !totals.admit(stmt); });
  return misused ? std::nullopt : totals.found();
}

}  // namespace treadle::analysis
