#include "passes/cleanup/simplify.h"

#include <algorithm>

#include "analysis/facts.h"
#include "ir/visit.h"
#include "passes/common.h"

namespace treadle::passes {
namespace {

using namespace ir;
using analysis::Facts;

/// Whether control never reaches what follows `stmt`.
bool never_ends(const Stmt& stmt) {
  if (const auto* sequence = stmt.as<Seq>())
    return !stmt.empty() && never_ends(sequence->stmts.back());
  if (const auto* check = stmt.as<Check>()) return check->condition.is_false();
  if (const auto* branch = stmt.as<If>()) {
    return never_ends(branch->then) && never_ends(branch->otherwise);
  }
  return stmt.is<Leave>() || stmt.is<Return>();
}

bool worth_inlining(const Expr& value) {
  if (value.constant() != nullptr || value.var() != nullptr) return true;
  if (value.reads_memory()) return false;
  if (value.type() == Type::Bool) return value.depth() <= 4 && !is_inexact(value[0].type());
  if (value.type() != Type::Int64) return false;
  const Linear sum = Linear::of(value);
  return sum.terms.size() <= 4 && std::ranges::all_of(sum.terms, [](const Linear::Term& term) {
           return term.atom.var() != nullptr;
         });
}

class Simplifier {
 public:
  explicit Simplifier(const Function& function) : facts_(function) {}

  /// A scope of its own.
  Stmt scoped(const Stmt& body, const Expr& condition = {}) {
    const Facts::Scope scope(facts_);
    if (condition) facts_.assume(condition);
    return in_order(body);
  }

 private:
  Expr simplified(const Expr& expr) const { return facts_.simplify(substitute(expr, inlined_)); }

  Stmt in_order(const Stmt& body) {
    Stmts result;
    for (const Stmt& stmt : statements(body)) {
      result.push_back(one(stmt));
      if (never_ends(result.back())) break;
    }
    return seq(result);
  }

  Stmt one(const Stmt& stmt) {
    if (const auto* branch = stmt.as<If>()) return simplify_if(*branch, stmt.where());
    if (const auto* map = stmt.as<Map>()) return simplify_map(*map, stmt.where());
    if (const auto* loop = stmt.as<Loop>()) return simplify_loop(*loop, stmt.where());
    if (const auto* reduce = stmt.as<Reduce>()) return simplify_reduce(*reduce, stmt.where());
    if (const auto* scan = stmt.as<Scan>()) return simplify_scan(*scan, stmt.where());
    if (const auto* block = stmt.as<Block>()) return simplify_block(*block, stmt.where());
    if (stmt.is<While>()) return map_children(stmt, [&](const Stmt& body) { return scoped(body); });
    Stmt leaf = map_exprs(stmt, [&](const Expr& expr) { return simplified(expr); });
    if (const auto* let = leaf.as<Let>(); let != nullptr && worth_inlining(let->value)) {
      inlined_[let->var] = let->value;
      return {};
    }
    if (const auto* check = leaf.as<Check>(); check != nullptr && check->condition.is_true())
      return {};
    if (const auto* store = leaf.as<Store>(); store != nullptr && !store->atomic) {
      if (store->value == load(store->buffer, store->indices)) return {};
    }
    facts_.assume_after(leaf);
    return leaf;
  }

  Stmt simplify_if(const If& branch, const SourceLocation& where) {
    const Expr condition = simplified(branch.condition);
    if (condition.constant() != nullptr) {
      return in_order(condition.is_true() ? branch.then : branch.otherwise);
    }
    const Stmt then = scoped(branch.then, condition);
    const Stmt otherwise = scoped(branch.otherwise, negation(condition));
    if (never_ends(then)) facts_.assume(negation(condition));
    if (never_ends(otherwise)) facts_.assume(condition);
    if (then.empty() && otherwise.empty()) return {};
    if (then.empty()) return {If{negation(condition), otherwise, {}}, where};
    return {If{condition, then, otherwise}, where};
  }

  Stmt simplify_block(const Block& block, const SourceLocation& where) {
    const Stmt body = scoped(block.body);
    const bool left = contains(body, [&](const Stmt& inner) {
      return inner.is<Leave>() && inner.as<Leave>()->label == block.label;
    });
    return left ? Stmt(Block{block.label, body}, where) : body;
  }

  /// Assumes that control is inside `axes`, and gives those that are still needed; nothing if there
  /// is no iteration.
  std::optional<Axes> enter(Axes axes, bool drop_units = true) {
    for (Axis& axis : axes) {
      axis.begin = simplified(axis.begin);
      axis.end = simplified(axis.end);
      if (facts_.proves(le(axis.end, axis.begin))) return std::nullopt;
    }
    std::erase_if(axes, [&](const Axis& axis) {
      const bool scheduled = axis.schedule >= Schedule::GridX;
      if (drop_units && !scheduled && axis.extent().integer() == 1 && !axis.begin.reads_memory()) {
        inlined_[axis.var] = axis.begin;
        return true;
      }
      facts_.assume(axis);
      return false;
    });
    return axes;
  }

  Stmt simplify_loop(const Loop& loop, const SourceLocation& where) {
    const Facts::Scope scope(facts_);
    const auto axes = enter({loop.axis});
    const Stmt body = axes ? in_order(loop.body) : Stmt();
    return body.empty() ? body : loops_over(*axes, body, where);
  }

  Stmt simplify_map(const Map& map, const SourceLocation& where) {
    const Facts::Scope scope(facts_);
    const auto axes = enter(map.axes);
    const Stmt body = axes ? in_order(map.body) : Stmt();
    return body.empty() ? body : map_over(*axes, body, where);
  }

  Stmt simplify_reduce(const Reduce& reduce, const SourceLocation& where) {
    const Facts::Scope scope(facts_);
    const auto axes = enter(reduce.axes);
    const Stmt body = axes ? in_order(reduce.body) : Stmt();
    // After a check that always fails, the values may use variables that are gone.
    const bool has_values = axes && !never_ends(body);
    std::vector<Reduction> reductions = reduce.reductions;
    for (auto& [result, op, value] : reductions) {
      value = has_values ? simplified(value) : identity(op, result.type());
    }
    if (axes && !axes->empty()) return {Reduce{*axes, body, reductions}, where};
    Stmts once{body};
    for (const Reduction& reduction : reductions) {
      if (!never_ends(body)) once.emplace_back(Let{reduction.result, reduction.value}, where);
    }
    return seq(once);
  }

  Stmt simplify_scan(const Scan& scan, const SourceLocation& where) {
    const Facts::Scope scope(facts_);
    const auto axes = enter({scan.axis}, false);
    if (!axes) return {};
    Reduction prefix = scan.prefix;
    prefix.value = simplified(prefix.value);
    return {Scan{axes->front(), prefix, in_order(scan.body)}, where};
  }

  Facts facts_;
  Substitution inlined_;
};

}  // namespace

Function simplify(const Function& function, Remarks& /*remarks*/) {
  return function.with_body(Simplifier(function).scoped(function.body));
}

}  // namespace treadle::passes
