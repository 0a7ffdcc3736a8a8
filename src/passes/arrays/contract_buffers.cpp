#include "passes/arrays/contract_buffers.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/memory.h"
#include "ir/visit.h"
#include "passes/common.h"
#include "passes/scopes.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// The indices of each load and store of `buffer`; nothing if it is used in another way too.
std::optional<std::vector<Exprs>> accesses_of(const Buffer& buffer, const Stmt& body) {
  std::vector<Exprs> accesses;
  walk_exprs(body, [&](const Expr& expr) {
    if (expr.loaded() != nullptr && *expr.loaded() == buffer) accesses.push_back(expr.operands());
  });
  const bool otherwise = contains(body, [&](const Stmt& stmt) {
    bool named = false;
    for_each_buffer(stmt, [&](const Buffer& each) { named |= each == buffer; });
    const auto* store = stmt.as<Store>();
    if (named && store != nullptr) accesses.push_back(store->indices);
    return named && (store == nullptr || store->atomic);
  });
  return otherwise ? std::nullopt : std::optional(accesses);
}

/// A Map or a Reduce with `array` inside it, if each of its axes picks a part of the array.
std::optional<Stmt> with_contracted(const Stmt& user, const Allocate& array,
                                    const SourceLocation& where) {
  if (!user.is<Map>() && !user.is<Reduce>()) return std::nullopt;
  const Axes axes = axes_of(user);
  const auto accesses = accesses_of(array.buffer, user);
  if (!accesses || accesses->empty()) return std::nullopt;
  std::vector<size_t> kept;
  std::set<Var> picking;
  for (size_t d = 0; d < array.layout.shape.size(); ++d) {
    const Expr& index = accesses->front()[d];
    const auto axis = std::ranges::find_if(
        axes, [&](const Axis& each) { return constant_offset(index, each.var).has_value(); });
    const bool uniform =
        std::ranges::all_of(*accesses, [&](const Exprs& each) { return each[d] == index; });
    if (uniform && axis != axes.end()) {
      picking.insert(axis->var);
    } else if (array.layout.shape[d] != 1) {
      kept.push_back(d);
    }
  }
  if (picking.size() != axes.size()) return std::nullopt;

  const auto pick = [&](const Exprs& all) {
    Exprs some;
    for (const size_t d : kept) some.push_back(all[d]);
    return some;
  };
  const Buffer part(array.buffer.name(), array.buffer.type(), static_cast<int>(kept.size()));
  const Stmt loads_changed = rewrite_exprs(user, [&](const Expr& expr) {
    return expr.loaded() != nullptr && *expr.loaded() == array.buffer
               ? load(part, pick(expr.operands()))
               : expr;
  });
  const Stmt changed = rewrite(loads_changed, [&](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    if (store == nullptr || store->buffer != array.buffer) return stmt;
    return Stmt(Store{part, pick(store->indices), store->value}, stmt.where());
  });
  const Storage storage = kept.empty() ? Storage::Register : Storage::Host;
  const Stmt declaration(Allocate{part, Layout::dense(pick(array.layout.shape)), storage}, where);
  return map_children(changed, [&](const Stmt& body) { return seq({declaration, body}); });
}

Stmt contract_in(const Stmt& stmt, const analysis::Memory& memory, Remarks& remarks) {
  if (!stmt.is<Seq>())
    return map_children(stmt,
                        [&](const Stmt& child) { return contract_in(child, memory, remarks); });
  Stmts stmts = statements(stmt);
  auto users = users_in(stmts);
  for (Stmt& declaration : stmts) {
    const auto* array = declaration.as<Allocate>();
    if (array == nullptr || array->storage != Storage::Host || !memory.is_alone(array->buffer))
      continue;
    if (users[array->buffer].size() != 1 ||
        std::ranges::any_of(array->layout.shape, &Expr::reads_memory))
      continue;
    Stmt& user = stmts[users[array->buffer][0]];
    const auto contracted = with_contracted(user, *array, declaration.where());
    if (!contracted) continue;
    remarks.done(declaration.where(),
                 fmt::format("holds only the part of {} that is in use", describe(array->buffer)));
    user = *contracted;
    declaration = {};
  }
  for (Stmt& each : stmts) {
    if (!each.empty()) each = contract_in(each, memory, remarks);
  }
  return seq(stmts);
}

}  // namespace

Function contract_buffers(const Function& function, Remarks& remarks) {
  return function.with_body(contract_in(function.body, analysis::Memory(function), remarks));
}

}  // namespace treadle::passes
