#include "passes/axes.h"

#include <algorithm>

namespace treadle::passes {

using namespace ir;

Axes chained(Axes first, const Axes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Exprs shape_of(const Axes& axes) {
  Exprs shape;
  for (const Axis& axis : axes) shape.push_back(max(axis.extent(), 0));
  return shape;
}

Exprs place_in(const Axes& axes) {
  Exprs place;
  for (const Axis& axis : axes) place.push_back(axis.var - axis.begin);
  return place;
}

std::optional<Substitution> aligned(const Axes& from, const Axes& to) {
  if (from.size() != to.size()) return std::nullopt;
  Substitution counters;
  for (size_t d = 0; d < from.size(); ++d) {
    if (from[d].extent() != to[d].extent() || from[d].begin.reads_memory() ||
        to[d].begin.reads_memory() || to[d].end.reads_memory()) {
      return std::nullopt;
    }
    counters[from[d].var] = to[d].var - to[d].begin + from[d].begin;
  }
  return counters;
}

std::optional<std::vector<Var>> covering_counters(Axes axes, const Exprs& indices,
                                                  const Exprs& shape) {
  std::vector<Var> counters;
  for (size_t d = 0; d < shape.size(); ++d) {
    const auto axis = std::ranges::find_if(axes, [&](const Axis& each) {
      return indices[d] == each.var && each.begin == 0 && each.end == shape[d];
    });
    if (axis != axes.end()) {
      counters.push_back(axis->var);
      axes.erase(axis);
    } else if (shape[d] == 1) {
      counters.emplace_back("unit");
    } else {
      return std::nullopt;
    }
  }
  return axes.empty() ? std::optional(counters) : std::nullopt;
}

}  // namespace treadle::passes
