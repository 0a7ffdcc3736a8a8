// Contraction::at: from a statement in its nest to the normal form.

#include <algorithm>

#include "analysis/dependences.h"
#include "ir/linear.h"
#include "passes/common.h"
#include "passes/contractions/contraction.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// With fewer rows, columns or terms than these, there is too little to share.
constexpr double fewest_contracted_lines = 4;
constexpr double fewest_contracted_terms = 8;
constexpr double least_contracted_work = 4096;

class ContractionReader {
 public:
  ContractionReader(const Site& site, const analysis::Facts& facts, const analysis::Sizes& sizes,
                    const analysis::Memory& memory)
      : site_(site), facts_(facts), sizes_(sizes), memory_(memory) {}

  std::optional<Contraction> read(bool keeps_order) {
    for (size_t depth = 0; depth <= site_.path.size(); ++depth) {
      const Stmt& stmt = depth < site_.path.size() ? site_.path[depth].stmt : site_.stmt;
      for (const Axis& axis : axes_of(stmt)) levels_.push_back({axis, depth});
    }
    if (levels_.size() < 3 || !read_value(keeps_order) || loads_in(made_.value).size() < 2 ||
        made_.type() == Type::Float16) {
      return std::nullopt;
    }
    const Expr as_written = made_.value;
    if (!shift_counters()) return std::nullopt;
    for (const auto& [axis, depth] : levels_) {
      if (!starts_sums(axis, depth)) continue;
      made_.depth = depth;
      if (bound() && classify() && read_initial() && is_known_ahead(as_written, site_))
        return made_;
    }
    return std::nullopt;
  }

 private:
  struct Level {
    Axis axis;
    size_t depth;
  };

  bool read_value(bool keeps_order) {
    const auto* reduce = site_.stmt.as<Reduce>();
    if (reduce == nullptr) {
      const auto update = Update::at(site_);
      if (!update) return false;
      if (update->increment && !keeps_order) made_.op = Op::Add;
      made_.value = made_.op ? update->increment : update->step;
      made_.total = update->total;
      made_.element = update->element;
      return std::ranges::none_of(made_.element.operands(), &Expr::reads_memory);
    }
    Substitution lets = site_.lets();
    for (const Stmt& stmt : statements(reduce->body)) {
      const auto* let = stmt.as<Let>();
      if (let == nullptr) return false;
      lets[let->var] = substitute(let->value, lets);
    }
    made_.op = reduce->reductions[0].op;
    made_.value = substitute(reduce->reductions[0].value, lets);
    return reduce->reductions.size() == 1 && made_.op != Op::Mul;
  }

  Exprs indices() const {
    Exprs all = made_.element ? made_.element.operands() : Exprs{};
    for (const Expr& load : loads_in(made_.value))
      all.insert(all.end(), load.operands().begin(), load.operands().end());
    for (Expr& index : all) index = substitute(index, renamed_);
    return all;
  }

  /// What to add to `counter` so that the indices use the fewest outer counters. Slices count from
  /// 0, so that `a[i + 1:]` is read at `i + 1 + counter`, which is one coordinate and not two.
  Expr best_shift(const Var& counter) const {
    const Exprs all = indices();
    const auto outer_uses = [&](const Expr& shift) {
      ptrdiff_t count = 0;
      for (const Expr& index : all) {
        count += std::ranges::count_if(vars_in(substitute(index, {{counter, counter - shift}})),
                                       [&](const Var& var) { return made_.in_nest.contains(var); });
      }
      return count;
    };
    Expr best = 0;
    for (const Expr& index : all) {
      Linear shift = Linear::of(index);
      if (shift.factor_of(counter) != 1) continue;
      std::erase_if(shift.terms, [&](const Linear::Term& term) {
        return term.atom.var() == nullptr || !made_.in_nest.contains(*term.atom.var());
      });
      if (!shift.terms.empty() && outer_uses(shift.expr()) < outer_uses(best)) best = shift.expr();
    }
    return best;
  }

  bool shift_counters() {
    const Substitution lets = site_.lets();
    for (Level& level : levels_) {
      const Var old = level.axis.var;
      const Var counter(old.name());
      const Expr shift = best_shift(old);
      const auto shifted = [&](const Expr& bound) {
        return substitute(substitute(bound, lets), renamed_) + shift;
      };
      level.axis = {counter, shifted(level.axis.begin), shifted(level.axis.end)};
      made_.in_nest[counter] = old + substitute(shift, made_.in_nest);
      renamed_[old] = counter - shift;
      made_.domain.add(level.axis);
      if (level.depth < site_.path.size()) around_.add(level.axis);
    }
    for (const auto& [stmt, child] : site_.path) {
      const auto* branch = stmt.as<If>();
      if (branch == nullptr) continue;
      const Expr holds = substitute(substitute(branch->condition, lets), renamed_);
      for (analysis::Polytope* points : {&made_.domain, &around_}) {
        if (!points->add(child == 0 ? holds : negation(holds))) return false;
      }
    }
    made_.value = substitute(made_.value, renamed_);
    if (made_.element) made_.element = substitute(made_.element, renamed_);
    const Expr domain = made_.domain.condition();
    const auto matters = [&](const Level& level) { return uses(made_.value, level.axis.var); };
    return std::ranges::all_of(levels_, matters) && !domain.reads_memory() &&
           uses_only_outer(domain) && uses_only_outer(made_.value) &&
           std::ranges::all_of(made_.element ? made_.element.operands() : Exprs{},
                               [&](const Expr& index) { return uses_only_outer(index); });
  }

  bool uses_only_outer(const Expr& expr) const {
    const std::set<Var> vars = vars_in(expr);
    const analysis::Buffers buffers = analysis::loaded_buffers(expr);
    return !contains(site_.nest(), [&](const Stmt& stmt) {
      bool declares = declared_buffer(stmt) != nullptr && buffers.contains(*declared_buffer(stmt));
      for_each_declared_var(stmt, [&](const Var& var) { declares |= vars.contains(var); });
      return declares;
    });
  }

  bool starts_sums(const Axis& axis, size_t depth) const {
    if (!made_.element) return depth == site_.path.size() && axis.var == levels_.back().axis.var;
    const Stmt& loop = site_.path[depth].stmt;
    return loop.is<Loop>() && !uses(made_.element, axis.var) &&
           free_symbols(loop).buffers.contains(*made_.element.loaded());
  }

  /// Finds the boxes, and what cuts them.
  bool bound() {
    std::vector<Var> free;
    std::vector<Var> all;
    for (const auto& [axis, depth] : levels_) {
      all.push_back(axis.var);
      if (depth < made_.depth || (made_.element && uses(made_.element, axis.var)))
        free.push_back(axis.var);
    }
    // A Reduce of no terms still has a result, where an Update does nothing.
    analysis::Polytope results = made_.element ? made_.domain : around_;
    made_.batch = made_.rows = made_.columns = made_.summed = {};
    for (const Var& counter : all) {
      if (std::ranges::count(free, counter) != 0) continue;
      const auto box = made_.domain.range(counter, all);
      if (!box || (made_.element && !results.eliminate(counter))) return false;
      made_.summed.push_back(simplified(*box));
    }
    for (const Var& counter : free) {
      const auto box = results.range(counter, free);
      if (!box) return false;
      made_.batch.push_back(simplified(*box));
    }
    const analysis::Facts inside = made_.inside(facts_);
    made_.wanted = boolean(true);
    for (const Expr& slack : results.slacks()) {
      if (varies_along(slack, made_.batch) && !inside.proves(le(0, slack)))
        made_.wanted = both(made_.wanted, le(0, slack));
    }
    made_.limits.clear();
    for (const Expr& slack : made_.domain.slacks()) {
      if (varies_along(slack, made_.summed) && !inside.proves(le(0, slack)))
        made_.limits.push_back(slack);
    }
    return (made_.limits.empty() || made_.summed.size() == 1) && updates_each_once();
  }

  Axis simplified(const Axis& axis) const {
    return {axis.var, facts_.simplify(axis.begin), facts_.simplify(axis.end)};
  }

  /// Whether each free counter inside the first summed loop picks elements of its own.
  bool updates_each_once() const {
    if (!made_.element) return true;
    Axes inner;
    for (const auto& [axis, depth] : levels_) {
      if (depth > made_.depth && uses(made_.element, axis.var)) inner.push_back(axis);
    }
    return std::ranges::all_of(inner, [&](const Axis& axis) {
      return std::ranges::any_of(made_.element.operands(), [&](const Expr& index) {
        const int64_t factor = Linear::of(index).factor_of(axis.var);
        return factor != 0 && !varies_along(index - Expr(axis.var) * factor, inner);
      });
    });
  }

  /// Takes the rows and the columns out of the batch. The columns are to be neighbours in memory.
  bool classify() {
    const Exprs loads = loads_in(made_.value);
    const auto meet = [&](const Axis& axis, const Axes& others) {
      return std::ranges::any_of(loads, [&](const Expr& load) {
        return uses(load, axis.var) && varies_along(load, others);
      });
    };
    Axes free = made_.batch;
    if (const Layout* layout = made_.element ? memory_.layout(*made_.element.loaded()) : nullptr) {
      std::ranges::stable_sort(free, std::greater<>(), [&](const Axis& axis) {
        return sizes_.stride(*layout, made_.element.operands(), axis.var);
      });
    }
    for (auto column = free.rbegin(); column != free.rend(); ++column) {
      made_.batch = made_.rows = made_.columns = {};
      for (const Axis& axis : free) {
        if (!meet(axis, {*column})) made_.rows.push_back(axis);
      }
      for (const Axis& axis : free) {
        if (meet(axis, {*column}))
          (meet(axis, made_.rows) ? made_.batch : made_.columns).push_back(axis);
      }
      const double m = sizes_.points(made_.rows);
      const double n = sizes_.points(made_.columns);
      const double k = sizes_.points(made_.summed);
      if (std::min(m, n) >= fewest_contracted_lines && k >= fewest_contracted_terms &&
          m * n * k >= least_contracted_work) {
        order_as_in_memory(made_.rows, loads);
        if (made_.op) order_as_in_memory(made_.summed, loads);
        return true;
      }
    }
    return false;
  }

  void order_as_in_memory(Axes& axes, const Exprs& loads) const {
    const auto moves = [&](const Expr& load) { return varies_along(load, made_.rows); };
    const Expr& load = *std::ranges::find_if(loads, moves);
    std::ranges::stable_sort(axes, std::greater<>(), [&](const Axis& axis) {
      return sizes_.stride(*memory_.layout(*load.loaded()), load.operands(), axis.var);
    });
  }

  /// A fold starts from what was stored just ahead of its loops, or else from its element.
  bool read_initial() {
    if (made_.op) return true;
    const Expr element = substitute(made_.element, made_.in_nest);
    Site place = site_.above(made_.depth);
    Expr initial = element;
    if (!place.path.empty() && place.path.back().stmt.is<Seq>()) {
      Site before = place;
      const Stmts stmts = statements(place.path.back().stmt);
      for (size_t& at = before.path.back().child; at > 0;) {
        before.stmt = stmts[--at];
        if (analysis::effects_of(before.stmt).writes.empty()) continue;
        const auto* store = before.stmt.as<Store>();
        if (store != nullptr && !store->atomic &&
            substitute(load(store->buffer, store->indices), before.lets()) == element) {
          initial = substitute(store->value, before.lets());
          place = before;
        }
        break;
      }
    }
    made_.initial = substitute(initial, renamed_);
    return uses_only_outer(made_.initial) && is_known_ahead(initial, place);
  }

  /// Whether nothing in the nest changes `expr` before it is evaluated at `place`.
  bool is_known_ahead(const Expr& expr, const Site& place) const {
    if (!memory_.may_overlap(analysis::loaded_buffers(expr),
                             analysis::effects_of(site_.nest()).writes)) {
      return true;
    }
    Stmt reads = Let{Var("read", expr.type()), expr};
    if (site_.stmt.is<Reduce>())
      reads = substitute(Stmt(Map{axes_of(site_.stmt), reads}), site_.lets());
    return !analysis::Dependences(memory_).between(place.earlier(),
                                                   If{site_.condition(), reads, {}});
  }

  const Site& site_;
  const analysis::Facts& facts_;
  const analysis::Sizes& sizes_;
  const analysis::Memory& memory_;
  std::vector<Level> levels_;
  Substitution renamed_;       ///< The nest's counters in terms of the new ones.
  analysis::Polytope around_;  ///< The points at which the statement runs.
  Contraction made_;
};

}  // namespace

std::optional<Contraction> Contraction::at(const Site& site, bool keeps_order,
                                           const analysis::Facts& facts,
                                           const analysis::Sizes& sizes,
                                           const analysis::Memory& memory) {
  return ContractionReader(site, facts, sizes, memory).read(keeps_order);
}

}  // namespace treadle::passes
