// The subscripts of containers.h.

#include <algorithm>

#include "frontend/python/core/box.h"
#include "frontend/python/core/constants.h"
#include "frontend/python/core/program.h"
#include "frontend/python/flow/join.h"
#include "frontend/python/language/attributes.h"
#include "frontend/python/language/calls.h"
#include "frontend/python/language/containers.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/flat.h"
#include "frontend/python/numpy/indexing.h"

namespace treadle::python {
namespace {

/// A position in a sequence, checked and counted from its start.
Expr position_in(const Value& sequence, const Value& index, const Expr& length) {
  const Expr i = settled(to_index(index));
  check(within(i, -length, length), "IndexError", {"{} index out of range", {type_name(sequence)}});
  return wrapped(i, length);
}

std::vector<int64_t> positions_in(const Slice& slice, const Expr& length) {
  const Span span = span_of(slice, length);
  const auto known = [](const Expr& x) { return constant_of(x, "a slice of a tuple or a list"); };
  std::vector<int64_t> positions(known(span.length));
  for (int64_t k = 0; k < std::ssize(positions); ++k)
    positions[k] = known(span.start + k * span.step);
  return positions;
}

/// Whether a choice among the items at run time loses nothing that unrolling would keep.
bool are_alike(const Values& items) {
  return std::ranges::all_of(items, [&](const Value& item) {
    if (const auto* tuple = item.as<Tuple>(); tuple && items[0].is<Tuple>()) {
      return tuple->items.size() == items[0].as<Tuple>()->items.size() && are_alike(tuple->items);
    }
    const auto* array = item.as<Array>();
    const auto* first = items[0].as<Array>();
    if (array && first) return array->type() == first->type() && array->shape() == first->shape();
    return (item.is<Number>() || item.is<Choice>()) && first == nullptr;
  });
}

/// `body` at the constant that `position` equals, from `begin` up to `end`.
Value at_each(const Expr& position, int64_t begin, int64_t end, FunctionRef<Value(int64_t)> body) {
  if (end - begin == 1) return body(begin);
  const int64_t middle = (begin + end) / 2;
  return branch(
      lt(position, middle), [&] { return at_each(position, begin, middle, body); },
      [&] { return at_each(position, middle, end, body); });
}

Value at_position(const Value& owner, const Value& index, FunctionRef<Value(int64_t)> body) {
  const Values& items = *fixed_items(owner);
  const Expr position = settled(position_in(owner, index, items.size()));
  if (position.constant() == nullptr && !items.empty() && are_alike(items)) {
    return at_each(position, 0, std::ssize(items), body);
  }
  const int64_t known = constant_of(position, "an index into unlike items");
  if (known < 0 || known >= std::ssize(items)) fail("IndexError", "index out of range");
  return body(known);
}

Value fixed_item(const Value& owner, const Value& index) {
  const Values items = *fixed_items(owner);
  const auto* slice = index.as<Slice>();
  if (slice == nullptr) return at_position(owner, index, [&](int64_t k) { return items[k]; });
  Values chosen;
  for (const int64_t k : positions_in(*slice, items.size())) chosen.push_back(items[k]);
  return owner.is<Tuple>() ? Tuple{chosen} : new_list(chosen);
}

Value growing_item(const Value& owner, const Growing& list, const Value& index) {
  if (!index.is<Slice>()) return item_of(list, position_in(owner, index, list.length));
  const Array rows = to_array(read_index(rows_of(list), index)).copy().stored();
  return Container{Container::List, new_box("list", Growing{rows, rows.extent(0), list.python})};
}

Value object_item(const Object& owner, const Value& index) {
  for (const char* name : {"mgrid", "ogrid", "r_", "c_", "s_"}) {
    if (owner.object.is(object_at(std::string("numpy.") + name))) return np(name, {index});
  }
  if (!is_plain_value(owner.object)) unsupported("a subscript of a " + type_name(owner));
  return fold_call(owner.object.attr("__getitem__"), {{index}});
}

Value item_at(const Value& owner, const Value& index) {
  if (const auto* array = owner.as<Array>()) {
    return array->flat_of() ? read_flat(*array->flat_of(), index) : read_index(*array, index);
  }
  if (const auto method = special_method(owner, "__getitem__")) return call(*method, {{index}});
  if (fixed_items(owner) != nullptr) return fixed_item(owner, index);
  if (const Growing* list = growing_items(owner)) return growing_item(owner, *list, index);
  if (const auto* object = owner.as<Object>()) return object_item(*object, index);
  if (const auto* dict = owner.as<Container>(); dict && dict->sort == Container::Dict) {
    if (auto value = find_entry(owner, index)) return *value;
    fail("KeyError", nb::str(to_constant(index).value_or(nb::none())).c_str());
  }
  if (const auto* range = owner.as<Range>()) {
    const Expr length = length_of(owner);
    if (!index.is<Slice>()) return range->start + position_in(owner, index, length) * range->step;
    const Span span = span_of(*index.as<Slice>(), length);
    const Expr start = range->start + span.start * range->step;
    const Expr step = span.step * range->step;
    return Range{start, start + span.length * step, step};
  }
  if (owner.is<Number>() && !owner.as<Number>()->python) return read_index(to_array(owner), index);
  fail("TypeError", {"'{}' object is not subscriptable", {type_name(owner)}});
}

void set_fixed_item(const Value& owner, const Value& index, const Value& value) {
  const BoxPtr& box = owner.as<Container>()->box;
  Values items = *fixed_items(owner);
  materialise(value, box->name);
  if (const auto* slice = index.as<Slice>()) {
    const std::vector<int64_t> positions = positions_in(*slice, items.size());
    const Values given = items_of(value);
    if (given.size() != positions.size()) unsupported("a change of a list's length by a slice");
    for (size_t k = 0; k < given.size(); ++k) items[positions[k]] = given[k];
    return set(box, Tuple{items});
  }
  at_position(owner, index, [&](int64_t k) {
    Values changed = items;
    changed[k] = value;
    set(box, Tuple{changed});
    return Value();
  });
}

void set_item_at(const Value& owner, const Value& index, const Value& value) {
  const auto* container = owner.as<Container>();
  if (const auto* array = owner.as<Array>()) {
    array->flat_of() ? write_flat(*array->flat_of(), index, value)
                     : write_index(*array, index, value);
  } else if (const auto method = special_method(owner, "__setitem__")) {
    call(*method, {{index, value}});
  } else if (container != nullptr && container->sort == Container::Dict) {
    set_entry(owner, index, value);
  } else if (const Growing* list = growing_items(owner)) {
    if (index.is<Slice>())
      unsupported("an assignment to a slice of a list that has grown at run time");
    set_row(*container, position_in(owner, index, list->length), value);
  } else if (as_list(owner) != nullptr) {
    set_fixed_item(owner, index, value);
  } else {
    fail("TypeError", {"'{}' object does not support item assignment", {type_name(owner)}});
  }
}

/// An array takes a choice of integers as an index without a path for each.
Value dispatch_subscript(const Value& owner, const Value& index,
                         FunctionRef<Value(const Value&, const Value&)> body) {
  if (index.is<Choice>() && index.as<Choice>()->all_numbers()) {
    return dispatch_contents(owner, [&](const Value& chosen) { return body(chosen, index); });
  }
  return dispatch_contents({owner, index},
                           [&](const Values& chosen) { return body(chosen[0], chosen[1]); });
}

}  // namespace

Value get_item(const Value& owner, const Value& index) {
  return dispatch_subscript(
      owner, index, [](const Value& chosen, const Value& where) { return item_at(chosen, where); });
}

void set_item(const Value& owner, const Value& index, const Value& value) {
  dispatch_subscript(owner, index, [&](const Value& chosen, const Value& where) {
    set_item_at(chosen, where, value);
    return Value();
  });
}

void update_item(const Value& owner, const Value& index, FunctionRef<Value(const Value&)> update) {
  materialise(index, "index");
  const Value old = get_item(owner, index);
  // A view, or an array in a list, is changed in place; what an index array picks is a copy.
  const bool is_shared = old.is<Array>() && old.as<Array>()->is_stored();
  const Value result = update(old);
  if (!is_shared || !result.same_as(old)) set_item(owner, index, result);
}

}  // namespace treadle::python
