#include "frontend/python/core/box.h"

#include <fmt/core.h>

#include "frontend/python/core/limits.h"
#include "frontend/python/core/program.h"
#include "frontend/python/core/state.h"

namespace treadle::python {
namespace {

void store_within(const Value& value, const std::string& name, int depth) {
  if (const auto* array = value.as<Array>()) array->stored(name);
  const auto* tuple = value.as<Tuple>();
  const auto* callable = value.as<Callable>();
  if (tuple == nullptr && callable == nullptr) return;
  if (depth > limits::call_depth) {
    refuse(
        fmt::format("cannot compile tuples that are nested more than {} deep", limits::call_depth),
        "Keep the items in one list, or in an array.");
  }
  for (const Value& item : tuple != nullptr ? tuple->items : callable->held)
    store_within(item, name, depth + 1);
}

}  // namespace

BoxPtr new_box(std::string name, const Value& value) {
  materialise(value, name);
  const uint64_t birth = now();
  return state().boxes.emplace_back(
      std::make_shared<Box>(Box{{value}, std::move(name), birth, birth}));
}

void set(const BoxPtr& box, const Value& value) {
  if (box->source >= 0 && (!value.is<Tuple>() || value.as<Tuple>()->items.size() !=
                                                     box->value().as<Tuple>()->items.size())) {
    refuse(
        "cannot compile a change to the length of `" + box->name + "`, which belongs to the caller",
        "Make a new list or dict, and return it.");
  }
  materialise(value, box->name);
  set_state(box, {value, box->state.cells});
}

void set_state(const BoxPtr& box, Box::State changed) {
  state().journal.emplace_back(box, std::exchange(box->state, std::move(changed)));
}

void undo_to(size_t count) {
  for (auto& journal = state().journal; journal.size() > count; journal.pop_back()) {
    journal.back().first->state = std::move(journal.back().second);
  }
}

void materialise(const Value& value, const std::string& name) { store_within(value, name, 0); }

}  // namespace treadle::python
