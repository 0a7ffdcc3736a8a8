#include "regions/inspector.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "regions/readable.h"
#include "regions/sites.h"

namespace treadle::regions {
namespace {

using namespace ir;

/// No array has more elements, so no address overflows.
constexpr int64_t most_inspected = int64_t{1} << 40;

/// Which vectors it uses matters: this reads as much as the loops do.
template <class T>
#ifdef __x86_64__
__attribute__((target("avx2")))
#endif
std::pair<T, T>
extremes_by_vectors(const T* values, int64_t count) {
  T least = values[0];
  T most = values[0];
  for (int64_t k = 0; k < count; ++k) {
    least = std::min(least, values[k]);
    most = std::max(most, values[k]);
  }
  return {least, most};
}

template <class T>
std::pair<int64_t, int64_t> extremes(uintptr_t first, int64_t count, int64_t stride) {
  const auto* values = reinterpret_cast<const T*>(first);
#ifdef __x86_64__
  if (stride == 1 && __builtin_cpu_supports("avx2")) return extremes_by_vectors(values, count);
#endif
  std::pair<int64_t, int64_t> found{values[0], values[0]};
  for (int64_t k = 0; k < count; ++k) {
    found.first = std::min<int64_t>(found.first, values[k * stride]);
    found.second = std::max<int64_t>(found.second, values[k * stride]);
  }
  return found;
}

}  // namespace

struct Inspector::Box {
  std::vector<int64_t> first;
  std::vector<int64_t> count;
  bool known = true;

  bool empty() const { return std::ranges::count(count, 0) != 0; }
};

Inspector::Inspector(const Function& graph, const Settings& settings)
    : graph_(graph), settings_(settings), calculator_(scalars_of(graph)) {
  if (settings.indices.empty() && settings.rows.empty()) return;
  Sites sites(graph.body);
  const auto ranges = [&](int parameter, size_t dimensions, size_t indices_known) {
    const analysis::Intervals intervals(graph.body, contents_of(graph, settings, indices_known));
    const auto& array = std::get<ArrayParameter>(graph.parameters[parameter]);
    std::vector<Range> result;
    for (size_t d = 0; d < dimensions; ++d) {
      const auto all = reach_of(array, d, sites.accesses[array.buffer], intervals);
      result.push_back({calculator_.add(all.low), calculator_.add(all.extent())});
    }
    return result;
  };
  for (const auto& each : settings.indices) {
    of_indices_.push_back(ranges(each.array, 1, of_indices_.size()));
  }
  for (const auto& each : settings.rows) {
    of_rows_.push_back(ranges(each.array, each.levels.size(), of_indices_.size()));
  }
}

Inspector::Box Inspector::evaluate(const std::vector<Range>& ranges, const Inputs& inputs) const {
  const auto values = calculator_.values(inputs.scalars);
  Box box{.known = values.has_value()};
  for (size_t d = 0; box.known && d < ranges.size(); ++d) {
    box.first.push_back((*values)[ranges[d].first].integer);
    box.count.push_back((*values)[ranges[d].count].integer);
    box.known = box.count[d] < most_inspected && std::abs(box.first[d]) < most_inspected;
  }
  return box;
}

bool Inspector::scan(const Settings::Indices& indices, const Box& box, Inputs& inputs) const {
  if (box.empty()) return true;
  const auto& array = std::get<ArrayParameter>(graph_.parameters[indices.array]);
  const Type type = array.buffer.type();
  const int64_t stride = *array.layout.strides[0].integer();
  const uintptr_t first = inputs.origins[indices.array] + box.first[0] * stride * size_of(type);
  const uintptr_t end = first + ((box.count[0] - 1) * stride + 1) * size_of(type);
  if (first % size_of(type) != 0 || !is_readable(first, end)) return false;
  const auto find = type == Type::Int32    ? extremes<int32_t>
                    : type == Type::UInt32 ? extremes<uint32_t>
                                           : extremes<int64_t>;
  const auto [least, most] = find(first, box.count[0], stride);
  inputs.scalars[indices.least].integer = least;
  inputs.scalars[indices.least + 1].integer = most;
  return type != Type::UInt64 || least >= 0;
}

bool Inspector::follow(const Settings::Rows& rows, const Box& box, Inputs& inputs) const {
  if (box.empty()) return true;
  const size_t depth = rows.levels.size();
  // Where each row starts, and in units of those the distance between neighbours of each level.
  std::vector<uintptr_t> starts{inputs.origins[rows.array]};
  for (size_t d = 0; d < depth; ++d) {
    const auto [stride, offset, parameter] = rows.levels[d];
    std::vector<uintptr_t> next;
    for (const uintptr_t table : starts) {
      const uintptr_t first = table + box.first[d] * stride;
      const uintptr_t end = first + (box.count[d] - 1) * stride + sizeof(void*);
      if (!is_readable(first, end)) return false;
      if (d == 0) inputs.homes[rows.array] = {first, end};
      for (uintptr_t at = first; at < end; at += stride) {
        std::memcpy(&next.emplace_back(), reinterpret_cast<const void*>(at), sizeof(void*));
        next.back() += offset;
      }
    }
    starts = std::move(next);
  }
  const int64_t size =
      size_of(std::get<ArrayParameter>(graph_.parameters[rows.array]).buffer.type());
  inputs.origins[rows.array] = starts[0];
  size_t apart = 1;
  for (size_t d = depth; d-- > 0; apart *= box.count[d]) {
    const auto bytes = static_cast<int64_t>(box.count[d] > 1 ? starts[apart] - starts[0] : 0);
    // Where the later levels are evenly spaced, their first rows speak for all.
    const size_t group = apart * box.count[d];
    for (size_t first = 0; first < starts.size(); first += group) {
      for (size_t k = first + apart; k < first + group; k += apart) {
        if (starts[k] != starts[k - apart] + bytes) return false;
      }
    }
    if (bytes % size != 0) return false;
    inputs.scalars[rows.levels[d].parameter].integer = bytes / size;
    inputs.origins[rows.array] -= static_cast<uintptr_t>(box.first[d]) * bytes;
  }
  return true;
}

Inputs Inspector::inspect(std::span<const __treadle_argument> arguments) const {
  Inputs inputs;
  for (size_t k = 0; k < arguments.size(); ++k) {
    const auto* var = std::get_if<Var>(&graph_.parameters[k]);
    const auto address = reinterpret_cast<uintptr_t>(arguments[k].__treadle_address);
    inputs.scalars.push_back(
        var != nullptr ? Scalar::read(var->type(), &arguments[k].__treadle_value) : Scalar());
    inputs.origins.push_back(address);
    inputs.homes.push_back({address, address + arguments[k].__treadle_size});
  }
  const auto name = [&](int k) { return get<ArrayParameter>(graph_.parameters[k]).buffer.name(); };
  for (size_t k = 0; k < of_indices_.size(); ++k) {
    const Box box = evaluate(of_indices_[k], inputs);
    if (box.known && scan(settings_.indices[k], box, inputs)) continue;
    return {.refusal = fmt::format("the indices in '{}' cannot be bounded",
                                   name(settings_.indices[k].array))};
  }
  for (size_t k = 0; k < of_rows_.size(); ++k) {
    const Box box = evaluate(of_rows_[k], inputs);
    if (box.known && follow(settings_.rows[k], box, inputs)) continue;
    return {.refusal = fmt::format("the rows of '{}' are not evenly spaced",
                                   name(settings_.rows[k].array))};
  }
  return inputs;
}

}  // namespace treadle::regions
