#include "targets/cuda/schedule/stencils/tile_flow.h"

#include <algorithm>

namespace treadle::cuda {
namespace {

void for_each_use(const Stencil::Value& user, FunctionRef<void(size_t, const Offset&)> visit) {
  if (user.outside) visit(*user.outside, {});
  user.for_each_load(visit);
}

/// Works back from the outputs, computing each value as late as its users allow.
void schedule_planes(const Stencil& stencil, Flow& flow) {
  std::vector<Flow::Held>& held = flow.held;
  std::vector<int64_t> first(held.size(), 0);
  std::vector<bool> used(held.size());
  for (const size_t output : stencil.outputs) used[output] = true;
  for (size_t v = held.size(); v-- > 0;) {
    // A plane is loaded one turn before it is used, so that the wait for it is hidden.
    if (!stencil.values[v].expr) ++held[v].lead;
    const int64_t ahead = stencil.values[v].has_border ? 1 : 0;
    flow.warm_up = std::max(flow.warm_up, held[v].lead + ahead - first[v]);
    for_each_use(stencil.values[v], [&](size_t input, const Offset& at) {
      const int64_t lead = held[v].lead + at[Plane];
      held[input].lead = used[input] ? std::max(held[input].lead, lead) : lead;
      used[input] = true;
      first[input] = std::min(first[input], first[v] + at[Plane]);
    });
  }
  for (const size_t output : stencil.outputs) held[output].window = held[output].lead + 1;
}

}  // namespace

void Flow::Margin::include(const Offset& offset) {
  up = std::max(up, -offset[Row]);
  down = std::max(down, offset[Row]);
  left = std::max(left, -offset[Column]);
  right = std::max(right, offset[Column]);
}

Flow::Flow(const Stencil& stencil) : held(stencil.values.size()), exchanges(held.size()) {
  if (stencil.rank() == dimensions.size()) schedule_planes(stencil, *this);
  Exchange wanted;
  std::vector<std::vector<Sheet>> needs(held.size());
  for (size_t v = 0; v < held.size(); ++v) {
    types.push_back(stencil.values[v].field.type());
    for_each_use(stencil.values[v], [&](size_t input, const Offset& at) {
      const Sheet read = sheet(v, input, at);
      held[input].window = std::max(held[input].window, read.second + 1);
      held[input].margin.include(at);
      if (at[Row] == 0) return;
      wanted[read].include(at);
      needs[v].push_back(read);
    });
  }
  // A barrier that one value needs serves for all that is ready by then.
  for (size_t v = 0; v < held.size(); ++v) {
    if (std::ranges::none_of(needs[v], [&](const Sheet& each) { return wanted.contains(each); }))
      continue;
    for (const auto& [each, margin] : wanted) {
      if (each.first < v || each.second > 0) exchanges[v][each] = margin;
    }
    for (const auto& [each, margin] : exchanges[v]) wanted.erase(each);
  }
}

std::map<ir::Type, int64_t> Flow::exchanged_elements() const {
  std::map<ir::Type, int64_t> most;
  for (const Exchange& exchange : exchanges) {
    std::map<ir::Type, int64_t> counts;
    for (const auto& [each, margin] : exchange) {
      const ir::Type type = types[each.first];
      most[type] = std::max(most[type], counts[type] += margin.up + margin.down);
    }
  }
  return most;
}

int64_t Flow::barriers() const {
  return std::ranges::count_if(exchanges, [](const Exchange& each) { return !each.empty(); });
}

}  // namespace treadle::cuda
