#include "passes/arrays/sink_scratch.h"

#include <algorithm>
#include <map>

#include "analysis/memory.h"
#include "passes/axes.h"
#include "passes/common.h"
#include "passes/scopes.h"
#include "passes/site.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// Whether `stmt` sets every element of `array`, and reads none.
bool sets_whole(const Stmt& stmt, const Allocate& array) {
  if (may_jump_out(stmt) || analysis::effects_of(stmt).reads.contains(array.buffer)) return false;
  return std::ranges::any_of(sites_in(stmt), [&](const Site& site) {
    const auto* store = site.stmt.as<Store>();
    if (store == nullptr || store->buffer != array.buffer || store->atomic) return false;
    Axes axes;
    for (const Site::Step& step : site.path) {
      if (step.stmt.is<If>()) return false;
      for (const Axis& axis : axes_of(step.stmt)) axes.push_back(axis);
    }
    return covering_counters(axes, store->indices, array.layout.shape).has_value();
  });
}

/// The loop with the array declared in it, or in a loop in it; empty if it cannot be.
Stmt with_scratch(const Stmt& stmt, const Stmt& declaration) {
  const auto* loop = stmt.as<Loop>();
  const Allocate& array = *declaration.as<Allocate>();
  if (loop == nullptr || loop->axis.extent().reads_memory()) return {};
  Stmts body = statements(loop->body);
  const auto uses_it = [&](const Stmt& each) {
    return free_symbols(each).buffers.contains(array.buffer);
  };
  const auto first = std::ranges::find_if(body, uses_it);
  if (first == body.end()) return {};
  if (sets_whole(*first, array)) {
    body.insert(first, declaration);
  } else {
    if (std::ranges::count_if(body, uses_it) > 1) return {};
    *first = with_scratch(*first, declaration);
    if (first->empty()) return {};
  }
  return {Loop{loop->axis, seq(body)}, stmt.where()};
}

Stmt sink_scratch_in(const Stmt& scope, const analysis::Memory& memory, Remarks& remarks) {
  if (!scope.is<Seq>()) return scope;
  Stmts stmts = statements(scope);
  if (std::ranges::none_of(stmts, &Stmt::is<Loop>)) return scope;
  auto users = users_in(stmts);
  for (Stmt& declaration : stmts) {
    const auto* array = declaration.as<Allocate>();
    if (array == nullptr || array->storage != Storage::Host || users[array->buffer].size() != 1 ||
        !memory.is_alone(array->buffer) ||
        std::ranges::any_of(array->layout.shape, &Expr::reads_memory)) {
      continue;
    }
    Stmt& user = stmts[users[array->buffer][0]];
    const Stmt sunk = with_scratch(user, declaration);
    if (sunk.empty()) continue;
    remarks.done(user.where(), "gives each iteration its own " + describe(array->buffer));
    user = sunk;
    declaration = {};
  }
  return seq(stmts);
}

}  // namespace

Function sink_scratch(const Function& function, Remarks& remarks) {
  const analysis::Memory memory(function);
  return function.with_body(rewrite(
      function.body, [&](const Stmt& scope) { return sink_scratch_in(scope, memory, remarks); }));
}

}  // namespace treadle::passes
