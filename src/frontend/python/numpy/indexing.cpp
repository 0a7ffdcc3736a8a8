#include "frontend/python/numpy/indexing.h"

#include <algorithm>

#include "frontend/python/core/program.h"
#include "frontend/python/flow/join.h"
#include "frontend/python/language/containers.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/shapes.h"

namespace treadle::python {
namespace {

/// An item of a subscript as None, the ellipsis, a Slice, an integer or an Array.
Value plain_item(const Value& item) {
  if (item.is_none() || item.is<Slice>() || is_ellipsis(item)) return item;
  if (const auto number = as_number(item); number && is_integer(number->type()))
    return to_index(item);
  if (const auto number = as_number(item); number && number->type() == Type::Bool) {
    refuse("cannot compile a single bool in this subscript", "Use `if`, or convert it with int().");
  }
  if (item.is<Choice>() && !as_number(item)) return to_index(item);
  if (item.is<Array>() || item.is<Range>() || item.is<Tuple>() || as_list(item)) {
    const bool is_empty = fixed_items(item) && fixed_items(item)->empty();
    const Array array = to_array(item, is_empty ? std::optional(Type::Int64) : std::nullopt);
    return array.rank() == 0 ? plain_item(only_element(array)) : array;
  }
  fail("IndexError",
       "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) and integer or "
       "boolean "
       "arrays are valid indices");
}

/// A bool that is the whole subscript, as the mask that it is along a new first axis.
std::optional<Array> lone_bool_mask(const Value& index) {
  const auto number = as_number(index);
  if (!number || number->type() != Type::Bool) return std::nullopt;
  return filled({1}, number->expr);
}

int axes_taken(const Value& item) {
  if (item.is_none() || is_ellipsis(item)) return 0;
  const auto* array = item.as<Array>();
  return array && array->type() == Type::Bool ? array->rank() : 1;
}

/// A subscript, with its integers and slices applied.
struct Subscript {
  Subscript(const Array& array, const Value& index);

  bool is_one_mask() const { return picks.size() == 1 && picks[0].first.type() == Type::Bool; }

  /// A view whose first axes are those that the arrays pick along.
  std::optional<Array> view;
  /// The index arrays and masks, each with its first axis in the original.
  std::vector<std::pair<Array, int>> picks;
  int picked_axes = 0;
  /// How many of the other axes come first in the result.
  int position = 0;
  bool has_ellipsis = false;
};

Subscript::Subscript(const Array& array, const Value& index) {
  Values items = index.is<Tuple>() ? index.as<Tuple>()->items : Values{index};
  int taken = 0;
  for (Value& item : items) taken += axes_taken(item = plain_item(item));
  if (taken > array.rank()) {
    fail("IndexError", {"too many indices for array: array is {}-dimensional, but {} were indexed",
                        {array.rank(), taken}});
  }
  const auto ellipses = std::ranges::count_if(items, is_ellipsis);
  if (ellipses > 1) fail("IndexError", "an index can only have a single ellipsis ('...')");
  has_ellipsis = ellipses != 0;
  if (!has_ellipsis) items.emplace_back(Object{nb::ellipsis()});

  struct Kept {
    int axis;  // Negative for a new one.
    Expr step, length;
  };
  std::vector<Kept> front;
  std::vector<Kept> rest;
  Index origin(array.rank(), 0);
  int axis = 0;
  int runs = 0;  // Of neighbouring items that are arrays or integers.
  bool in_run = false;
  for (const Value& item : items) {
    const bool is_pick = item.is<Array>() || item.is<Number>();
    if (is_pick && !in_run) position = runs++ == 0 ? static_cast<int>(rest.size()) : 0;
    in_run = is_pick;
    if (item.is_none()) {
      rest.push_back({-1, 0, 1});
    } else if (const auto* slice = item.as<Slice>()) {
      const Span span = span_of(*slice, array.extent(axis));
      origin[axis] = span.start;
      rest.push_back({axis++, span.step, span.length});
    } else if (const auto* number = item.as<Number>()) {
      const Expr& n = array.extent(axis);
      for (const Expr& fits : {le(-n, number->expr), lt(number->expr, n)}) expect(fits);
      check(within(number->expr, -n, n), "IndexError",
            {"index {} is out of bounds for axis {} with size {}", {number->expr, axis, n}});
      origin[axis++] = wrapped(number->expr, n);
    } else {
      if (item.is<Array>()) picks.emplace_back(*item.as<Array>(), axis);
      for (int k = item.is<Array>() ? axes_taken(item) : array.rank() - taken; k > 0; --k, ++axis) {
        (item.is<Array>() ? front : rest).push_back({axis, 1, array.extent(axis)});
      }
    }
  }
  picked_axes = static_cast<int>(front.size());
  front.insert(front.end(), rest.begin(), rest.end());
  Exprs shape;
  for (const Kept& kept : front) shape.push_back(kept.length);
  view = array.view(shape, [&](const Index& i) {
    Index at = origin;
    for (size_t d = 0; d < i.size(); ++d) {
      if (front[d].axis >= 0) at[front[d].axis] = at[front[d].axis] + i[d] * front[d].step;
    }
    return at;
  });

  for (const auto& [mask, first] : picks) {
    for (int d = 0; mask.type() == Type::Bool && d < mask.rank(); ++d) {
      insist(
          eq(mask.extent(d), array.extent(first + d)), "IndexError",
          {"boolean index did not match indexed array along axis {}; size of axis is {} but size "
           "of corresponding boolean axis is {}",
           {first + d, array.extent(first + d), mask.extent(d)}});
    }
  }
}

/// The elements that index arrays pick.
class Picked {
 public:
  /// If `values` are to be written, the indices are copied: they may lie in the array itself.
  Picked(const Subscript& subscript, const Array& view, const Array* values = nullptr)
      : position_(subscript.position), others_(part(view.shape(), subscript.picked_axes)) {
    // Each with its axis in the original, unless it comes from a mask and needs no check.
    std::vector<std::pair<Array, std::optional<int>>> indices;
    for (const auto& [pick, axis] : subscript.picks) {
      if (pick.type() == Type::Bool) {
        for (const Array& found : true_indices(pick)) indices.emplace_back(found, std::nullopt);
      } else {
        indices.emplace_back(pick, axis);
      }
    }
    std::vector<Exprs> shapes;
    shapes.reserve(indices.size());
    for (const auto& [index, axis] : indices) shapes.push_back(index.shape());
    common_ = broadcast_shape(shapes, "IndexError");
    // NumPy objects to the values' shape before it looks at an index.
    if (values != nullptr) fitted(*values, shape());
    // Nor does it look at indices that broadcast to nothing.
    const bool picks_nothing = indices.size() > 1 && expect(eq(product(common_), 0));
    for (int d = 0; auto& [index, axis] : indices) {
      if (picks_nothing && is_integer(index.type())) {
        index = index.cast(Type::Int64);
      } else if (axis) {
        index = checked_indices(index, view.extent(d), *axis);
      }
      readers_.push_back(
          broadcast_reader(values != nullptr ? index.stored("indices") : index, common_));
      ++d;
    }
  }

  Exprs shape() const { return arranged(common_, others_); }

  /// The index into the view, for one into the result.
  Index source(const Index& i) const {
    const size_t end = position_ + common_.size();
    Index at;
    for (const Element& read : readers_) at.push_back(read(part(i, position_, end)));
    return joined(joined(at, part(i, 0, position_)), part(i, end));
  }

  /// The path that NumPy takes as it assigns `values`, which decides what a repeated index keeps.
  Path path_with(const Subscript& subscript, const Array& values) const {
    if (subscript.picks.size() == 1 && common_.size() == 1) return {};
    if (product(others_).integer() != 1 || values.rank() > std::ssize(shape())) return {};
    Arrays operands;
    for (const auto& [pick, axis] : subscript.picks) {
      if (pick.type() == Type::Bool) return {};
      operands.push_back(pick);
    }
    Array flat = at_least(values, static_cast<int>(shape().size()));
    for (size_t d = others_.size(); d-- > 0;)
      flat = at_along(flat, static_cast<int>(d < position_ ? d : d + common_.size()), 0);
    operands.push_back(flat);
    return path_through_memory(operands, static_cast<int>(common_.size()));
  }

  /// Calls `body` for each index into the result, in order along the index arrays.
  void in_order(const Path& path, FunctionRef<void(const Index&)> body, Index outer = {}) const {
    const Axes order = path.order.empty() ? first_axes(std::ssize(common_)) : path.order;
    if (outer.size() < order.size()) {
      return code().loop("k", 0, common_[order[outer.size()]],
                         [&](const Expr& k) { in_order(path, body, joined(outer, {k})); });
    }
    outer = picked(outer, inverse(order));
    for (const int axis : path.backwards) outer[axis] = common_[axis] - 1 - outer[axis];
    code().map(others_, [&](const Index& j) { body(arranged(outer, j)); });
  }

 private:
  Index arranged(const Index& picked, const Index& other) const {
    return joined(joined(part(other, 0, position_), picked), part(other, position_));
  }

  size_t position_;
  Exprs others_;
  Exprs common_;
  std::vector<Element> readers_;
};

/// The values to scatter, copied since they may lie in the target.
Element scattered(const Array& values, const Exprs& shape) {
  const Array fit = fitted(values, shape);
  return broadcast_reader(fit.rank() == 0 ? filled({}, only_element(fit).expr)
                                          : (fit.is_stored() ? fit.copy() : fit).stored("tmp"),
                          shape);
}

/// Writes through a mask without packing anything, if the values allow.
bool write_where(const Subscript& subscript, const Array& view, const Array& values) {
  const Array& mask = subscript.picks[0].first;
  const int others = view.rank() - mask.rank();
  const Exprs inner = part(view.shape(), mask.rank() + subscript.position);
  Element value;
  if (values.rank() <= others - subscript.position) {
    value = broadcast_reader(fitted(values, inner), view.shape());
  } else if (values.is_selected() && subscript.position == 0 && part(values.shape(), 1) == inner &&
             values.extent(0) == count_true(mask.shape(), mask.reader())) {
    value = values.selection()->element;
  } else {
    return false;
  }
  const auto element = [value, view, chosen = mask.reader(), rank = mask.rank()](const Index& i) {
    return select(chosen(part(i, 0, rank)), value(i), view.at(i));
  };
  assign(view, Array::lazy(view.type(), view.shape(), element));
  return true;
}

Array values_for(const Array& target, const Value& value, bool has_picks) {
  // Beside index arrays, one of NumPy's scalars is cast as an array is.
  const auto* number = value.as<Number>();
  if (has_picks && number && !number->python) return to_array(value, target.type());
  if (as_number(value) || value.is<Object>() || value.is_none()) {
    return filled({}, to_element(value, target.type()));
  }
  return to_array(value, target.type());
}

}  // namespace

Value read_index(const Array& array, const Value& index) {
  if (const auto mask = lone_bool_mask(index)) return read_index(expand_dims(array, 0), *mask);
  const Subscript subscript(array, index);
  const Array view = subscript.view.value_or(array);
  if (subscript.picks.empty()) return subscript.has_ellipsis ? view : from_array(view);
  if (subscript.is_one_mask() && subscript.position == 0) {
    const Array& mask = subscript.picks[0].first;
    const Selection rows{mask.shape(), mask.reader(), view.reader()};
    const Exprs shape =
        joined({count_true(rows.shape, rows.mask)}, part(view.shape(), mask.rank()));
    return Array::selected(view.type(), shape, rows);
  }
  const Picked picked(subscript, view.stored("tmp"));
  return view.gather(picked.shape(), [picked](const Index& i) { return picked.source(i); });
}

void write_index(const Array& array, const Value& index, const Value& value) {
  if (const auto mask = lone_bool_mask(index))
    return write_index(expand_dims(array, 0), *mask, value);
  if (value.is<Choice>() && !as_number(value)) {
    dispatch(value, [&](const Value& chosen) {
      write_index(array, index, chosen);
      return Value();
    });
    return;
  }
  const Subscript subscript(array.stored(), index);
  const Array view = subscript.view.value_or(array);
  const Array values = values_for(array, value, !subscript.picks.empty());
  if (subscript.picks.empty()) {
    if (view.rank() == 0 && values.rank() > 0 && !subscript.has_ellipsis) {
      fail("ValueError", "setting an array element with a sequence.");
    }
    return assign(view, values);
  }
  if (subscript.is_one_mask() && write_where(subscript, view, values)) return;
  const Picked picked(subscript, view, &values);
  const Path path = picked.path_with(subscript, value.is<Array>() ? *value.as<Array>() : values);
  const Element read = scattered(values, picked.shape());
  const auto put = [&](const Index& i) { view.put(picked.source(i), read(i)); };
  view.prepare_write();
  // A mask picks no element twice.
  subscript.is_one_mask() ? code().map(picked.shape(), put) : picked.in_order(path, put);
}

void combine_at(const Array& array, const Value& index, const Array& values,
                const std::function<Expr(const Expr&, const Expr&)>& combine,
                std::optional<Op> atomic) {
  const Subscript subscript(array.stored(), index);
  const Array view = subscript.view.value_or(array);
  if (subscript.picks.empty()) {
    const Element read = scattered(values, view.shape());
    view.prepare_write();
    return code().map(view.shape(),
                      [&](const Index& i) { view.put(i, combine(view.at(i), read(i))); });
  }
  const Picked picked(subscript, view, &values);
  const Element read = scattered(values, picked.shape());
  view.prepare_write();
  if (atomic && !view.place().part) {
    code().map(picked.shape(),
               [&](const Index& i) { view.put(picked.source(i), read(i), atomic); });
  } else {
    picked.in_order({}, [&](const Index& i) {
      view.put(picked.source(i), combine(view.at(picked.source(i)), read(i)));
    });
  }
}

}  // namespace treadle::python
