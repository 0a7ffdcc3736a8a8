#include "passes/reductions/totals.h"

#include <algorithm>

#include "passes/common.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// The longest run of a sum that is taken without keeping its rounding error.
constexpr int64_t plain_run = 32;

}  // namespace

Totals::Totals(Builder& builder, const Reduce& reduce, const Expr& most_steps, Expr lanes,
               int capacity)
    : builder_(builder), lanes_(std::move(lanes)), capacity_(capacity) {
  const bool is_long = !le(most_steps, plain_run).is_true();
  for (const auto& [result, op, value] : reduce.reductions) {
    const Scalar neutral = identity(op, result.type());
    Total total{op, fresh(result.name(), neutral)};
    if (is_long && op == Op::Add && is_inexact(result.type()))
      total.error = fresh("error", neutral);
    totals_.push_back(total);
  }
}

Exprs Totals::at(const Expr& lane) const { return capacity_ == 1 ? Exprs{} : Exprs{lane}; }

void Totals::each_lane(const Expr& lanes, FunctionRef<void(const Expr&)> body) {
  if (capacity_ == 1) return body(0);
  builder_.map("lane", 0, lanes, body, Schedule::Simd);
}

Buffer Totals::fresh(const std::string& name, const Scalar& initial) {
  Buffer buffer = builder_.allocate(name, initial.type, at(capacity_), Storage::Register);
  each_lane(lanes_, [&](const Expr& lane) { builder_.store(buffer, at(lane), initial); });
  return buffer;
}

void Totals::take(const Total& total, const Expr& lane, const Expr& value) {
  const Expr before = load(total.value, at(lane));
  if (!total.error) return builder_.store(total.value, at(lane), combine(total.op, before, value));
  // Knuth's two-sum: `lost` is exactly what the addition rounded away.
  const Expr after = builder_.let("after", before + value);
  const Expr taken = after - before;
  const Expr lost = (before - (after - taken)) + (value - taken);
  builder_.store(total.error, at(lane), load(total.error, at(lane)) + lost);
  builder_.store(total.value, at(lane), after);
}

void Totals::add(const Expr& steps, Iteration iteration) {
  const auto run = [&](const std::vector<Total>& into, const Expr& begin, const Expr& end) {
    builder_.loop("step", begin, end, [&](const Expr& step) {
      each_lane(lanes_, [&](const Expr& lane) {
        const Exprs values = iteration(step, lane);
        for (size_t k = 0; k < into.size(); ++k) take(into[k], lane, values[k]);
      });
    });
  };
  if (std::ranges::none_of(totals_, [](const Total& total) { return !!total.error; })) {
    return run(totals_, 0, steps);
  }
  builder_.loop("run", 0, ceil_div(steps, plain_run), [&](const Expr& number) {
    std::vector<Total> parts;
    parts.reserve(totals_.size());
    for (const Total& total : totals_)
      parts.push_back({total.op, fresh("part", identity(total.op, total.value.type()))});
    run(parts, number * plain_run, min((number + 1) * plain_run, steps));
    each_lane(lanes_, [&](const Expr& lane) {
      for (size_t k = 0; k < parts.size(); ++k)
        take(totals_[k], lane, load(parts[k].value, at(lane)));
    });
  });
}

void Totals::add_once(const Expr& lanes, Iteration iteration) {
  each_lane(lanes, [&](const Expr& lane) {
    const Exprs values = iteration(0, lane);
    for (size_t k = 0; k < totals_.size(); ++k)
      take({totals_[k].op, totals_[k].value}, lane, values[k]);
  });
}

Expr Totals::result(size_t k, const Expr& lane) const {
  Expr value = load(totals_[k].value, at(lane));
  if (!totals_[k].error) return value;
  // An infinite term makes the error NaN, and leaves nothing to correct.
  const Expr error = load(totals_[k].error, at(lane));
  return select(eq(error, error), value + error, value);
}

Exprs Totals::joined() {
  Exprs results;
  for (size_t k = 0; k < totals_.size(); ++k) {
    const Total& total = totals_[k];
    if (total.error) {
      each_lane(lanes_,
                [&](const Expr& lane) { builder_.store(total.value, at(lane), result(k, lane)); });
    }
    for (int half = capacity_ / 2; half > 0; half /= 2) {
      each_lane(half, [&](const Expr& lane) {
        take({total.op, total.value}, lane, load(total.value, {lane + half}));
      });
    }
    results.push_back(load(total.value, at(0)));
  }
  return results;
}

Exprs add_iteration(Builder& builder, const Reduce& reduce, const Substitution& counters) {
  Stmts stmts = statements(reduce.body);
  for (const Reduction& reduction : reduce.reductions) {
    stmts.emplace_back(Let{Var("term", reduction.value.type()), reduction.value},
                       builder.location());
  }
  stmts = statements(substitute(duplicate(seq(stmts)), counters));
  builder.add(seq(stmts));
  Exprs values;
  for (size_t at = stmts.size() - reduce.reductions.size(); at < stmts.size(); ++at) {
    values.emplace_back(stmts[at].as<Let>()->var);
  }
  return values;
}

void declare_results(Builder& builder, const Reduce& reduce, const Exprs& values) {
  for (size_t k = 0; k < values.size(); ++k)
    builder.add(Let{reduce.reductions[k].result, values[k]});
}

Reduce with_one_axis(const Reduce& reduce, const SourceLocation& where) {
  if (reduce.axes.size() == 1) return reduce;
  Reduce inner{{reduce.axes.begin() + 1, reduce.axes.end()}, reduce.body};
  Reduce outer{{reduce.axes[0]}};
  for (const auto& [result, op, value] : reduce.reductions) {
    const Var part(result.name(), result.type());
    inner.reductions.push_back({part, op, value});
    outer.reductions.push_back({result, op, part});
  }
  outer.body = Stmt(inner, where);
  return outer;
}

Stmt in_order(const Stmt& parallel) {
  if (const auto* map = parallel.as<Map>()) {
    Axes axes = map->axes;
    for (Axis& axis : axes) axis.schedule = Schedule::Unset;
    return loops_over(axes, map->body, parallel.where());
  }
  Builder builder(parallel.where());
  if (const auto* scan = parallel.as<Scan>()) {
    const auto& [result, op, value] = scan->prefix;
    const Buffer running = builder.cell(result.name(), scan_start(op, result.type()));
    builder.add(Loop{scan->axis, builder.nested([&] {
                       builder.add(Let{result, combine(op, load(running), value)});
                       builder.store(running, {}, result);
                       builder.add(scan->body);
                     })});
    return builder.finish();
  }
  const Reduce reduce = with_one_axis(*parallel.as<Reduce>(), parallel.where());
  const Axis& axis = reduce.axes[0];
  Totals totals(builder, reduce, axis.extent());
  totals.add(axis.extent(), [&](const Expr& step, const Expr& /*lane*/) {
    return add_iteration(builder, reduce, {{axis.var, axis.begin + step}});
  });
  declare_results(builder, reduce, totals.joined());
  return builder.finish();
}

}  // namespace treadle::passes
