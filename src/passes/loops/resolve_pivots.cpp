#include "passes/loops/resolve_pivots.h"

#include <algorithm>
#include <functional>

#include "analysis/dependences.h"
#include "analysis/facts.h"
#include "passes/arrays/update_in_place.h"
#include "passes/common.h"
#include "passes/speculation.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// Each level of the nest doubles the formula.
constexpr size_t deepest_nest = 2;
/// Each Let that is put back rewrites the formula.
constexpr size_t longest_body = 64;

/// A store for each point of `axes`, all of whose loads see the array as it was before any.
struct PivotUpdate {
  Axes axes;
  Store store;
  bool has_pivot = false;
};

class PivotResolver {
 public:
  explicit PivotResolver(const Function& function)
      : memory_(function), facts_(analysis::Facts::throughout(function)) {}

  Stmt resolve(const Stmt& stmt, Remarks& remarks) const {
    if (const auto update = stmt.is<Loop>() ? as_update(stmt) : std::nullopt;
        update && update->has_pivot) {
      const Stmt store(update->store, stmt.where());
      Stmt result = with_narrow_copies({update->axes, store}, memory_, stmt.where());
      if (!dependences_.carried(update->axes, statements(result).back().as<Map>()->body)) {
        remarks.done(stmt.where(), "has independent iterations, once its pivot is set aside");
        return result;
      }
    }
    return map_children(stmt, [&](const Stmt& child) { return resolve(child, remarks); });
  }

 private:
  std::optional<PivotUpdate> as_update(const Stmt& stmt) const {
    if (const auto* store = stmt.as<Store>()) {
      if (store->atomic || std::ranges::any_of(store->indices, &Expr::reads_memory))
        return std::nullopt;
      return PivotUpdate{{}, *store};
    }
    if (const auto* branch = stmt.as<If>()) return as_choice(*branch);
    if (stmt.is<Seq>()) return after_lets(statements(stmt));
    if (!stmt.is<Loop>() && !stmt.is<Map>()) return std::nullopt;
    const Axes axes = axes_of(stmt);
    auto update = as_update(body_of(stmt));
    if (!update || update->axes.size() + axes.size() > deepest_nest) return std::nullopt;
    update->axes.insert(update->axes.begin(), axes.begin(), axes.end());
    const auto is_fixed = [&](const Axis& axis) {
      return is_invariant(axis.begin, stmt) && is_invariant(axis.end, stmt);
    };
    if (!std::ranges::all_of(update->axes, is_fixed) ||
        (stmt.is<Loop>() && !resolve_order(*update)))
      return std::nullopt;
    return update;
  }

  std::optional<PivotUpdate> after_lets(const Stmts& stmts) const {
    if (stmts.empty() || stmts.size() > longest_body ||
        !std::all_of(stmts.begin(), stmts.end() - 1, std::mem_fn(&Stmt::is<Let>)))
      return std::nullopt;
    // What a Let holds is old to all that follows, but may have come from within the inner loops'
    // reach: so it takes its variable's place only once their order is resolved.
    auto update = as_update(stmts.back());
    for (auto stmt = stmts.rbegin() + 1; update && stmt != stmts.rend(); ++stmt) {
      const Let& let = *stmt->as<Let>();
      if (std::ranges::any_of(update->store.indices,
                              [&](const Expr& index) { return uses(index, let.var); }))
        return std::nullopt;
      update->store.value = substitute(update->store.value, {{let.var, let.value}});
    }
    return update;
  }

  /// A store under a condition, if storing the old value otherwise is safe.
  std::optional<PivotUpdate> as_choice(const If& branch) const {
    auto update = branch.otherwise.empty() ? as_update(branch.then) : std::nullopt;
    if (!update || !update->axes.empty()) return std::nullopt;
    Store& store = update->store;
    store.value = select(branch.condition, store.value, load(store.buffer, store.indices));
    return safe_anywhere(store.value, memory_, facts_) == store.value ? update : std::nullopt;
  }

  /// Makes the loads of `update` see the old array, where they saw what earlier iterations over its
  /// first axis had made of it.
  bool resolve_order(PivotUpdate& update) const {
    const Axis& axis = update.axes[0];
    Store& store = update.store;
    const auto along = std::ranges::find_if(store.indices, [&](const Expr& index) {
      return constant_offset(index, axis.var).has_value();
    });
    if (along == store.indices.end()) return false;
    const size_t d = along - store.indices.begin();
    const Stmt nest = Map{update.axes, {}};

    Expr pivot;
    std::unordered_map<Expr, Expr> seen;
    for (const Expr& element : loads_in(store.value)) {
      if (!memory_.may_overlap(*element.loaded(), store.buffer)) continue;
      if (*element.loaded() != store.buffer ||
          std::ranges::any_of(element.operands(), &Expr::reads_memory))
        return false;
      if (element[d] == *along) continue;
      const Expr writer = element[d] - (*along - axis.var);
      if (!is_invariant(writer, nest) || (pivot && pivot != writer)) return false;
      pivot = writer;
      const auto counters = counters_that_write(update, element);
      if (!counters) return false;
      seen[element] = select(lt(pivot, axis.var), substitute(store.value, *counters), element);
    }
    if (!pivot) return true;
    update.has_pivot = true;
    store.value = rewrite(
        store.value, [&](const Expr& part) { return seen.contains(part) ? seen[part] : part; });
    return true;
  }

  /// Nothing unless exactly one point of the update is sure to.
  std::optional<Substitution> counters_that_write(const PivotUpdate& update,
                                                  const Expr& element) const {
    Substitution counters;
    for (size_t d = 0; d < update.store.indices.size(); ++d) {
      const Expr& index = update.store.indices[d];
      const auto axis = std::ranges::find_if(update.axes, [&](const Axis& each) {
        return constant_offset(index, each.var).has_value();
      });
      if (axis == update.axes.end()) {
        if (index != element[d] || !is_invariant(index, Map{update.axes, {}})) return std::nullopt;
        continue;
      }
      const Expr counter = element[d] - (index - axis->var);
      if (!counters.emplace(axis->var, counter).second ||
          !facts_.proves(within(counter, axis->begin, axis->end)))
        return std::nullopt;
    }
    return counters.size() == update.axes.size() ? std::optional(counters) : std::nullopt;
  }

  analysis::Memory memory_;
  analysis::Dependences dependences_{memory_};
  analysis::Facts facts_;
};

}  // namespace

Function resolve_pivots(const Function& function, Remarks& remarks) {
  return function.with_body(PivotResolver(function).resolve(function.body, remarks));
}

}  // namespace treadle::passes
