#include "passes/masks/scatters.h"

#include <algorithm>

#include "analysis/accumulation.h"
#include "passes/common.h"
#include "passes/loops/parallelize.h"

namespace treadle::passes {
namespace {

using namespace ir;
using analysis::Buffers;

/// `store` as an atomic one, if it combines the element with something else.
std::optional<Store> as_atomic(const Store& store) {
  const Expr element = load(store.buffer, store.indices);
  const Buffer cell("cell", element.type(), 0);
  const Expr& step = store.value;
  if (store.atomic || step.operands().size() != 2 || step.op() == nullptr) return std::nullopt;
  const Expr on_cell = substitute(step, element, load(cell));
  const auto found = analysis::accumulation_in(Store{cell, {}, on_cell}, cell);
  if (!found || (step[0] != element && step[1] != element) || size_of(element.type()) < 4 ||
      (is_complex(element.type()) && found->op != Op::Add)) {
    return std::nullopt;
  }
  const Expr term = step[step[0] == element ? 1 : 0];
  return Store{store.buffer, store.indices,
               step.is(Op::Sub)
                   ? apply(Op::Neg, {term}, is_integer(term.type()) ? Rule::Wraps : Rule::Exact)
                   : term,
               found->op};
}

/// Makes the stores to `target` atomic where it can, and drops the loads that fed only them.
Stmt with_atomic_stores(const Stmt& scope, const Buffer& target) {
  Stmts stmts = statements(scope);
  Substitution held;  // What has been read of it since the last store.
  std::vector<size_t> readers;
  for (size_t at = 0; at < stmts.size(); ++at) {
    const Stmt stmt = stmts[at];
    if (const auto* let = stmt.as<Let>()) {
      const Expr value = substitute(let->value, held);
      if (!analysis::loaded_buffers(value).contains(target)) continue;
      held[let->var] = value;
      readers.push_back(at);
      continue;
    }
    if (stmt.is<Check>()) continue;
    if (stmt.is<Store>() && stmt.as<Store>()->buffer == target) {
      if (const auto atomic = as_atomic(*substitute(stmt, held).as<Store>()))
        stmts[at] = Stmt(*atomic, stmt.where());
    } else if (!stmt.is<Reduce>()) {
      stmts[at] = map_children(stmt, [&](const Stmt& s) { return with_atomic_stores(s, target); });
    }
    held.clear();
  }
  for (auto at = readers.rbegin(); at != readers.rend(); ++at) {
    const Stmt let = std::exchange(stmts[*at], {});
    if (free_symbols(seq(stmts)).vars.contains(let.as<Let>()->var)) stmts[*at] = let;
  }
  return seq(stmts);
}

}  // namespace

bool is_atomic_store(const Stmt& stmt) { return stmt.is<Store>() && stmt.as<Store>()->atomic; }

Buffers scattered_to(const Stmt& body) {
  std::set<Var> from_data;
  const auto is_data = [&](const Expr& expr) {
    return expr.reads_memory() ||
           std::ranges::any_of(vars_in(expr), [&](const Var& v) { return from_data.contains(v); });
  };
  Buffers targets;
  walk(body, [&](const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>(); let != nullptr && is_data(let->value))
      from_data.insert(let->var);
    if (const auto* reduce = stmt.as<Reduce>()) {
      for (const Reduction& reduction : reduce->reductions) from_data.insert(reduction.result);
    }
    const auto* store = stmt.as<Store>();
    if (store != nullptr && !store->atomic && std::ranges::any_of(store->indices, is_data))
      targets.insert(store->buffer);
  });
  if (targets.empty()) return targets;
  const Buffers outside = free_symbols(body).buffers;
  std::erase_if(targets, [&](const Buffer& target) { return !outside.contains(target); });
  return targets;
}

Stmt with_atomic_updates(const Stmt& loop) {
  return map_children(loop, [](Stmt body) {
    for (const Buffer& target : scattered_to(body)) body = with_atomic_stores(body, target);
    return body;
  });
}

Function accumulate_atomically(const Function& function, Remarks& remarks) {
  const analysis::Memory memory(function);
  const analysis::Dependences dependences(memory);
  const auto visit = [&](const auto& self, const Stmt& original) -> Stmt {
    // An iteration of a Map has its elements to itself.
    if (is_parallel(original)) return original;
    Stmt stmt = map_children(original, [&](const Stmt& child) { return self(self, child); });
    if (!stmt.is<Loop>()) return stmt;
    const Stmt loop = with_atomic_updates(stmt);
    if (!contains(loop, is_atomic_store)) return stmt;
    Remarks unheard;
    const auto parallel = as_parallel(loop, memory, dependences, unheard);
    if (!std::holds_alternative<Stmt>(parallel)) return stmt;
    remarks.done(stmt.where(), "only accumulates, so its iterations may run in any order");
    return std::get<Stmt>(parallel);
  };
  return function.with_body(visit(visit, function.body));
}

}  // namespace treadle::passes
