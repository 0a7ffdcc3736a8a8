// The dicts of containers.h, and the methods of all containers.

#include <algorithm>

#include "frontend/python/core/constants.h"
#include "frontend/python/core/program.h"
#include "frontend/python/core/state.h"
#include "frontend/python/flow/join.h"
#include "frontend/python/language/containers.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/operators.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/convert.h"

namespace treadle::python {
namespace {

const Values& pairs_in(const Value& dict) {
  const auto* container = dict.as<Container>();
  if (container == nullptr || container->sort == Container::List) {
    fail("TypeError", {"'{}' object is not a mapping", {type_name(dict)}});
  }
  const auto* pairs = container->box->value().as<Tuple>();
  if (pairs == nullptr) {
    throw NotConstant("cannot compile a dict whose keys depend on the path taken",
                      "Give it all its keys ahead of the branch or the loop.", now());
  }
  return pairs->items;
}

nb::object constant_key(const Value& key) {
  if (auto constant = to_constant(key)) return *constant;
  for (const Value& part : key.is<Tuple>() ? key.as<Tuple>()->items : Values{key}) {
    if (const auto* number = part.as<Number>()) constant_of(number->expr, "a key");
  }
  if (auto constant = to_constant(key)) return *constant;
  throw NotConstant("cannot compile a key that is known only at run time",
                    "Use constants as keys, or an array in place of the dict.", now());
}

size_t position_of(const Value& dict, const Value& key) {
  const nb::object wanted = constant_key(key);
  const Values& pairs = pairs_in(dict);
  const auto has_key = [&](const Value& pair) {
    return constant_key(pair.as<Tuple>()->items[0]).equal(wanted);
  };
  return std::ranges::find_if(pairs, has_key) - pairs.begin();
}

const BoxPtr& box_of(const Call& c) { return c[0].as<Container>()->box; }

Value column(const Value& dict, size_t which) {
  Values values;
  for (const Value& pair : pairs_in(dict)) values.push_back(pair.as<Tuple>()->items[which]);
  return Tuple{values};
}

Value dict_pop(const Call& c) {
  Values pairs = pairs_in(c[0]);
  const size_t k = position_of(c[0], c["key"]);
  const Values& fallback = c["default"].as<Tuple>()->items;
  if (k == pairs.size()) return fallback.empty() ? get_item(c[0], c["key"]) : fallback[0];
  Value value = pairs[k].as<Tuple>()->items[1];
  pairs.erase(pairs.begin() + static_cast<ptrdiff_t>(k));
  set(box_of(c), Tuple{pairs});
  return value;
}

Value dict_update(const Call& c) {
  for (const auto& [key, value] : entries_of(dict_of(c[1]))) set_entry(c[0], key, value);
  return {};
}

/// Changes a list whose length is known.
Value edit(const Call& c, FunctionRef<void(Values&)> change) {
  if (fixed_items(c[0]) == nullptr) unsupported("this method of a list that has grown at run time");
  Values items = *fixed_items(c[0]);
  change(items);
  set(box_of(c), Tuple{items});
  return {};
}

Value list_pop(const Call& c) {
  check(lt(0, length_of(c[0])), "IndexError", "pop from empty list");
  Value item = get_item(c[0], c["index"]);
  if (const Growing* list = growing_items(c[0]); list && integer_of(c["index"]) == -1) {
    // The next append writes over its row.
    if (item.is<Array>()) item = item.as<Array>()->copy().stored();
    set(box_of(c), Growing{list->storage, list->length - 1, list->python});
    return item;
  }
  const int64_t k = constant_of(to_index(c["index"]), "an index to pop");
  edit(c, [&](Values& items) { items.erase((k < 0 ? items.end() : items.begin()) + k); });
  return item;
}

Value list_insert(const Call& c) {
  return edit(c, [&](Values& items) {
    const int64_t size = std::ssize(items);
    const int64_t k = std::clamp(constant_of(to_index(c["index"]), "an index"), -size, size);
    items.insert((k < 0 ? items.end() : items.begin()) + k, c["item"]);
  });
}

Value list_append(const Call& c) {
  append(*as_list(c[0]), c[1]);
  return {};
}

Value list_extend(const Call& c) {
  const Value items = fixed_items(c[1]) ? Tuple{*fixed_items(c[1])} : c[1];
  for_each_item(items, [&](const Value& item) { append(*as_list(c[0]), item); });
  return {};
}

Value index_from(const Values& items, size_t first, const Value& wanted) {
  for (size_t k = first; k < items.size(); ++k) {
    const Expr equal = truth(operate("Eq", {items[k], wanted}));
    if (proves(negation(equal))) continue;
    return branch(
        equal, [&] { return Value(Expr(k)); }, [&] { return index_from(items, k + 1, wanted); });
  }
  fail("ValueError", "the value is not in the sequence");
}

Value sequence_index(const Call& c) { return index_from(items_of(c[0]), 0, c[1]); }

}  // namespace

Value new_dict() { return Container{Container::Dict, new_box(state().target, Tuple{})}; }

Value dict_of(const Value& pairs) {
  Value dict = new_dict();
  const auto* other = pairs.as<Container>();
  const bool is_dict = other != nullptr && other->sort == Container::Dict;
  for_each_item(is_dict ? Tuple{pairs_in(pairs)} : pairs, [&](const Value& pair) {
    const Values parts = exactly(pair, 2);
    set_entry(dict, parts[0], parts[1]);
  });
  return dict;
}

std::vector<std::pair<Value, Value>> entries_of(const Value& dict) {
  std::vector<std::pair<Value, Value>> entries;
  for (const Value& pair : pairs_in(dict)) {
    entries.emplace_back(pair.as<Tuple>()->items[0], pair.as<Tuple>()->items[1]);
  }
  return entries;
}

Keywords keywords_of(const Value& dict) {
  Keywords keywords;
  for (const auto& [key, value] : entries_of(dict)) {
    const auto text = text_of(key);
    if (!text) fail("TypeError", "keywords must be strings");
    keywords.emplace_back(*text, value);
  }
  return keywords;
}

std::optional<Value> find_entry(const Value& dict, const Value& key) {
  const size_t k = position_of(dict, key);
  if (k == pairs_in(dict).size()) return std::nullopt;
  return pairs_in(dict)[k].as<Tuple>()->items[1];
}

void set_entry(const Value& dict, const Value& key, const Value& value) {
  Values pairs = pairs_in(dict);
  const size_t k = position_of(dict, key);
  pairs.resize(std::max(pairs.size(), k + 1));
  pairs[k] = Tuple{{from_constant(constant_key(key)), value}};
  set(dict.as<Container>()->box, Tuple{pairs});
}

Builtins container_builtins() {
  using C = const Call&;
  constexpr int attribute = Builtin::Attribute;
  return {
      {"list.append", "self, item", list_append, Builtin::TakesChoices},
      {"list.extend", "self, iterable", list_extend},
      {"list.insert", "self, index, item", list_insert},
      {"list.pop", "self, index=-1", list_pop},
      {"list.index", "self, value", sequence_index},
      {"list.copy", "self", [](C c) { return get_item(c[0], Slice{}); }},
      {"list.clear", "self", [](C c) { return edit(c, [](Values& items) { items.clear(); }); }},
      {"list.reverse", "self",
       [](C c) { return edit(c, [](Values& x) { std::ranges::reverse(x); }); }},
      {"tuple.index", "self, value", sequence_index},
      {"dict.keys", "self", [](C c) { return column(c[0], 0); }},
      {"dict.values", "self", [](C c) { return column(c[0], 1); }},
      {"dict.items", "self", [](C c) { return Tuple{pairs_in(c[0])}; }},
      {"dict.get", "self, key, default=None",
       [](C c) { return find_entry(c[0], c[1]).value_or(c[2]); }},
      {"dict.pop", "self, key, *default", dict_pop},
      {"dict.update", "self, other", dict_update},
      {"dict.copy", "self", [](C c) { return dict_of(c[0]); }},
      {"slice.start", "self", [](C c) { return c[0].as<Slice>()->start; }, attribute},
      {"slice.stop", "self", [](C c) { return c[0].as<Slice>()->stop; }, attribute},
      {"slice.step", "self", [](C c) { return c[0].as<Slice>()->step; }, attribute},
  };
}

}  // namespace treadle::python
