#include "targets/cpu/schedule/unbranch.h"

#include <algorithm>

#include "analysis/cost.h"
#include "ir/builder.h"
#include "passes/scopes.h"
#include "passes/speculation.h"

namespace treadle::cpu {
namespace {

using namespace ir;

/// For both arms together: about what a wrong guess costs.
constexpr double most_speculated_operations = 16;

/// What an arm does, in terms of nothing that it declares or writes.
struct Arm {
  std::vector<std::pair<Check, SourceLocation>> checks;
  std::vector<std::pair<Expr, Expr>> stores;  ///< Each element as a load, and its value.

  Expr value_of(const Expr& element) const {
    const auto found = std::ranges::find(stores, element, &std::pair<Expr, Expr>::first);
    return found == stores.end() ? element : found->second;
  }
};

Expr by_mask(const Expr& condition, const Expr& yes, const Expr& no) {
  const Expr bit = cast(yes.type(), condition);
  const Expr mask = yes.type() == Type::Bool ? bit : apply(Op::Neg, {bit}, Rule::Wraps);
  return apply(Op::Xor, {no, both(apply(Op::Xor, {yes, no}), mask)});
}

class Unbrancher {
 public:
  Unbrancher(const analysis::Memory& memory, const analysis::Facts& facts)
      : memory_(memory), facts_(facts) {}

  Stmt change(const Stmt& body) {
    for (const Stmt& stmt : statements(body)) {
      if (!stmt.is<Let>()) break;
      const Buffer* cell = stmt.as<Let>()->value.loaded();
      if (cell != nullptr && cell->rank() == 0 && memory_.storage(*cell) == Storage::Register)
        set_cells_.insert(*cell);
    }
    walk(body, [&](const Stmt& stmt) {
      if (const auto* let = stmt.as<Let>(); let != nullptr && is_data(let->value))
        data_.insert(let->var);
    });
    return rewrite(body, [&](const Stmt& stmt) {
      return stmt.is<If>() && is_data(stmt.as<If>()->condition) ? selected(stmt) : stmt;
    });
  }

 private:
  bool is_data(const Expr& expr) const {
    return expr.reads_memory() ||
           std::ranges::any_of(vars_in(expr), [&](const Var& var) { return data_.contains(var); });
  }

  std::optional<Arm> arm_of(const Stmt& body) const {
    Arm arm;
    Substitution lets;
    analysis::Buffers written;
    for (const Stmt& original : statements(body)) {
      bool is_plain = true;
      for_each_expr(original, [&](const Expr& expr) {
        const Expr whole = substitute(expr, lets);
        is_plain = is_plain && !memory_.may_overlap(analysis::loaded_buffers(expr), written) &&
                   passes::safe_anywhere(whole, memory_, facts_) == whole;
      });
      if (!is_plain) return std::nullopt;
      const Stmt stmt = substitute(original, lets);
      const auto* store = stmt.as<Store>();
      if (const auto* let = stmt.as<Let>()) {
        lets[let->var] = let->value;
      } else if (const auto* check = stmt.as<Check>()) {
        arm.checks.emplace_back(*check, stmt.where());
      } else if (store != nullptr && !store->atomic && !is_inexact(store->buffer.type()) &&
                 !memory_.may_overlap({store->buffer}, written)) {
        arm.stores.emplace_back(load(store->buffer, store->indices), store->value);
        written.insert(store->buffer);
      } else {
        return std::nullopt;
      }
    }
    return arm;
  }

  Stmt selected(const Stmt& stmt) const {
    const If& branch = *stmt.as<If>();
    const auto then = arm_of(branch.then);
    const auto otherwise = arm_of(branch.otherwise);
    if (!then || !otherwise) return stmt;
    Exprs elements;
    double operations = 0;
    for (const auto& [arm, other] : {std::pair(&*then, &*otherwise), {&*otherwise, &*then}}) {
      for (const auto& [element, value] : arm->stores) {
        if (std::ranges::any_of(element.operands(), &Expr::reads_memory) ||
            (other->value_of(element) == element && !set_cells_.contains(*element.loaded())))
          return stmt;
        if (std::ranges::count(elements, element) == 0) elements.push_back(element);
        operations += analysis::operation_count(value);
      }
    }
    if (elements.empty() || operations > most_speculated_operations) return stmt;

    Builder builder(stmt.where());
    const Expr taken = builder.let("taken", branch.condition);
    for (const auto& [arm, skipped] : {std::pair(&*then, negation(taken)), {&*otherwise, taken}}) {
      for (auto [check, where] : arm->checks) {
        check.condition = either(skipped, check.condition);
        builder.add(Stmt(check, where));
      }
    }
    Exprs values;
    for (const Expr& element : elements) {
      const Expr yes = then->value_of(element);
      const Expr no = otherwise->value_of(element);
      // gcc jumps on each part of a compound condition.
      const bool is_compound = branch.condition.is(Op::And) || branch.condition.is(Op::Or);
      values.push_back(
          builder.let("chosen", is_compound ? by_mask(taken, yes, no) : select(taken, yes, no)));
    }
    for (size_t k = 0; k < elements.size(); ++k)
      builder.store(*elements[k].loaded(), elements[k].operands(), values[k]);
    return builder.finish();
  }

  const analysis::Memory& memory_;
  const analysis::Facts& facts_;
  analysis::Buffers set_cells_;  ///< Each iteration starts by reading them.
  std::set<Var> data_;
};

}  // namespace

Function unbranch(const Function& function, passes::Remarks& remarks) {
  if (!contains<If>(function.body)) return function;
  const analysis::Memory memory(function);
  const auto facts = analysis::Facts::throughout(function);
  return function.with_body(passes::rewrite_outer(function.body, [&](const Stmt& stmt) {
    if ((!stmt.is<Loop>() && !stmt.is<While>()) ||
        contains<Loop, While, Map, Reduce, Scan>(body_of(stmt))) {
      return Stmt();
    }
    Stmt changed = map_children(
        stmt, [&](const Stmt& body) { return Unbrancher(memory, facts).change(body); });
    if (!changed.same_as(stmt))
      remarks.done(stmt.where(), "computes both arms of its short branches");
    return changed;
  }));
}

}  // namespace treadle::cpu
