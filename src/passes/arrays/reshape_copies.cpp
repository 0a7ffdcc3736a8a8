#include "passes/arrays/reshape_copies.h"

#include <algorithm>
#include <map>

#include "ir/builder.h"
#include "passes/axes.h"
#include "passes/common.h"
#include "passes/scopes.h"

namespace treadle::passes {
namespace {

using namespace ir;

bool is_dense_and_constant(const Layout& layout) {
  return layout == Layout::dense(layout.shape) && product(layout.shape).integer() > 0;
}

/// A Map that fills `alias` as `stmt` fills its source; empty unless that is a copy.
Stmt copy_into(const Alias& alias, const Allocate& array, const Stmt& stmt) {
  const auto* map = stmt.as<Map>();
  const auto* store = map != nullptr ? map->body.as<Store>() : nullptr;
  if (store == nullptr || store->atomic || store->buffer != array.buffer ||
      store->value.loaded() == nullptr || *store->value.loaded() == array.buffer ||
      !is_dense_and_constant(array.layout) || !is_dense_and_constant(alias.source.layout) ||
      alias.source.offset != 0 ||
      product(alias.source.layout.shape) != product(array.layout.shape)) {
    return {};
  }
  const auto counters = covering_counters(map->axes, store->indices, array.layout.shape);
  if (!counters) return {};
  Axes in_order;
  for (size_t d = 0; d < counters->size(); ++d)
    in_order.push_back({(*counters)[d], 0, array.layout.shape[d]});
  Builder builder(stmt.where());
  builder.map(alias.source.layout.shape, [&](const Exprs& at) {
    builder.store(alias.buffer, at,
                  substitute(store->value, counters_at(in_order, alias.source.layout.offset(at))));
  });
  return builder.finish();
}

Stmt reshape_in(const Stmt& scope) {
  Stmts stmts = statements(scope);
  if (std::ranges::none_of(stmts, &Stmt::is<Alias>)) return scope;
  auto users = users_in(stmts);
  std::map<Buffer, size_t> declared;
  std::map<Buffer, int> namings;
  for (size_t at = 0; at < stmts.size(); ++at) {
    if (const auto* array = stmts[at].as<Allocate>()) declared[array->buffer] = at;
  }
  walk(scope, [&](const Stmt& stmt) {
    for_each_buffer(stmt, [&](const Buffer& each) { ++namings[each]; });
  });
  bool changed = false;
  for (const auto& [buffer, at] : declared) {
    const std::vector<size_t>& both = users[buffer];
    const auto* alias = both.size() == 2 ? stmts[both[1]].as<Alias>() : nullptr;
    if (alias == nullptr || namings[alias->buffer] != 1 || users[alias->buffer].size() != 1)
      continue;
    const Allocate& array = *stmts[at].as<Allocate>();
    const Stmt copy = copy_into(*alias, array, stmts[both[0]]);
    if (copy.empty()) continue;
    stmts[at] = {Allocate{alias->buffer, alias->source.layout, array.storage}, stmts[at].where()};
    stmts[both[0]] = copy;
    stmts[both[1]] = {};
    changed = true;
  }
  return changed ? seq(stmts) : scope;
}

}  // namespace

Function reshape_copies(const Function& function, Remarks& /*remarks*/) {
  return function.with_body(rewrite(function.body, reshape_in));
}

}  // namespace treadle::passes
