#include "passes/loops/delay_updates.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/cost.h"
#include "ir/builder.h"
#include "ir/linear.h"
#include "passes/arrays/update_in_place.h"
#include "passes/cleanup/simplify.h"
#include "passes/common.h"

namespace treadle::passes {
namespace {

using namespace ir;

constexpr int64_t delayed_steps = 32;

bool loads_from(const Expr& expr, const Buffer& buffer) {
  return analysis::loaded_buffers(expr).contains(buffer);
}

/// A loop whose body ends in the update, and the means to delay that.
class DelayedUpdate {
 public:
  DelayedUpdate(const Stmt& loop, const analysis::Memory& memory)
      : loop_(loop),
        steps_(loop.as<Loop>()->axis),
        ahead_(statements(loop.as<Loop>()->body)),
        update_(ahead_.back()),
        map_(*update_.as<Map>()),
        store_(*map_.body.as<Store>()),
        memory_(memory) {
    ahead_.pop_back();
  }

  bool is_legal() const {
    const Stmt ahead = seq(ahead_);
    if (store_.atomic || may_jump_out(ahead) || steps_.extent().reads_memory() ||
        contains<Library, Transfer, Alias, Slot, Bind, Free, Reduce, Scan>(ahead) ||
        !is_element_wise() || !reads_can_catch_up(ahead))
      return false;
    // All else that the update reads is made anew in each step, or never changes.
    const analysis::Effects effects = analysis::effects_of(loop_);
    analysis::Buffers others = effects.reads;
    others.erase(store_.buffer);
    analysis::Buffers inputs = analysis::loaded_buffers(store_.value);
    std::erase_if(inputs, [&](const Buffer& buffer) { return !others.contains(buffer); });
    return !memory_.may_overlap(others, {store_.buffer}) &&
           !memory_.may_overlap(inputs, effects.writes) &&
           !memory_.may_overlap(analysis::effects_of(ahead).writes, {store_.buffer}) &&
           std::ranges::all_of(ahead_, [&](const Stmt& stmt) { return can_keep(stmt); });
  }

  /// Whether what a step reads is little beside what it updates.
  bool pays(const analysis::Sizes& sizes) const {
    return !ahead_.empty() && sizes.count(steps_.extent()) >= delayed_steps &&
           analysis::estimate(seq(ahead_), sizes).work() * delayed_steps <
               analysis::estimate(update_, sizes).work();
  }

  Stmt rewritten() {
    Builder builder(loop_.where());
    builder.loop("batch", 0, ceil_div(steps_.extent(), delayed_steps), [&](const Expr& batch) {
      first_ = steps_.begin + batch * delayed_steps;
      const Expr end = builder.let("end", min(first_ + delayed_steps, steps_.end));
      const Stmt step = keeping_inputs(builder);
      builder.add(Loop{{steps_.var, first_, end}, with_fresh_reads(step)});
      builder.set_location(update_.where());
      Axes axes;
      for (const Axis& axis : map_.axes) axes.push_back(ever_updated(axis, end));
      add_update(builder, axes, end, 0);
    });
    return builder.finish();
  }

 private:
  /// The dimension of the array along which `axis` goes.
  size_t dimension_of(const Axis& axis) const {
    return std::ranges::find_if(store_.indices,
                                [&](const Expr& index) { return uses(index, axis.var); }) -
           store_.indices.begin();
  }

  /// Where the update chooses by whether its step has passed `axis`, as around a pivot: how far
  /// ahead of the step the element lies at which that choice changes.
  std::optional<int64_t> turning_point(const Axis& axis) const {
    const Expr& index = store_.indices[dimension_of(axis)];
    std::optional<int64_t> lead;
    walk(value_, [&](const Expr& part) {
      if (!lead && part.is(Op::Lt) && part[0].type() == Type::Int64)
        lead = constant_offset(index - steps_.var + 1, part[1] - part[0]);
    });
    return lead;
  }

  /// Adds the pass over `axes`. From axis `k` on, the elements for which all steps of the batch
  /// choose alike get Maps of their own, in which nothing is then left to choose.
  void add_update(Builder& builder, Axes axes, const Expr& end, size_t k) const {
    if (k == axes.size()) {
      const Exprs place = in_store_order(axes);
      const Expr element = load(store_.buffer, place);
      const Stmt body = builder.nested([&] {
        builder.store(store_.buffer, place, caught_up(builder, {element}, end).at(element));
      });
      return builder.add(duplicate(Stmt(Map{axes, body}, builder.location())));
    }
    const auto lead = turning_point(map_.axes[k]);
    if (!lead) return add_update(builder, axes, end, k + 1);
    const Axis whole = axes[k];
    const auto add_range = [&](const Expr& from, const Expr& to, size_t next) {
      axes[k] = {whole.var, max(whole.begin, from), min(whole.end, to)};
      add_update(builder, axes, end, next);
    };
    add_range(whole.begin, first_ + *lead, k + 1);
    add_range(first_ + *lead, end + *lead - 1, axes.size());
    add_range(end + *lead - 1, whole.end, k + 1);
  }

  Exprs in_store_order(const Axes& axes) const {
    Exprs place(axes.size());
    for (size_t k = 0; k < axes.size(); ++k) place[dimension_of(map_.axes[k])] = axes[k].var;
    return place;
  }

  /// Whether `expr` is a multiple of the step's counter, plus something that never changes.
  bool is_linear(const Expr& expr) const {
    return is_invariant(expr - Expr(steps_.var) * Linear::of(expr).factor_of(steps_.var), loop_);
  }

  bool is_element_wise() const {
    bool alone = map_.axes.size() == store_.indices.size();
    walk(store_.value, [&](const Expr& part) {
      alone &= part.loaded() == nullptr || *part.loaded() != store_.buffer ||
               part.operands() == store_.indices;
    });
    return alone && std::ranges::all_of(map_.axes, [&](const Axis& axis) {
             const size_t d = dimension_of(axis);
             return d < store_.indices.size() && is_linear(store_.indices[d] - axis.var) &&
                    is_linear(axis.begin) && is_linear(axis.end);
           });
  }

  /// Whether each load of the array is sure to be evaluated by the Let or Store that it stands in.
  bool reads_can_catch_up(const Stmt& ahead) const {
    return !contains(ahead, [&](const Stmt& stmt) {
      bool unfit = false;
      for_each_expr(stmt, [&](const Expr& expr) {
        if (!loads_from(expr, store_.buffer)) return;
        unfit |= !stmt.is<Let>() && !stmt.is<Store>();
        walk(expr, [&](const Expr& part) {
          unfit |=
              part.is(Op::IfElse) || (part.loaded() != nullptr &&
                                      std::ranges::any_of(part.operands(), &Expr::reads_memory));
        });
      });
      return unfit;
    });
  }

  bool can_keep(const Stmt& stmt) const {
    const auto* array = stmt.as<Allocate>();
    if (array == nullptr || !loads_from(store_.value, array->buffer)) return true;
    return std::ranges::all_of(array->layout.shape, [&](const Expr& extent) {
      return is_linear(extent.is(Op::Max) && extent[1] == 0 ? extent[0] : extent);
    });
  }

  /// Declares, for what each step hands to its update, an array with room for a batch of steps.
  /// Gives the step, less its update, working on those.
  Stmt keeping_inputs(Builder& builder) {
    const Expr slot = steps_.var - first_;
    std::map<Buffer, Buffer> kept;
    Substitution scalars;
    Stmts step;
    for (const Stmt& stmt : ahead_) {
      const auto* array = stmt.as<Allocate>();
      if (array != nullptr && loads_from(store_.value, array->buffer)) {
        Exprs shape{delayed_steps};
        for (const Expr& extent : array->layout.shape) {
          const auto at = [&](const Expr& k) { return substitute(extent, {{steps_.var, k}}); };
          shape.push_back(max(max(at(first_), at(first_ + delayed_steps)), 0));
        }
        kept[array->buffer] = builder.allocate(array->buffer.name(), array->buffer.type(), shape);
        continue;
      }
      step.push_back(stmt);
      if (const auto* let = stmt.as<Let>(); let != nullptr && uses(store_.value, let->var)) {
        const Buffer values = builder.allocate(let->var.name(), let->var.type(), {delayed_steps});
        step.emplace_back(Store{values, {slot}, let->var}, stmt.where());
        scalars[let->var] = load(values, {slot});
      }
    }
    const auto in_slot = [&](Exprs indices) {
      indices.insert(indices.begin(), slot);
      return indices;
    };
    const auto load_kept = [&](const Expr& part) {
      const bool moved = part.loaded() != nullptr && kept.contains(*part.loaded());
      return moved ? load(kept[*part.loaded()], in_slot(part.operands())) : part;
    };
    value_ = substitute(rewrite(store_.value, load_kept), scalars);
    return rewrite(rewrite_exprs(seq(step), load_kept), [&](const Stmt& stmt) {
      const auto* store = stmt.as<Store>();
      if (store == nullptr || !kept.contains(store->buffer)) return stmt;
      return Stmt(Store{kept[store->buffer], in_slot(store->indices), store->value, store->atomic},
                  stmt.where());
    });
  }

  /// These loads of the array, as they are after the updates of this batch's steps before `end`.
  std::unordered_map<Expr, Expr> caught_up(Builder& builder, const Exprs& elements,
                                           const Expr& end) const {
    std::unordered_map<Expr, Expr> fresh;
    for (const Expr& element : elements)
      fresh[element] = load(builder.cell(store_.buffer.name(), element));
    const Expr own = load(store_.buffer, store_.indices);
    builder.loop("step", first_, end, [&](const Expr& step) {
      const auto then = [&](const Expr& expr) { return substitute(expr, {{steps_.var, step}}); };
      for (const Expr& element : elements) {
        Substitution counters{{steps_.var, step}};
        Expr inside = boolean(true);
        for (const Axis& axis : map_.axes) {
          const size_t d = dimension_of(axis);
          const Expr counter = counters[axis.var] = element[d] - then(store_.indices[d] - axis.var);
          inside = both(inside, within(counter, then(axis.begin), then(axis.end)));
        }
        const Expr value =
            rewrite(value_, [&](const Expr& part) { return part == own ? fresh[element] : part; });
        builder.when(inside, [&] {
          builder.store(*fresh[element].loaded(), {}, substitute(value, counters));
        });
      }
    });
    return fresh;
  }

  /// The loads of each run of Lets and Stores catch up together, so that their waits overlap.
  Stmt with_fresh_reads(const Stmt& scope) const {
    Builder builder(scope.where());
    Stmts run;
    Exprs stale;
    const auto end_run = [&] {
      const auto fresh =
          stale.empty() ? std::unordered_map<Expr, Expr>{} : caught_up(builder, stale, steps_.var);
      builder.add(rewrite_exprs(seq(run), [&](const Expr& part) {
        return fresh.contains(part) ? fresh.at(part) : part;
      }));
      run.clear();
      stale.clear();
    };
    for (const Stmt& stmt : statements(scope)) {
      builder.set_location(stmt.where());
      if (!stmt.is<Let>() && !stmt.is<Store>()) {
        end_run();
        builder.add(map_children(stmt, [&](const Stmt& child) { return with_fresh_reads(child); }));
        continue;
      }
      run.push_back(stmt);
      walk_exprs(stmt, [&](const Expr& part) {
        if (part.loaded() != nullptr && *part.loaded() == store_.buffer &&
            !std::ranges::count(stale, part))
          stale.push_back(part);
      });
      // Later indices may use it.
      if (stmt.is<Let>()) end_run();
    }
    end_run();
    return builder.finish();
  }

  /// The indices along `axis` that some step of the batch may update.
  Axis ever_updated(const Axis& axis, const Expr& end) const {
    const size_t d = dimension_of(axis);
    const auto at = [&](const Expr& counter, const Expr& step) {
      return substitute(substitute(store_.indices[d], {{axis.var, counter}}), {{steps_.var, step}});
    };
    return {Var(axis.var.name()), max(min(at(axis.begin, first_), at(axis.begin, end - 1)), 0),
            min(max(at(axis.end, first_), at(axis.end, end - 1)),
                memory_.layout(store_.buffer)->shape[d])};
  }

  const Stmt& loop_;
  const Axis& steps_;
  Stmts ahead_;
  Stmt update_;
  const Map& map_;
  const Store& store_;
  const analysis::Memory& memory_;
  Expr first_;  ///< The batch's first step.
  Expr value_;  ///< What the update stores, from the kept inputs.
};

}  // namespace

Function delay_updates(const Function& function, double small_bytes, Remarks& remarks) {
  const analysis::Memory memory(function);
  analysis::Sizes sizes(function);
  const Stmt changed = rewrite(function.body, [&](const Stmt& stmt) {
    if (!stmt.is<Loop>() || stmt.as<Loop>()->body.empty()) return stmt;
    Stmts body = statements(stmt.as<Loop>()->body);
    const Stmt last = body.back();
    const auto* map = last.as<Map>();
    const auto* store = map != nullptr ? map->body.as<Store>() : nullptr;
    if (store == nullptr || !free_symbols(stmt).buffers.contains(store->buffer) ||
        sizes.points(map->axes) * size_of(store->buffer.type()) <= small_bytes)
      return stmt;
    body.back() = with_narrow_copies(*map, memory, last.where());
    const Stmt loop(Loop{stmt.as<Loop>()->axis, seq(body)}, stmt.where());
    sizes.learn(loop);
    DelayedUpdate update(loop, memory);
    if (!update.pays(sizes) || !update.is_legal()) return stmt;
    remarks.done(stmt.where(), fmt::format("updates {} once for every {} steps",
                                           describe(store->buffer), delayed_steps));
    return update.rewritten();
  });
  return changed.same_as(function.body) ? function : simplify(function.with_body(changed), remarks);
}

}  // namespace treadle::passes
