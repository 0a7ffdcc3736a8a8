#include "targets/cpu/schedule/vectorize.h"

#include <algorithm>

#include "analysis/cost.h"
#include "analysis/facts.h"
#include "analysis/reduction_shape.h"
#include "ir/builder.h"
#include "passes/common.h"
#include "passes/reductions/totals.h"
#include "targets/cpu/schedule/straight.h"

namespace treadle::cpu {
namespace {

using namespace ir;
using passes::Totals;

/// A reduction keeps two of the widest vectors of totals. Every machine has the same, so that sums
/// come out the same.
constexpr int totals_bytes = 128;
constexpr int most_lanes = 32;
constexpr int shortest_vector = 8;
/// Column totals for a strip this wide stay in the first-level cache.
constexpr int strip_bytes = 8192;
constexpr int64_t longest_unrolled_body = 32;

/// In vectors.
constexpr int64_t longest_overlapped = 16;

constexpr int streams = 4;
constexpr double most_streamed_operations = 12;
constexpr double fewest_streamed_steps = 100;

/// In statements.
int64_t unrolled_length(const Stmt& stmt) {
  int64_t length = 0;
  for_each_child(stmt, [&](const Stmt& child) { length += unrolled_length(child); });
  const auto* loop = stmt.as<Loop>();
  return std::max<int64_t>(length, 1) *
         (loop != nullptr ? loop->axis.extent().integer().value_or(1) : 1);
}

int widest_result(const Reduce& reduce) {
  int bytes = 1;
  for (const Reduction& reduction : reduce.reductions)
    bytes = std::max(bytes, size_of(reduction.result.type()));
  return bytes;
}

class Vectorizer {
 public:
  Vectorizer(const Function& function, passes::Remarks& remarks)
      : memory_(function),
        sizes_(function),
        facts_(analysis::Facts::throughout(function)),
        remarks_(remarks) {}

  Stmt lower(const Stmt& stmt) {
    const auto* map = stmt.as<Map>();
    if (map != nullptr && map->axes[0].schedule == Schedule::Unset)
      return lower_map(*map, stmt.where());
    if (const auto* reduce = stmt.as<Reduce>()) return lower_reduce(*reduce, stmt.where());
    if (stmt.is<Scan>()) return lower(passes::in_order(stmt));
    Stmt lowered = map_children(stmt, [&](const Stmt& child) { return lower(child); });
    const auto* loop = lowered.as<Loop>();
    if (loop == nullptr || !is_tiny(loop->axis) || loop->axis.begin.constant() == nullptr ||
        !is_straight(loop->body) || unrolled_length(loop->body) > longest_unrolled_body) {
      return lowered;
    }
    return {
        Loop{{loop->axis.var, loop->axis.begin, loop->axis.end, Schedule::Unrolled}, loop->body},
        stmt.where()};
  }

 private:
  Stmt lower_map(const Map& map, const SourceLocation& where) {
    const Axes outer(map.axes.begin(), map.axes.end() - 1);
    Axis inner = map.axes.back();
    if (analysis::reduces_columns(map, sizes_, memory_) && !is_tiny(inner)) {
      if (Stmt strips = by_columns(inner, map.body, where); !strips.empty()) {
        return passes::loops_over(outer, strips, where);
      }
    }
    if (is_tiny(inner) && inner.begin.constant() != nullptr) {
      return lower(passes::map_over(outer, Stmt(Loop{inner, map.body}, where), where));
    }
    const Stmt body = lower(map.body);
    if (!is_straight(body)) return passes::loops_over(map.axes, body, where);
    remarks_.done(where, "is vectorised");
    inner.schedule = Schedule::Simd;
    return passes::loops_over(outer, in_whole_vectors(inner, body, where), where);
  }

  /// The tail of a short loop takes as long as several vectors. If doing an element twice does no
  /// harm, the last vector overlaps the one before instead.
  Stmt in_whole_vectors(const Axis& axis, const Stmt& body, const SourceLocation& where) const {
    int narrowest = cache_line;
    for_each_access(body, [&](const Expr& element) {
      if (element.loaded()->rank() > 0)
        narrowest = std::min({narrowest, size_of(element.type()), 8});
    });
    const int64_t lanes = cache_line / narrowest;
    const int64_t length = axis.extent().integer().value_or(0);
    const analysis::Effects effects = analysis::effects_of(body);
    if (length < lanes || length > longest_overlapped * lanes || length % lanes == 0 ||
        axis.begin.reads_memory() || memory_.may_overlap(effects.reads, effects.writes)) {
      return {Map{{axis}, body}, where};
    }
    Builder builder(where);
    builder.loop("vector", 0, (length + lanes - 1) / lanes, [&](const Expr& vector) {
      const Expr first = builder.let("first", min(vector * lanes, length - lanes));
      builder.map(
          "lane", 0, lanes,
          [&](const Expr& lane) {
            builder.add(substitute(body, {{axis.var, axis.begin + first + lane}}));
          },
          Schedule::Simd);
    });
    return builder.finish();
  }

  /// A long reduction that does little with each element waits on memory. It takes its steps from
  /// several places at once, as a core fetches several streams faster than one.
  void add_steps(Builder& builder, Totals& totals, const Reduce& reduce, const Expr& steps,
                 const Expr& lanes, double typical_steps, Totals::Iteration iteration) const {
    double operations = 0;
    for (const Reduction& reduction : reduce.reductions)
      operations += analysis::operation_count(reduction.value);
    const bool light =
        operations + analysis::estimate(reduce.body, sizes_).work() <= most_streamed_operations;
    if (!light || typical_steps < fewest_streamed_steps) return totals.add(steps, iteration);

    const Expr each = builder.let("steps", floor_div(steps, streams));
    totals.add(each, [&](const Expr& step, const Expr& lane) {
      Exprs values = iteration(step, lane);
      for (int stream = 1; stream < streams; ++stream) {
        const Exprs more = iteration(each * stream + step, lane);
        for (size_t k = 0; k < values.size(); ++k)
          values[k] = passes::combine(reduce.reductions[k].op, values[k], more[k]);
      }
      return values;
    });
    builder.loop("step", each * streams, steps, [&](const Expr& step) {
      totals.add_once(
          lanes, [&](const Expr& /*step*/, const Expr& lane) { return iteration(step, lane); });
    });
  }

  /// Walks down a strip of columns at a time, with a total for each column.
  Stmt by_columns(const Axis& columns, const Stmt& body, const SourceLocation& where) {
    const analysis::LeadingReduce leading = *analysis::leading_reduce(body);
    const Stmt lets = seq(leading.lets);
    Reduce reduce = leading.node();
    if (!is_straight(reduce.body) || reduce.axes.size() > 3 ||
        memory_.conflict(analysis::effects_of(lets), analysis::effects_of(leading.reduce))) {
      return {};
    }
    reduce.body = seq({lets, reduce.body});
    const auto pairs = static_cast<int>(reduce.reductions.size() + 1) / 2;
    int width = strip_bytes / widest_result(reduce) / std::max(pairs, 1);
    if (const auto all = columns.extent().integer())
      width = static_cast<int>(std::min<int64_t>(width, *all));

    Builder builder(where);
    builder.loop("strip", 0, ceil_div(columns.extent(), width), [&](const Expr& strip) {
      const Expr first = columns.begin + strip * width;
      const Expr lanes = builder.let("lanes", min(columns.end - first, width));
      const Expr steps = passes::point_count(reduce.axes);
      Totals totals(builder, reduce, steps, lanes, width);
      add_steps(builder, totals, reduce, steps, lanes, sizes_.count(steps),
                [&](const Expr& step, const Expr& lane) {
                  Substitution counters = passes::counters_at(reduce.axes, step);
                  counters[columns.var] = first + lane;
                  return passes::add_iteration(builder, reduce, counters);
                });
      const Stmt rest = builder.nested([&] {
        builder.add(lets);
        Exprs results;
        for (size_t k = 0; k < reduce.reductions.size(); ++k)
          results.push_back(totals.result(k, columns.var - first));
        passes::declare_results(builder, reduce, results);
        builder.add(seq(leading.rest));
      });
      builder.add(lower_map(Map{{{columns.var, first, first + lanes}}, rest}, where));
    });
    remarks_.done(where, "reduces many columns at once, in vectors");
    return builder.finish();
  }

  Stmt lower_reduce(const Reduce& whole, const SourceLocation& where) {
    Reduce reduce = passes::with_one_axis(whole, where);
    reduce.body = lower(reduce.body);
    const Axis& axis = reduce.axes[0];
    const int lanes = std::min(totals_bytes / widest_result(reduce), most_lanes);
    if (!is_straight(reduce.body) || sizes_.planned_count(axis.extent()) < 2 * lanes) {
      return lower(passes::in_order(Stmt(reduce, where)));
    }
    remarks_.done(where, "reduces in vectors");
    Builder builder(where);
    if (axis.extent().constant() != nullptr) {
      passes::declare_results(builder, reduce, in_vectors(builder, reduce, lanes));
      return builder.finish();
    }
    // Setting up the lanes and joining them would take longer than a few terms do.
    std::vector<Buffer> results;
    results.reserve(reduce.reductions.size());
    for (const auto& [result, op, value] : reduce.reductions)
      results.push_back(builder.allocate(result.name(), result.type(), {}, Storage::Register));
    const auto keep = [&](const Exprs& values) {
      for (size_t k = 0; k < results.size(); ++k) builder.store(results[k], {}, values[k]);
    };
    Exprs neutral;
    for (const auto& [result, op, value] : reduce.reductions)
      neutral.emplace_back(identity(op, result.type()));
    builder.branch(
        lt(axis.extent(), lanes), [&] { keep(in_turn(builder, reduce, neutral, axis.begin)); },
        [&] { keep(in_vectors(builder, reduce, lanes)); });
    Exprs values;
    values.reserve(results.size());
    for (const Buffer& result : results) values.push_back(load(result));
    passes::declare_results(builder, reduce, values);
    return builder.finish();
  }

  /// `so_far`, combined with the terms from `first` on, one after the other.
  static Exprs in_turn(Builder& builder, const Reduce& reduce, Exprs so_far, const Expr& first) {
    std::vector<Buffer> cells;
    for (Expr& value : so_far) value = load(cells.emplace_back(builder.cell("total", value)));
    builder.loop("step", first, reduce.axes[0].end, [&](const Expr& counter) {
      const Exprs terms = passes::add_iteration(builder, reduce, {{reduce.axes[0].var, counter}});
      for (size_t k = 0; k < terms.size(); ++k)
        builder.store(cells[k], {}, passes::combine(reduce.reductions[k].op, so_far[k], terms[k]));
    });
    return so_far;
  }

  Exprs in_vectors(Builder& builder, const Reduce& reduce, int lanes) const {
    const Axis& axis = reduce.axes[0];
    const Expr length = max(axis.extent(), 0);
    const Expr steps = floor_div(length, lanes);
    Totals totals(builder, reduce, facts_.range(length).high / lanes, lanes, lanes);
    const auto iteration = [&](const Expr& step, const Expr& lane) {
      return passes::add_iteration(builder, reduce, {{axis.var, axis.begin + step * lanes + lane}});
    };
    add_steps(builder, totals, reduce, steps, lanes, sizes_.count(length) / lanes, iteration);
    // Every count of lanes is a constant, so that the totals stay in registers.
    const Expr rest = builder.let("rest", mod(length, lanes));
    for (int part = lanes / 2; part >= shortest_vector; part /= 2) {
      const Expr done = floor_div(rest, 2 * part) * (2 * part);
      builder.when(le(part, rest - done), [&] {
        totals.add_once(part, [&](const Expr& /*step*/, const Expr& lane) {
          return iteration(steps, done + lane);
        });
      });
    }
    const Expr scalars = axis.begin + floor_div(length, shortest_vector) * shortest_vector;
    return in_turn(builder, reduce, totals.joined(), scalars);
  }

  analysis::Memory memory_;
  analysis::Sizes sizes_;
  analysis::Facts facts_;
  passes::Remarks& remarks_;
};

}  // namespace

Function vectorize(const Function& function, passes::Remarks& remarks) {
  return function.with_body(Vectorizer(function, remarks).lower(function.body));
}

}  // namespace treadle::cpu
