#pragma once

#include <optional>

#include "frontend/python/core/array.h"
#include "frontend/python/core/value.h"

/// Tuples, lists and dicts, and subscripts of anything.
namespace treadle::python {

Value get_item(const Value& owner, const Value& index);
void set_item(const Value& owner, const Value& index, const Value& value);
/// `owner[index] = update(owner[index])`, where `update` may work in place.
void update_item(const Value& owner, const Value& index, FunctionRef<Value(const Value&)> update);

Value new_list(Values items);
/// Null unless `value` is a list.
const Container* as_list(const Value& value);
/// The items of a tuple, or of a list whose length is known; otherwise null.
const Values* fixed_items(const Value& value);
/// Null unless `value` is a list that has grown at run time.
const Growing* growing_items(const Value& value);
void append(const Container& list, const Value& item);
/// A list of the items. `length` is how many there will be, if that is known.
Value list_of(const Value& iterable, const Expr& length = {});
/// The items as the rows of an array.
Array rows_of(const Growing& list);
Value item_of(const Growing& list, const Expr& position);
void set_row(const Container& list, const Expr& position, const Value& item);

Value new_dict();
/// A dict of (key, value) pairs.
Value dict_of(const Value& pairs);
/// These three are of a dict, or of an instance that the function made.
std::vector<std::pair<Value, Value>> entries_of(const Value& dict);
std::optional<Value> find_entry(const Value& dict, const Value& key);
void set_entry(const Value& dict, const Value& key, const Value& value);
/// What `**dict` passes.
Keywords keywords_of(const Value& dict);

}  // namespace treadle::python
