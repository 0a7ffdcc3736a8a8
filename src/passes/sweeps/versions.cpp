#include "passes/sweeps/versions.h"

#include <algorithm>
#include <unordered_set>

#include "ir/linear.h"
#include "passes/common.h"

namespace treadle::passes {
namespace {

using namespace ir;

constexpr int64_t most_unrolled = 27;
/// Of loops within a Map that do not go through components.
constexpr int64_t most_unrolled_taps = 5;
/// Of loops that stand in no Map, and whose every iteration adds whole sweeps.
constexpr int64_t most_unrolled_sweeps = 3;
constexpr size_t most_versions = 256;
constexpr int deepest_value = 200;

bool is_short(const Axis& axis, int64_t most) {
  return axis.begin.constant() != nullptr && axis.extent().integer().value_or(INT64_MAX) <= most;
}

bool is_free_of(const Expr& expr, const Axes& axes) {
  return !expr.reads_memory() && !varies_along(expr, axes);
}

}  // namespace

Expr Version::value_at(const Exprs& at) const {
  Substitution counters;
  for (size_t d = 0; d < at.size(); ++d) counters[range[d].var] = at[d];
  return substitute(value, counters);
}

Versions::Versions(const analysis::Memory& memory, const Components& components,
                   std::function<bool(const Expr&)> may_keep)
    : memory_(&memory), components_(&components), may_keep_(std::move(may_keep)) {}

bool Versions::add(const Stmt& stmt) {
  if (contains<While, Scan, Block, Leave, Library, Alias, Bind>(stmt)) return false;
  Versions attempt = *this;
  if (!attempt.take_outermost(stmt) || !attempt.regular_) return false;
  for (const Buffer& array : attempt.written_) {
    if (memory_->is_alone(array)) continue;
    for (const Buffer& other : attempt.touched_) {
      if (other != array && memory_->may_overlap(array, other)) return false;
    }
  }
  *this = std::move(attempt);
  return true;
}

bool Versions::add_all(const Stmts& stmts) {
  return std::ranges::all_of(stmts, [&](const Stmt& stmt) { return add(stmt); });
}

void Versions::forward_temporaries(const analysis::Buffers& results) {
  std::map<Buffer, std::unordered_set<Expr>> loads;
  analysis::Buffers kept = results;
  for (const Version& version : all_) {
    if (version.before) kept.insert(version.before);
    walk(version.value, [&](const Expr& part) {
      if (part.loaded() != nullptr) loads[*part.loaded()].insert(part);
    });
  }
  std::map<Buffer, const Version*> forwarded;
  for (Version& version : all_) {
    version.value = rewrite(version.value, [&](const Expr& part) {
      const auto source =
          part.loaded() != nullptr ? forwarded.find(*part.loaded()) : forwarded.end();
      return source == forwarded.end() ? part : source->second->value_at(part.operands());
    });
    const auto& reads = loads[version.name];
    if (kept.contains(version.name) || reads.size() != 1 || !is_whole(version) ||
        version.value.depth() > deepest_value / 2) {
      continue;
    }
    // Its reader goes through it once, and not once for each row, say.
    const auto reader = std::ranges::find_if(all_, [&](const Version& other) {
      return analysis::loaded_buffers(other.value).contains(version.name);
    });
    const auto moves_it = [&](const Axis& axis) { return uses(*reads.begin(), axis.var); };
    if (reader != all_.end() && std::ranges::all_of(reader->range, moves_it))
      forwarded[version.name] = &version;
  }
}

bool Versions::take_outermost(const Stmt& stmt) {
  const auto stands_ahead = [&](const Expr& expr) {
    const analysis::Buffers loaded = analysis::loaded_buffers(expr);
    return substitute(expr, lets_) == expr && may_keep_(expr) &&
           !memory_->may_overlap(loaded, written_) && !memory_->may_overlap(loaded, local_);
  };
  const auto declare = [&] {
    if (std::ranges::none_of(declarations_, [&](const Stmt& each) { return each.same_as(stmt); }))
      declarations_.push_back(stmt);
    return true;
  };
  if (const auto* let = stmt.as<Let>(); let != nullptr && stands_ahead(let->value)) {
    if (let->value.loaded() != nullptr && is_inexact(let->var.type()))
      elements_[let->var] = evaluated(let->value);
    return declare();
  }
  if (const auto* check = stmt.as<Check>()) {
    return stands_ahead(check->condition) && std::ranges::all_of(check->details, stands_ahead) &&
           declare();
  }
  if (const auto* array = stmt.as<Allocate>()) {
    local_.insert(array->buffer);
    return array->storage == Storage::Host && stands_ahead(product(array->layout.shape)) &&
           declare();
  }
  if (const auto* loop = stmt.as<Loop>()) {
    const bool by_component = picks_components(loop->axis.var, loop->body);
    return (by_component || is_short(loop->axis, most_unrolled_sweeps)) &&
           for_each_iteration(loop->axis, [&] {
             return std::ranges::all_of(statements(loop->body),
                                        [&](const Stmt& each) { return take_outermost(each); });
           });
  }
  return (stmt.is<Let>() || stmt.is<Map>() || stmt.is<Store>()) && take(stmt, {{}, boolean(true)});
}

bool Versions::take(const Stmt& stmt, const Nest& nest) {
  if (const auto* sequence = stmt.as<Seq>()) {
    return std::ranges::all_of(sequence->stmts, [&](const Stmt& each) { return take(each, nest); });
  }
  if (const auto* let = stmt.as<Let>()) {
    lets_[let->var] = evaluated(let->value);
    return true;
  }
  if (const auto* cell = stmt.as<Allocate>()) {
    if (cell->buffer.rank() > 0) {
      // An array that the iterations of outer components have for themselves.
      return nest.axes.empty() && nest.condition.is_true() && take_outermost(stmt);
    }
    cells_[cell->buffer] = constant(cell->buffer.type(), 0);
    return memory_->is_alone(cell->buffer);
  }
  if (const auto* branch = stmt.as<If>()) {
    const Expr condition = evaluated(branch->condition);
    const auto also = [&](const Expr& more) {
      return nest.condition.is_true() ? more : if_else(nest.condition, more, boolean(false));
    };
    return take(branch->then, {nest.axes, also(condition)}) &&
           take(branch->otherwise, {nest.axes, also(negation(condition))});
  }
  if (const auto* loop = stmt.as<Loop>())
    return (is_short(loop->axis, most_unrolled_taps) || picks_components(loop->axis.var, stmt)) &&
           for_each_iteration(loop->axis, [&] { return take(loop->body, nest); });
  if (const auto* map = stmt.as<Map>()) return take_map(*map, nest);
  if (const auto* reduce = stmt.as<Reduce>()) return take_reduce(*reduce, nest);
  return stmt.is<Store>() && take_store(*stmt.as<Store>(), nest, stmt.where());
}

bool Versions::for_each_iteration(const Axis& axis, FunctionRef<bool()> body) {
  const Axis known{axis.var, evaluated(axis.begin), evaluated(axis.end)};
  if (!is_short(known, most_unrolled)) return false;
  for (int64_t k = 0; k < known.extent().integer(); ++k) {
    lets_[axis.var] = known.begin + k;
    if (!body() || !regular_) return false;
  }
  return true;
}

// As a Map's iterations are independent, each of its stores may be taken for all of them at once.
bool Versions::take_map(const Map& map, Nest nest) {
  if (map.axes.empty()) return take(map.body, nest);
  const Axis& axis = map.axes[0];
  const Map inner{{map.axes.begin() + 1, map.axes.end()}, map.body};
  if (axis.schedule != Schedule::Unset) return false;
  if (is_short(axis, most_unrolled) && picks_components(axis.var, map.body))
    return for_each_iteration(axis, [&] { return take_map(inner, nest); });
  const Axis known{axis.var, evaluated(axis.begin), evaluated(axis.end)};
  nest.axes.push_back(known);
  return is_free_of(known.begin, nest.axes) && is_free_of(known.end, nest.axes) &&
         take_map(inner, nest);
}

bool Versions::take_reduce(const Reduce& reduce, const Nest& nest) {
  Exprs totals(reduce.reductions.size());
  const auto add_term = [&] {
    if (!take(reduce.body, nest)) return false;
    for (size_t k = 0; k < totals.size(); ++k) {
      const Reduction& reduction = reduce.reductions[k];
      const Expr start = totals[k] ? totals[k] : identity(reduction.op, reduction.result.type());
      totals[k] = combine(reduction.op, start, evaluated(reduction.value));
    }
    return true;
  };
  if (reduce.axes.size() != 1 ||
      !(is_short(reduce.axes[0], most_unrolled_taps) ||
        picks_components(reduce.axes[0].var, reduce)) ||
      !for_each_iteration(reduce.axes[0], add_term))
    return false;
  for (size_t k = 0; k < totals.size(); ++k) {
    if (!totals[k]) return false;
    lets_[reduce.reductions[k].result] = totals[k];
  }
  return true;
}

bool Versions::take_store(const Store& store, const Nest& nest, const SourceLocation& where) {
  if (store.atomic || all_.size() == most_versions) return false;
  Expr value = evaluated(store.value);
  if (const auto cell = cells_.find(store.buffer); cell != cells_.end()) {
    cell->second = if_else(nest.condition, value, cell->second);
    return true;
  }
  if (store.buffer.rank() == 0 || memory_->storage(store.buffer) != Storage::Host) return false;
  Exprs indices = store.indices;
  for (Expr& index : indices) index = evaluated(index);
  const Buffer field = field_at(store.buffer, indices);
  if (!field) return false;
  Version version{Buffer(field.name(), field.type(), field.rank()), field, current(field)};
  if (!nest.condition.is_true()) {
    value = if_else(nest.condition, value,
                    version.before ? load(version.before, indices) : constant(value.type(), 0));
  }
  Substitution counters;
  for (const Expr& index : indices) {
    const Linear sum = Linear::of(index);
    const auto axis = std::ranges::find_if(
        nest.axes, [&](const Axis& each) { return sum.factor_of(each.var) > 0; });
    const bool moves = axis != nest.axes.end();
    const int64_t step = moves ? sum.factor_of(axis->var) : 1;
    const Expr start = moves ? index - step * Expr(axis->var) : index;
    if (!is_free_of(start, nest.axes) || (moves && counters.contains(axis->var))) return false;
    const Var counter(moves ? axis->var.name() : "edge");
    version.steps.push_back(step);
    if (!moves) {
      version.range.push_back({counter, start, start + 1});
      continue;
    }
    version.range.push_back(
        {counter, start + axis->begin * step, start + (axis->end - 1) * step + 1});
    counters[axis->var] = floor_div(counter - start, step);
  }
  version.value = substitute(value, counters);
  version.where = where;
  if (is_whole(version)) version.before = {};
  latest_[field] = version.name;
  written_.insert(store.buffer);
  all_.push_back(std::move(version));
  return counters.size() == nest.axes.size();
}

Expr Versions::evaluated(const Expr& expr) {
  const Expr result = rewrite(expr, [&](const Expr& part) {
    if (const Var* var = part.var()) {
      if (lets_.contains(*var)) return lets_[*var];
      return elements_.contains(*var) ? elements_[*var] : part;
    }
    if (part.loaded() == nullptr) return part;
    const auto cell = cells_.find(*part.loaded());
    return cell != cells_.end() ? cell->second : read(*part.loaded(), part.operands());
  });
  regular_ &= result.depth() <= deepest_value;
  return result;
}

Expr Versions::read(const Buffer& array, Exprs indices) {
  if (const auto d = components_->dimension(array); d && indices[*d].constant() == nullptr) {
    const Expr wanted = indices[*d];
    Expr chosen;
    for (int64_t k = memory_->layout(array)->shape[*d].integer().value_or(0); k-- > 0;) {
      indices[*d] = k;
      chosen = chosen ? if_else(eq(wanted, k), read(array, indices), chosen) : read(array, indices);
    }
    return chosen;
  }
  const Buffer field = field_at(array, indices);
  const Buffer name = current(field);
  regular_ &= static_cast<bool>(name);
  return load(name ? name : field, indices);
}

}  // namespace treadle::passes
