#include "passes/masks/marked_rows.h"

#include "passes/common.h"

namespace treadle::passes {

using namespace ir;

void MarkedRows::add_length(const Expr& length, Builder& builder) {
  marks_[length] = builder.allocate("is_left", Type::Bool, {capacity_});
}

void MarkedRows::mark_all(const Expr& length, Builder& builder) {
  builder.map({capacity_},
              [&](const Exprs& i) { builder.store(marks_.at(length), i, boolean(true)); });
  marked_.insert(length);
}

const Buffer* MarkedRows::marks(const Expr& length) const {
  return marks_.contains(length) ? &marks_.at(length) : nullptr;
}

void MarkedRows::add_array(const Buffer& array, Builder& builder) {
  Exprs shape = memory_.layout(array)->shape;
  is_right_ &= *memory_.layout(array) == Layout::dense(shape);
  array_lengths_[array] = std::exchange(shape[0], capacity_);
  builder.add(Allocate{array, Layout::dense(shape)});
}

void MarkedRows::copy(const Buffer& target, const Buffer& source, const Expr& length,
                      Builder& builder) const {
  Exprs shape = memory_.layout(target)->shape;
  shape[0] = capacity_;
  builder.map(shape, [&](const Exprs& at) {
    builder.when(load(marks_.at(length), {at[0]}),
                 [&] { builder.store(target, at, load(source, at)); });
  });
}

void MarkedRows::check_element(const Buffer& array, const Exprs& indices) {
  const auto length = array_lengths_.find(array);
  const bool is_marked = length != array_lengths_.end();
  if (is_marked) {
    const auto counter = counter_lengths_.find(indices[0]);
    is_right_ &= counter != counter_lengths_.end() && counter->second == length->second;
  }
  for (size_t d = is_marked ? 1 : 0; d < indices.size(); ++d) check(indices[d]);
}

void MarkedRows::check(const Expr& expr) {
  if (!checked_.insert(expr).second) return;
  is_right_ &= !counter_lengths_.contains(expr);
  if (expr.loaded() != nullptr) return check_element(*expr.loaded(), expr.operands());
  for (const Expr& operand : expr.operands()) check(operand);
}

/// Widens an axis over a length with marks to all rows, and gives the test of its row.
Expr MarkedRows::exists(Axis& axis) {
  if (axis.begin != 0 || marks(axis.end) == nullptr) return boolean(true);
  const Expr length = counter_lengths_[axis.var] = std::exchange(axis.end, capacity_);
  is_right_ &= marked_.contains(length);
  return load(*marks(length), {axis.var});
}

Stmt MarkedRows::rewritten(const Stmt& stmt) {
  Builder builder(stmt.where());
  const auto* array = stmt.as<Allocate>();
  if (array != nullptr && array->buffer.rank() > 0 && marks(array->layout.shape[0]) != nullptr) {
    add_array(array->buffer, builder);
    return builder.finish();
  }
  if (const auto* store = stmt.as<Store>()) {
    check_element(store->buffer, store->indices);
    check(store->value);
    return stmt;
  }
  Axes axes = axes_of(stmt);
  Expr has_row = boolean(true);
  for (Axis& axis : axes) has_row = both(has_row, exists(axis));
  Stmt inner = map_children(stmt, [&](const Stmt& child) { return rewritten(child); });
  for_each_expr(stmt, [&](const Expr& expr) { check(expr); });
  for_each_buffer(stmt, [&](const Buffer& named) { is_right_ &= !array_lengths_.contains(named); });
  if (has_row.is_true()) return inner;

  const auto guarded = [&](const Stmt& body) { return Stmt(If{has_row, body, {}}, stmt.where()); };
  if (const auto* map = inner.as<Map>()) return {Map{axes, guarded(map->body)}, stmt.where()};
  if (const auto* loop = inner.as<Loop>())
    return {Loop{axes[0], guarded(loop->body)}, stmt.where()};
  is_right_ &= inner.is<Reduce>() && inner.as<Reduce>()->body.empty();
  if (!is_right_) return stmt;
  Reduce reduce{axes, {}, inner.as<Reduce>()->reductions};
  for (auto& [result, op, value] : reduce.reductions)
    value = if_else(has_row, value, identity(op, value.type()));
  return {reduce, stmt.where()};
}

void MarkedRows::add_packing(const Packing& packing, Builder& builder) {
  Axis axis = packing.axes[0];
  const Expr has_row = exists(axis);
  const Buffer& kept = *marks(packing.count);
  marked_.insert(packing.count);
  check(packing.mask);
  const Stmt body = builder.nested([&] {
    builder.store(kept, {axis.var}, if_else(has_row, packing.mask, boolean(false)));
    for (const auto& [target, inner, value] : packing.columns) {
      check(value);
      Axes others;
      for (size_t d = 0; d < inner.size(); ++d)
        others.push_back({inner[d], 0, memory_.layout(target)->shape[d + 1]});
      Exprs at = indices_of(others);
      at.insert(at.begin(), axis.var);
      builder.when(load(kept, {axis.var}), [&] {
        builder.add(map_over(others, Stmt(Store{target, at, value}, builder.location()),
                             builder.location()));
      });
    }
  });
  builder.add(duplicate(Stmt(Map{{axis}, body}, builder.location())));
}

}  // namespace treadle::passes
