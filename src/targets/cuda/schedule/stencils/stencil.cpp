#include "targets/cuda/schedule/stencils/stencil.h"

#include <algorithm>

namespace treadle::cuda {

using namespace ir;

std::optional<int64_t> Stencil::Value::thickness(Dimension d) const {
  constexpr int64_t thickest_boundary = 4;
  const auto extent = range[d].extent().integer();
  return extent <= thickest_boundary ? extent : std::nullopt;
}

void Stencil::Value::for_each_load(FunctionRef<void(size_t, const Offset&)> visit) const {
  if (!expr) return;
  walk(expr, [&](const Expr& part) {
    const auto input = part.loaded() != nullptr ? inputs.find(*part.loaded()) : inputs.end();
    if (input != inputs.end()) visit(input->second, offset_of(part));
  });
}

Offset offset_of(const Expr& load) {
  Offset offset{};
  for (const Dimension d : dimensions) offset[d] = load[d].integer().value_or(0);
  return offset;
}

bool Stencil::is_thin(const Value& value) const {
  return value.outside && std::ranges::any_of(order, [&](Dimension d) {
           return value.thickness(d) && value.range[d].extent() != cover[d].extent();
         });
}

// A chain of dependences that passes a boundary several times gets no farther between the first
// time and the last than the boundary is thick. So a boundary counts once, and not in each step.
std::pair<int64_t, int64_t> Stencil::halo(Dimension d, int64_t count) const {
  const auto towards = [&](int64_t sign) {
    std::vector<int64_t> reach(values.size(), 0);
    int64_t once = 0;
    for (size_t v = values.size(); v-- > 0;) {
      const Value& value = values[v];
      if (value.outside) reach[*value.outside] = std::max(reach[*value.outside], reach[v]);
      const auto thickness = value.expr ? value.thickness(d) : std::nullopt;
      int64_t jump = 0;
      value.for_each_load([&](size_t input, const Offset& at) {
        const int64_t offset = sign * at[d];
        if (thickness && offset > 0) jump = std::max(jump, offset + *thickness - 1);
        reach[input] = std::max(reach[input], reach[v] + (thickness && offset > 0 ? 0 : offset));
      });
      once += jump;
    }
    return count * std::ranges::max(reach) + once;
  };
  return {towards(-1), towards(1)};
}

Stencil Stencil::unrolled(int count) const {
  Stencil result = *this;
  result.steps = count;
  for (int step = 1; step < count; ++step) {
    std::vector<size_t> copies = result.outputs;
    for (size_t v = outputs.size(); v < values.size(); ++v) {
      copies.push_back(result.values.size());
      Value& value = result.values.emplace_back(values[v]);
      value.step = step;
      for (auto& [name, input] : value.inputs) input = copies[input];
      if (value.outside) value.outside = copies[*value.outside];
    }
    for (size_t k = 0; k < outputs.size(); ++k) result.outputs[k] = copies[outputs[k]];
  }
  return result;
}

}  // namespace treadle::cuda
