#include "passes/arrays/narrow_parameters.h"

#include <algorithm>

#include "analysis/memory.h"
#include "ir/visit.h"
#include "passes/axes.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// Whether `stmt` is a Map that stores to every element of `array`.
bool covers(const Stmt& stmt, const ArrayParameter& array) {
  const auto* map = stmt.as<Map>();
  if (map == nullptr || contains<Leave>(stmt)) return false;
  return std::ranges::any_of(statements(map->body), [&](const Stmt& inner) {
    const auto* store = inner.as<Store>();
    return store != nullptr && store->buffer == array.buffer &&
           covering_counters(map->axes, store->indices, array.layout.shape);
  });
}

bool contents_matter(const ArrayParameter& array, const Stmts& stmts,
                     const std::vector<analysis::Effects>& effects) {
  bool may_have_returned = false;
  for (size_t at = 0; at < stmts.size(); ++at) {
    if (effects[at].reads.contains(array.buffer)) return true;
    if (effects[at].writes.contains(array.buffer))
      return may_have_returned || !covers(stmts[at], array);
    may_have_returned |= contains<Return>(stmts[at]);
  }
  return false;
}

}  // namespace

Function narrow_parameters(const Function& function, Remarks& /*remarks*/) {
  const Stmts stmts = statements(function.body);
  std::vector<analysis::Effects> effects;
  effects.reserve(stmts.size());
  for (const Stmt& stmt : stmts) effects.push_back(analysis::effects_of(stmt));
  const analysis::Buffers written = analysis::effects_of(function.body).writes;

  Function result = function;
  for (Parameter& parameter : result.parameters) {
    auto* array = std::get_if<ArrayParameter>(&parameter);
    if (array == nullptr) continue;
    array->writes = array->writes && written.contains(array->buffer);
    if (array->overlap_group == 0) array->reads = contents_matter(*array, stmts, effects);
  }
  return result;
}

}  // namespace treadle::passes
