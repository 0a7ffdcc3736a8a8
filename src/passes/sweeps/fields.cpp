// The fields and components of versions.h.

#include <algorithm>
#include <unordered_set>

#include "analysis/sizes.h"
#include "ir/linear.h"
#include "passes/sweeps/versions.h"

namespace treadle::passes {
namespace {

using namespace ir;

constexpr int64_t most_components = 27;
constexpr double fewest_places = 256;

/// Stands for the shape, so that arrays of one shape are taken alike.
Expr shape_key(const Exprs& shape) { return {Type::Int64, Op::Mul, shape}; }

}  // namespace

Exprs Field::indices(const Exprs& at) const {
  Exprs all = component;
  auto next = at.begin();
  for (Expr& index : all) {
    if (!index) index = *next++;
  }
  return all;
}

Components::Components(const Function& function, const analysis::Memory& memory) : memory_(memory) {
  const analysis::Sizes sizes(function);
  std::unordered_set<Expr> spatial;
  const auto meet = [&](const Buffer& array, const Exprs& indices, bool writes) {
    const Layout* layout = memory.layout(array);
    if (layout == nullptr || indices.size() < 2) return;
    const Exprs& shape = layout->shape;
    const auto shortest = std::ranges::min_element(
        shape, {}, [](const Expr& extent) { return extent.integer().value_or(INT64_MAX); });
    const int64_t count = shortest->integer().value_or(0);
    if (count < 1 || count > most_components ||
        sizes.count(product(shape)) < fewest_places * static_cast<double>(count)) {
      return;
    }
    const size_t d = shortest - shape.begin();
    const Expr& index = indices[d];
    if (index.constant() != nullptr) {
      if (writes) by_shape_[shape_key(shape)] = d;
    } else if (Linear::of(index).constant != 0) {
      spatial.insert(shape_key(shape));
    }
  };
  walk_exprs(function.body, [&](const Expr& expr) {
    if (expr.loaded() != nullptr) meet(*expr.loaded(), expr.operands(), false);
  });
  walk(function.body, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) meet(store->buffer, store->indices, true);
  });
  for (const Expr& shape : spatial) by_shape_.erase(shape);
}

std::optional<size_t> Components::dimension(const Buffer& array) const {
  const Layout* layout = memory_.layout(array);
  if (layout == nullptr || by_shape_.empty() || array.rank() < 2) return std::nullopt;
  const auto found = by_shape_.find(shape_key(layout->shape));
  return found == by_shape_.end() ? std::nullopt : std::optional(found->second);
}

bool Versions::is_whole(const Version& version) const {
  const Exprs& shape = fields_.at(version.field).layout.shape;
  for (size_t d = 0; d < shape.size(); ++d) {
    const Axis& axis = version.range[d];
    if (axis.begin != 0 || axis.end != shape[d] || version.steps[d] != 1) return false;
  }
  return true;
}

const Field* Versions::field(const Buffer& name) const {
  const auto found = fields_.find(name);
  return found == fields_.end() ? nullptr : &found->second;
}

std::vector<Buffer> Versions::fields_of(const Buffer& array) {
  const auto d = components_->dimension(array);
  std::vector<Buffer> names;
  for (int64_t k = 0; k < (d ? memory_->layout(array)->shape[*d].integer() : 1); ++k) {
    Exprs indices(array.rank(), k);
    names.push_back(field_at(array, indices));
  }
  return names;
}

bool Versions::is_local(const Buffer& field) const {
  return local_.contains(fields_.at(field).array);
}

bool Versions::picks_components(const Var& counter, const Stmt& body) const {
  bool picks = false;
  const auto meet = [&](const Buffer& array, const Exprs& indices) {
    const auto d = components_->dimension(array);
    picks |= d && uses(indices[*d], counter);
  };
  walk_exprs(body, [&](const Expr& expr) {
    if (expr.loaded() != nullptr) meet(*expr.loaded(), expr.operands());
  });
  walk(body, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) meet(store->buffer, store->indices);
  });
  return picks;
}

/// Takes the component out of `indices`. Null if it is not known.
Buffer Versions::field_at(const Buffer& array, Exprs& indices) {
  touched_.insert(array);
  const auto d = components_->dimension(array);
  if (d && indices[*d].constant() == nullptr) return {};
  Field field{array, *memory_->layout(array), Exprs(array.rank())};
  Buffer name = array;
  if (d) {
    const auto at = static_cast<ptrdiff_t>(*d);
    field.component[*d] = indices[*d];
    for (Exprs* list : {&indices, &field.layout.shape, &field.layout.strides})
      list->erase(list->begin() + at);
    Buffer& known = component_names_[{array, field.component[*d].integer().value_or(0)}];
    if (!known) known = Buffer(array.name(), array.type(), array.rank() - 1);
    name = known;
  }
  fields_.emplace(name, std::move(field));
  return name;
}

Buffer Versions::current(const Buffer& field) const {
  if (const auto found = latest_.find(field); found != latest_.end()) return found->second;
  return is_local(field) ? Buffer() : field;
}

}  // namespace treadle::passes
