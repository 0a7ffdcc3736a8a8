#include "frontend/python/language/iteration.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/python/core/constants.h"
#include "frontend/python/core/limits.h"
#include "frontend/python/core/program.h"
#include "frontend/python/flow/loops.h"
#include "frontend/python/language/attributes.h"
#include "frontend/python/language/calls.h"
#include "frontend/python/language/containers.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/indexing.h"

namespace treadle::python {
namespace {

/// How many steps from `low` stay below `high`. A count past int64 is one that no loop reaches.
Expr steps_below(const Expr& low, const Expr& high, const Expr& step) {
  const auto is_modest = [](const Expr& x) {
    return proves(within(x, -(int64_t{1} << 60), int64_t{1} << 60));
  };
  if (is_modest(low) && is_modest(high) && is_modest(step))
    return floor_div(high - low + step - 1, step);
  const auto wide = [](const Expr& x) { return cast(Type::UInt64, x); };
  const auto less = [](const Expr& a, const Expr& b) {
    return ir::apply(ir::Op::Sub, {a, b}, ir::Rule::Wraps);
  };
  const Expr last = floor_div(less(less(wide(high), wide(low)), wide(1)), wide(step));
  return select(lt(low, high), cast(Type::Int64, min(last, wide(INT64_MAX - 1))) + 1, 0);
}

Sequence range_sequence(const Range& range) {
  if (range.step.integer() == 1) return {range.start, range.stop, [](const Expr& i) { return i; }};
  const Expr& step = range.step;
  const Expr upwards = steps_below(range.start, range.stop, step);
  const Expr downwards = steps_below(range.stop, range.start, -step);
  const std::optional<bool> rises = decide(lt(0, step));
  const Expr count = !rises   ? select(lt(0, step), upwards, downwards)
                     : *rises ? upwards
                              : downwards;
  return {0, simplified(count), [range](const Expr& k) { return range.start + k * range.step; }};
}

Sequence fixed_sequence(const Values& items) {
  const auto at = [items](const Expr& k) { return items[constant_of(k, "a position")]; };
  return {0, items.size(), at, true};
}

Sequence list_sequence(const Value& list) {
  const Expr length = length_of(list);
  const auto at = [list, length](const Expr& k) {
    if (has_choice_of_contents(list) || length_of(list) != length) {
      unsupported("a loop over a list whose length changes meanwhile");
    }
    return growing_items(list) ? item_of(*growing_items(list), k) : get_item(list, k);
  };
  const Values* items = fixed_items(list);
  const bool is_long =
      items && items->size() > few_items && std::ranges::all_of(*items, &Value::is<Number>);
  return {0, length, at, items != nullptr && !is_long};
}

}  // namespace

Value new_iterator(std::function<void(Consumer)> produce) {
  return Iterator{std::nullopt, std::move(produce), new_box("iterator", {})};
}

void use_up(const Iterator& iterator) {
  if (!iterator.used->value().is_none()) {
    refuse("cannot compile a second use of an iterator", "Make it anew, or make a list of it.");
  }
  set(iterator.used, true);
}

Sequence to_sequence(const Value& iterable) {
  if (const auto* range = iterable.as<Range>()) return range_sequence(*range);
  if (const auto method = special_method(iterable, "__iter__"))
    return to_sequence(call(*method, {}));
  if (const auto* tuple = iterable.as<Tuple>()) return fixed_sequence(tuple->items);
  if (as_list(iterable) != nullptr) return list_sequence(iterable);
  if (const auto* array = iterable.as<Array>()) {
    if (array->rank() == 0) fail("TypeError", "iteration over a 0-d array");
    const auto at = [rows = array->stored()](const Expr& k) { return row_of(rows, k); };
    return {0, array->extent(0), at};
  }
  if (const auto* iterator = iterable.as<Iterator>()) {
    if (!iterator->sequence) return list_sequence(list_of(iterable));
    use_up(*iterator);
    return *iterator->sequence;
  }
  if (const auto* dict = iterable.as<Container>(); dict && dict->sort == Container::Dict) {
    return to_sequence(call(get_attribute(iterable, "keys"), {}));
  }
  if (const auto* object = iterable.as<Object>()) {
    if (!is_plain_value(object->object)) unsupported("a loop over a " + type_name(iterable));
    return to_sequence(fold_call(object_at("tuple"), {{iterable}}));
  }
  if (iterable.is<Choice>()) unsupported("a loop over a " + type_name(iterable));
  fail("TypeError", {"'{}' object is not iterable", {type_name(iterable)}});
}

Values items_of(const Value& iterable) {
  if (const Values* items = fixed_items(iterable)) return *items;
  const Sequence sequence = to_sequence(iterable);
  const int64_t count = constant_of(sequence.length(), "a sequence with a length");
  if (count > limits::items) {
    refuse(fmt::format("cannot compile a tuple of more than {} items", limits::items),
           "Use an array.");
  }
  Values items;
  for (int64_t k = 0; k < count; ++k) items.push_back(sequence.at(sequence.begin + k));
  return items;
}

Values exactly(const Value& iterable, int64_t count) {
  // The rows of a lazy array are computed one by one, with no buffer for them all.
  const auto* array = iterable.as<Array>();
  const bool is_lazy = array && array->rank() > 1 && !array->is_stored();
  const Sequence sequence =
      is_lazy ? Sequence{0, array->extent(0), [&](const Expr& k) { return row_of(*array, k); }}
              : to_sequence(iterable);
  const Expr length = sequence.length();
  check(le(length, count), "ValueError", {"too many values to unpack (expected {})", {count}});
  check(le(count, length), "ValueError",
        {"not enough values to unpack (expected {}, got {})", {count, length}});
  Values items;
  for (int64_t k = 0; k < count; ++k) items.push_back(sequence.at(sequence.begin + k));
  return items;
}

void for_each_item(const Value& iterable, Consumer consumer) {
  for_each(iterable, [&](const Value& item, Exits) { consumer(item); },
           {.unroll_up_to = few_items});
}

Expr length_of(const Value& value) {
  return to_index(dispatch_contents(value, [](const Value& chosen) -> Value {
    if (const Expr length = chosen.is<Iterator>() ? Expr() : known_length(chosen)) return length;
    if (const auto method = special_method(chosen, "__len__")) return call(*method, {});
    if (chosen.is<Container>()) return Expr(entries_of(chosen).size());
    if (chosen.is<Object>()) return fold_call(object_at("len"), {{chosen}});
    fail("TypeError", {"object of type '{}' has no len()", {type_name(chosen)}});
  }));
}

Expr known_length(const Value& iterable) {
  if (const Values* items = fixed_items(iterable)) return items->size();
  if (const Growing* list = growing_items(iterable)) return list->length;
  if (const auto* range = iterable.as<Range>()) return range_sequence(*range).length();
  if (const auto* array = iterable.as<Array>(); array && array->rank() > 0) return array->extent(0);
  const auto* iterator = iterable.as<Iterator>();
  return iterator && iterator->sequence ? iterator->sequence->length() : Expr();
}

bool has_choice_of_contents(const Value& value) {
  return as_list(value) != nullptr && as_list(value)->box->value().is<Choice>();
}

Value dispatch_contents(const Values& values, FunctionRef<Value(const Values&)> body) {
  return dispatch(values, [&](const Values& chosen) {
    const auto list = std::ranges::find_if(chosen, has_choice_of_contents);
    if (list == chosen.end()) return body(chosen);
    const BoxPtr& box = as_list(*list)->box;
    return dispatch(Value(box->value()), [&](const Value& contents) {
      set(box, contents);
      return dispatch_contents(chosen, body);
    });
  });
}

Value dispatch_contents(const Value& value, FunctionRef<Value(const Value&)> body) {
  return dispatch_contents(Values{value}, [&](const Values& chosen) { return body(chosen[0]); });
}

}  // namespace treadle::python
