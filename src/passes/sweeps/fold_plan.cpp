#include "passes/sweeps/fold_plan.h"

#include <algorithm>
#include <list>
#include <ranges>
#include <unordered_set>

#include "analysis/cost.h"
#include "ir/builder.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// These two bound the code's length, in nodes: what one version may add by being repeated, and the
/// whole of one value.
constexpr double most_repeated = 300;
constexpr double largest_value = 900;
constexpr int deepest_folded = 200;
constexpr int most_nested_branches = 3;
/// A load that hits the cache, in additions.
constexpr double cached_load_cost = 3;

double node_count(const Expr& expr) {
  double count = 0;
  walk(expr, [&](const Expr& part) { count += part.operands().empty() ? 0 : 1; });
  return count;
}

/// The most IfElses that stand above a load of `wanted`; if that is null, above anything.
int branch_depth(const Expr& expr, const Buffer& wanted = {}) {
  constexpr int none = -1000;
  std::unordered_map<Expr, int> depths;
  walk(expr, [&](const Expr& part) {
    int depth = !wanted || (part.loaded() != nullptr && *part.loaded() == wanted) ? 0 : none;
    for (const Expr& operand : part.operands()) depth = std::max(depth, depths[operand]);
    depths[part] = depth + (part.is(Op::IfElse) ? 1 : 0);
  });
  return depths[expr];
}

class Planner {
 public:
  Planner(const Versions& versions, const analysis::Sizes& sizes, const SweepCosts& costs)
      : versions_(versions), sizes_(sizes), costs_(costs) {
    for (const Version& version : versions.all()) by_name_[version.name] = &version;
  }

  /// Backwards, so that all the readers of a version are known when its turn comes.
  std::vector<StoredVersion> plan(const analysis::Buffers& results) {
    for (const Version& version : versions_.all() | std::views::reverse) {
      std::vector<size_t> readers;
      for (size_t k = 0; k < stored_.size(); ++k) {
        if (inputs_[k].contains(version.name)) readers.push_back(k);
      }
      const bool outlives = results.contains(version.name);
      const bool folds = !readers.empty() && pays_to_fold(version, readers, outlives);
      for (const size_t k : folds ? readers : std::vector<size_t>()) fold(version, k);
      if (!outlives && (folds || readers.empty())) continue;
      const Exprs& at = counters_for(version);
      StoredVersion& stored = stored_.emplace_back(StoredVersion{
          &version, at, element(version, at), version.range, version.before, outlives});
      for (size_t d = 0; d < at.size(); ++d) stored.changed[d].var = *at[d].var();
      inputs_.push_back(analysis::loaded_buffers(stored.value));
    }
    std::ranges::reverse(stored_);
    return stored_;
  }

 private:
  const Exprs& shape_of(const Version& version) const {
    return versions_.field(version.field)->layout.shape;
  }

  const Exprs& counters_for(const Version& version) {
    const Exprs& shape = shape_of(version);
    auto found = std::ranges::find(counters_, shape, &std::pair<Exprs, Exprs>::first);
    if (found != counters_.end()) return found->second;
    return counters_.emplace_back(shape, indices_of(axes_over(shape))).second;
  }

  /// `version` without the bounds that are those of its field.
  Expr covers(const Version& version, const Exprs& at) const {
    const Exprs& shape = shape_of(version);
    Expr inside = boolean(true);
    for (size_t d = 0; d < at.size(); ++d) {
      const Axis& axis = version.range[d];
      if (axis.extent() == 1) {
        inside = both(inside, eq(at[d], axis.begin));
        continue;
      }
      if (axis.begin != 0) inside = both(inside, le(axis.begin, at[d]));
      if (axis.end != shape[d]) inside = both(inside, lt(at[d], axis.end));
      inside = both(inside, eq(mod(at[d] - axis.begin, version.steps[d]), 0));
    }
    return inside;
  }

  Expr element(const Version& version, const Exprs& at) const {
    const Expr inside = covers(version, at);
    const Expr value = version.value_at(at);
    if (value.loaded() == nullptr || *value.loaded() != version.before ||
        std::ranges::any_of(value.operands(), &Expr::reads_memory)) {
      const Expr zero = constant(value.type(), 0);
      const bool skips = is_boundary(version) && value.reads_memory();
      return select(inside, skips ? if_else(inside, value, zero) : value,
                    version.before ? load(version.before, at) : zero);
    }
    // A boundary that is copied from within the field only moves the index.
    Exprs source;
    for (size_t d = 0; d < at.size(); ++d) source.push_back(select(inside, value[d], at[d]));
    return load(version.before, source);
  }

  double share_of(const Version& version) const {
    double points = sizes_.points(version.range);
    for (const int64_t step : version.steps) points /= static_cast<double>(step);
    return points / std::max(sizes_.count(product(shape_of(version))), 1.0);
  }

  bool is_boundary(const Version& version) const { return share_of(version) < 0.1; }

  bool mends_a_sweep(const Version& version) const {
    const auto before = by_name_.find(version.before);
    return before != by_name_.end() &&
           (!is_boundary(*before->second) || mends_a_sweep(*before->second));
  }

  bool pays_to_fold(const Version& version, const std::vector<size_t>& readers, bool outlives) {
    const Exprs& own = counters_for(version);
    const Expr one = element(version, own);
    const double nodes = node_count(one);
    const double bytes = size_of(version.name.type()) * costs_.byte;
    double evaluations = 0;
    double growth = 0;
    std::unordered_set<Expr> seen;
    if (outlives) seen.insert(load(version.name, own));
    for (const size_t k : readers) {
      const StoredVersion& reader = stored_[k];
      const double points = sizes_.points(reader.changed);
      double loads = 0;
      walk(reader.value, [&](const Expr& part) {
        if (part.loaded() == nullptr || *part.loaded() != version.name) return;
        ++loads;
        if (seen.insert(part).second) evaluations += points;
      });
      if ((loads - 1) * nodes > most_repeated ||
          node_count(reader.value) + loads * nodes > largest_value ||
          reader.value.depth() + one.depth() > deepest_folded ||
          branch_depth(reader.value, version.name) + branch_depth(one) > most_nested_branches) {
        return false;
      }
      if (reader.base == version.name && is_boundary(version) && !mends_a_sweep(version))
        growth += sizes_.points(hull(reader.changed, version.range)) - points;
    }
    double work = analysis::operation_count(version.value);
    walk(version.value, [&](const Expr& part) { work += part.loaded() ? cached_load_cost : 0; });
    const double cost =
        (is_boundary(version) ? 0 : work) + analysis::operation_count(covers(version, own));
    const double points = sizes_.points(version.range);
    const double stored = outlives ? evaluations * cached_load_cost
                                   : evaluations * cached_load_cost + points * (cost + 2 * bytes);
    return evaluations * cost + growth * 2 * bytes <= costs_.launch + stored;
  }

  void fold(const Version& version, size_t k) {
    StoredVersion& reader = stored_[k];
    reader.value = rewrite(reader.value, [&](const Expr& part) {
      const bool wanted = part.loaded() != nullptr && *part.loaded() == version.name;
      return wanted ? element(version, part.operands()) : part;
    });
    inputs_[k] = analysis::loaded_buffers(reader.value);
    if (reader.base != version.name) return;
    reader.base = version.before;
    reader.changed = hull(reader.changed, version.range);
  }

  const Versions& versions_;
  const analysis::Sizes& sizes_;
  const SweepCosts& costs_;
  std::map<Buffer, const Version*> by_name_;
  std::list<std::pair<Exprs, Exprs>> counters_;  ///< For each shape.
  std::vector<StoredVersion> stored_;
  std::vector<analysis::Buffers> inputs_;  ///< What each of them loads.
};

}  // namespace

Axes hull(Axes a, const Axes& b) {
  for (size_t d = 0; d < a.size(); ++d) {
    a[d].begin = min(a[d].begin, b[d].begin);
    a[d].end = max(a[d].end, b[d].end);
  }
  return a;
}

std::vector<StoredVersion> plan_folding(const Versions& versions, const analysis::Buffers& results,
                                        const analysis::Sizes& sizes, const SweepCosts& costs) {
  return Planner(versions, sizes, costs).plan(results);
}

}  // namespace treadle::passes
