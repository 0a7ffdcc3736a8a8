#include "analysis/sources.h"

#include <algorithm>

#include "ir/visit.h"

namespace treadle::analysis {

using namespace ir;

ValueSources value_sources(const Stmt& body) {
  ValueSources sources;
  Buffers cells;
  walk(body, [&](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    if (const auto* let = stmt.as<Let>()) sources.emplace(let->var, let->value);
    if (stmt.is<Allocate>() && declared_buffer(stmt)->rank() == 0)
      cells.insert(*declared_buffer(stmt));
    if (store != nullptr && cells.contains(store->buffer)) {
      const Expr held = load(store->buffer);
      sources.emplace(held, store->atomic ? apply(*store->atomic, {held, store->value}, Rule::Wraps)
                                          : store->value);
    }
  });
  return sources;
}

Buffers counters_in(const Stmt& body, const Memory& memory, const Facts& facts) {
  constexpr int64_t longest_step = int64_t{1} << 31;
  constexpr int64_t farthest_start = int64_t{1} << 57;
  const ValueSources sources = value_sources(body);
  Buffers counters;
  for (const auto& [held, value] : sources) {
    if (held.loaded() != nullptr && held.type() == Type::Int64 && memory.is_alone(*held.loaded()))
      counters.insert(*held.loaded());
  }
  const auto counts = [&](const auto& self, const Expr& value) -> bool {
    if (value.loaded() != nullptr) return counters.contains(*value.loaded());
    const auto is_within = [&](const Expr& x, int64_t most) {
      const Range range = facts.range(x);
      return range.low >= -most && range.high <= most;
    };
    if (is_within(value, farthest_start)) return true;
    if (value.var() != nullptr) {
      const auto source = sources.find(value);
      return source != sources.end() && self(self, source->second);
    }
    return std::ranges::any_of(Linear::of(value).terms, [&](const Linear::Term& term) {
      return std::abs(term.factor) == 1 && term.atom != value &&
             is_within(value - term.factor * term.atom, longest_step) && self(self, term.atom);
    });
  };
  for (size_t before = SIZE_MAX; before != counters.size();) {
    before = counters.size();
    for (const auto& [held, value] : sources) {
      if (held.loaded() != nullptr && counters.contains(*held.loaded()) && !counts(counts, value))
        counters.erase(*held.loaded());
    }
  }
  return counters;
}

}  // namespace treadle::analysis
