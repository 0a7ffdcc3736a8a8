#include "passes/arrays/update_in_place.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/dependences.h"
#include "ir/builder.h"
#include "passes/axes.h"
#include "passes/common.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// One Map for a Map that fills `array` and one that copies it elsewhere.
std::optional<Map> without_temporary(const Buffer& array, const Stmt& first, const Stmt& second) {
  const auto* fill = first.as<Map>();
  const auto* copy = second.as<Map>();
  if (fill == nullptr || copy == nullptr) return std::nullopt;
  const auto* filled = fill->body.as<Store>();
  const auto counters = aligned(copy->axes, fill->axes);
  if (filled == nullptr || !copy->body.is<Store>() || !counters) return std::nullopt;
  Store copied = *substitute(copy->body, *counters).as<Store>();
  if (filled->buffer != array || filled->atomic || copied.atomic ||
      copied.value != load(array, filled->indices))
    return std::nullopt;
  copied.value = filled->value;
  return Map{fill->axes, Stmt(copied, second.where())};
}

}  // namespace

Stmt with_narrow_copies(const Map& map, const analysis::Memory& memory,
                        const SourceLocation& where) {
  Builder builder(where);
  Store store = *map.body.as<Store>();
  // A load under a condition may lie out of bounds where that fails.
  bool guarded = false;
  walk(store.value, [&](const Expr& part) { guarded |= part.is(Op::IfElse); });
  if (guarded) return {map, where};
  Expr runs = boolean(true);
  for (const Axis& axis : map.axes) runs = both(runs, lt(axis.begin, axis.end));
  std::unordered_map<Expr, Expr> done;
  const auto copied = [&](const auto& self, const Expr& part) -> Expr {
    if (!memory.may_overlap(analysis::loaded_buffers(part), {store.buffer})) return part;
    if (done.contains(part)) return done[part];
    Axes used = map.axes;
    std::erase_if(used, [&](const Axis& axis) { return !uses(part, axis.var); });
    if (used.size() == map.axes.size()) {
      Exprs operands = part.operands();
      for (Expr& operand : operands) operand = self(self, operand);
      return done[part] = with_operands(part, operands);
    }
    const Exprs place = place_in(used);
    const Buffer copy = builder.allocate(store.buffer.name(), part.type(), shape_of(used));
    const Stmt fill(If{runs, Stmt(Store{copy, place, part}, where), {}}, where);
    builder.add(duplicate(map_over(used, fill, where)));
    return done[part] = load(copy, place);
  };
  store.value = copied(copied, store.value);
  builder.add(Map{map.axes, Stmt(store, where)});
  return builder.finish();
}

Function update_in_place(const Function& function, Remarks& remarks) {
  const analysis::Memory memory(function);
  const analysis::Dependences dependences(memory);
  return function.with_body(rewrite(function.body, [&](const Stmt& scope) {
    if (!scope.is<Seq>()) return scope;
    Stmts stmts = statements(scope);
    for (size_t at = 0; at + 2 < stmts.size(); ++at) {
      const auto* array = stmts[at].as<Allocate>();
      if (array == nullptr || array->buffer.rank() < 2) continue;
      const auto map = without_temporary(array->buffer, stmts[at + 1], stmts[at + 2]);
      if (!map) continue;
      const SourceLocation where = stmts[at + 2].where();
      const Stmt update = with_narrow_copies(*map, memory, where);
      const Stmt in_place = statements(update).back();
      if (dependences.carried(map->axes, in_place.as<Map>()->body)) continue;
      const Stmt later =
          seq({update, seq({stmts.begin() + static_cast<ptrdiff_t>(at) + 3, stmts.end()})});
      if (free_symbols(later).buffers.contains(array->buffer)) continue;
      remarks.done(where, fmt::format("copies only the rows or columns of {} that it needs",
                                      describe(map->body.as<Store>()->buffer)));
      stmts[at] = stmts[at + 1] = {};
      stmts[at + 2] = update;
    }
    return seq(stmts);
  }));
}

}  // namespace treadle::passes
