#include "passes/loops/order_axes.h"

#include <algorithm>
#include <map>

#include "analysis/sizes.h"
#include "ir/visit.h"

namespace treadle::passes {
namespace {

using namespace ir;

bool independent_of(const Axes& inner, const Axes& outer) {
  return std::ranges::all_of(inner, [&](const Axis& axis) {
    if (axis.begin.reads_memory() || axis.end.reads_memory()) return false;
    return std::ranges::none_of(outer, [&](const Axis& each) {
      return uses(axis.begin, each.var) || uses(axis.end, each.var);
    });
  });
}

Map merged(Map map) {
  const auto* inner = map.body.as<Map>();
  if (inner == nullptr || inner->axes[0].schedule != Schedule::Unset ||
      !independent_of(inner->axes, map.axes))
    return map;
  map.axes.insert(map.axes.end(), inner->axes.begin(), inner->axes.end());
  return {map.axes, inner->body};
}

}  // namespace

Function order_axes(const Function& function, Remarks& /*remarks*/) {
  const analysis::Memory memory(function);
  const analysis::Sizes sizes(function);
  const auto ordered = [&](auto node, const SourceLocation& where) {
    if (node.axes.size() > 1) {
      const Stmt whole = node;
      std::multimap<double, Axis, std::greater<>> by_jumpiness;
      for (const Axis& axis : node.axes) {
        by_jumpiness.emplace(sizes.jumpiness(whole, axis.var, memory), axis);
      }
      node.axes.clear();
      for (const auto& [jumpiness, axis] : by_jumpiness) node.axes.push_back(axis);
    }
    return Stmt(std::move(node), where);
  };
  return function.with_body(rewrite(function.body, [&](const Stmt& stmt) {
    if (const auto* map = stmt.as<Map>();
        map != nullptr && map->axes[0].schedule == Schedule::Unset)
      return ordered(merged(*map), stmt.where());
    if (const auto* reduce = stmt.as<Reduce>()) return ordered(*reduce, stmt.where());
    return stmt;
  }));
}

}  // namespace treadle::passes
