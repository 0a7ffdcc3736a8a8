#include "passes/reductions/expose_parallelism.h"

#include <algorithm>

#include "analysis/cost.h"
#include "analysis/reduction_shape.h"
#include "ir/builder.h"
#include "passes/common.h"
#include "passes/reductions/totals.h"

namespace treadle::passes {
namespace {

using namespace ir;
using analysis::LeadingReduce;

constexpr int64_t most_pieces = 1024;
/// Pieces start at multiples of this along the innermost axis, so that vectors stay whole.
constexpr int64_t piece_unit = 64;

/// What a Scan of `value` would end with, by a Reduce.
Expr last_prefix(Builder& builder, const Axis& axis, Op op, const Expr& value) {
  const Var total("total", value.type());
  Reduce reduce{{axis}, {}, {{total, op, value}}};
  Exprs parts;
  // A Reduce starts from +0, and so loses the sign of a sum of negative zeros.
  const auto keep_sign = [&](const Expr& term, const Expr& sum) {
    const Var negative("negative", Type::Bool);
    reduce.reductions.push_back({negative, Op::And, apply(Op::SignBit, {term})});
    return select(negative, -apply(Op::Abs, {sum}), sum);
  };
  if (op == Op::Add && is_float(value.type())) parts = {keep_sign(value, total)};
  if (op == Op::Add && is_complex(value.type())) {
    for (const Op part : {Op::Real, Op::Imag})
      parts.push_back(keep_sign(apply(part, {value}), apply(part, {total})));
  }
  builder.add(reduce);
  if (parts.size() == 2) return apply(Op::MakeComplex, parts);
  return parts.empty() ? total : parts[0];
}

class Divider {
 public:
  Divider(const Function& function, const Division& division, Remarks& remarks)
      : memory_(function), sizes_(function), division_(division), remarks_(remarks) {}

  Stmt divide(const Stmt& stmt) {
    if (!is_parallel(stmt))
      return map_children(stmt, [&](const Stmt& child) { return divide(child); });
    if (axes_of(stmt)[0].schedule != Schedule::Unset) return stmt;
    if (!division_.can_run(stmt)) return unfolded(stmt);
    if (stmt.is<Scan>()) return split_scan(stmt);
    const Map map = stmt.is<Map>() ? *stmt.as<Map>() : Map{{}, stmt};
    const auto leading = analysis::leading_reduce(map.body);
    if (leading && !wraps_a_long_one(leading->reduce) && !has_long(seq(leading->rest))) {
      if (Stmt split = split_reduce(map, *leading); !split.empty()) return split;
    }
    return wraps_a_long_one(stmt) ? unfolded(stmt) : stmt;
  }

 private:
  Stmt unfolded(const Stmt& stmt) {
    const Stmt loops = in_order(stmt);
    sizes_.learn(loops);
    return divide(loops);
  }

  bool has_long(const Stmt& body) const {
    return contains(body, [&](const Stmt& inner) {
      return is_parallel(inner) && sizes_.points(axes_of(inner)) >= division_.many_iterations;
    });
  }

  bool wraps_a_long_one(const Stmt& stmt) const {
    bool found = false;
    for_each_child(stmt, [&](const Stmt& body) { found = has_long(body); });
    return found && sizes_.planned_points(axes_of(stmt)) < division_.few_iterations;
  }

  /// How many pieces each reduction of `map` should come in; the constant 1 if it needs no more.
  Expr piece_count(const Map& map, const LeadingReduce& leading, const Axis& split,
                   int64_t unit) const {
    const Reduce& reduce = leading.node();
    const bool on_columns =
        !map.axes.empty() && analysis::reduces_columns(map, sizes_, memory_) &&
        sizes_.planned_count(map.axes.back().extent()) >= division_.fewest_columns;
    // Where one lane runs a whole piece, as it does if there are checks, pieces must be short.
    const bool lane_each = on_columns || contains<Check>(leading.reduce);
    const Division::Pieces& pieces = lane_each ? division_.columns : division_.rows;
    if (sizes_.points(map.axes) >= static_cast<double>(pieces.wanted)) return 1;

    // A term with loops of its own counts for as many plain ones as it costs.
    constexpr double plain_term = 32;
    const double weight = 1 + analysis::estimate(reduce.body, sizes_).work() / plain_term;
    const auto shortest =
        static_cast<int64_t>(std::max(static_cast<double>(pieces.shortest) / weight, 1.0));
    const Expr by_length =
        min(floor_div(point_count(reduce.axes), shortest), ceil_div(split.extent(), unit));
    const Expr by_need = ceil_div(pieces.wanted, max(point_count(map.axes), 1));
    return max(min(min(by_length, by_need), most_pieces), 1);
  }

  Stmt split_reduce(const Map& map, const LeadingReduce& leading) {
    const Reduce& reduce = leading.node();
    const Stmt lets = seq(leading.lets);
    const auto is_fixed = [&](const Axis& axis) {
      const Stmt around = Map{map.axes, lets};
      return is_invariant(axis.begin, around) && is_invariant(axis.end, around);
    };
    if (!std::ranges::all_of(reduce.axes, is_fixed)) return {};
    // The Lets are evaluated again after the pieces, which must not have changed what they read.
    if (memory_.conflict(analysis::effects_of(lets), analysis::effects_of(leading.reduce)))
      return {};

    size_t along = 0;
    const auto length = [&](size_t d) { return sizes_.planned_count(reduce.axes[d].extent()); };
    for (size_t d = 1; d < reduce.axes.size() && length(along) < 256; ++d) {
      if (length(d) > length(along)) along = d;
    }
    const bool plain = !contains<Map, Reduce, Loop, While>(reduce.body);
    const int64_t unit = plain && along + 1 == reduce.axes.size() ? piece_unit : 1;
    const Expr wanted = piece_count(map, leading, reduce.axes[along], unit);
    if (wanted == 1) return {};

    Builder builder(leading.reduce.where());
    const Expr count = builder.let("pieces", wanted);
    const auto place = [&](const Expr& piece, const Axes& axes) {
      Exprs indices{piece};
      for (const Axis& axis : axes) indices.push_back(axis.var - axis.begin);
      return indices;
    };
    Exprs shape{count};
    for (const Axis& axis : map.axes) shape.push_back(max(axis.extent(), 0));

    Axes first_axes = map.axes;
    first_axes.insert(first_axes.begin(), {Var("piece"), 0, count});
    Reduce of_piece = reduce;
    of_piece.axes[along] = piece_of(reduce.axes[along], first_axes[0].var, count, unit);
    Stmts first{lets, Stmt(of_piece, builder.location())};
    Reduce of_pieces{{{Var("piece"), 0, count}}};
    for (const auto& [result, op, value] : reduce.reductions) {
      const Buffer partial = builder.allocate("partial", result.type(), shape);
      first.emplace_back(Store{partial, place(first_axes[0].var, map.axes), result},
                         builder.location());
      of_pieces.reductions.push_back(
          {result, op, load(partial, place(of_pieces.axes[0].var, map.axes))});
    }
    builder.add(duplicate(Stmt(Map{first_axes, seq(first)}, builder.location())));
    builder.add(map_over(map.axes,
                         seq({lets, Stmt(of_pieces, builder.location()), seq(leading.rest)}),
                         builder.location()));
    remarks_.done(builder.location(), "reduces pieces side by side, and then their results");
    return builder.finish();
  }

  Stmt split_scan(const Stmt& stmt) {
    const Scan& scan = *stmt.as<Scan>();
    if (is_inexact(scan.prefix.result.type()) && !division_.splits_float_scans) return stmt;
    const Division::Pieces& pieces = division_.scans;
    const Expr wanted = max(min(floor_div(scan.axis.extent(), pieces.shortest), pieces.wanted), 1);
    if (wanted == 1) return stmt;

    const Var& result = scan.prefix.result;
    const Op op = scan.prefix.op;
    Builder builder(stmt.where());
    const Expr count = builder.let("pieces", wanted);
    const Buffer partial = builder.allocate("partial", result.type(), {count});
    builder.add(duplicate(builder.nested([&] {
      // Nothing comes after the last piece.
      builder.map("piece", 0, count - 1, [&](const Expr& piece) {
        const Axis own = piece_of(scan.axis, piece, count, piece_unit);
        builder.store(partial, {piece}, last_prefix(builder, own, op, scan.prefix.value));
      });
    })));
    builder.map("piece", 0, count, [&](const Expr& piece) {
      const Axis earlier{Var("piece"), 0, piece};
      const Expr before = last_prefix(builder, earlier, op, load(partial, {earlier.var}));
      const Var within(result.name(), result.type());
      const Stmt body =
          seq({Stmt(Let{result, combine(op, before, within)}, stmt.where()), scan.body});
      builder.add(Scan{
          piece_of(scan.axis, piece, count, piece_unit), {within, op, scan.prefix.value}, body});
    });
    return builder.finish();
  }

  analysis::Memory memory_;
  analysis::Sizes sizes_;
  const Division& division_;
  Remarks& remarks_;
};

}  // namespace

Function expose_parallelism(const Function& function, const Division& division, Remarks& remarks) {
  return function.with_body(Divider(function, division, remarks).divide(function.body));
}

}  // namespace treadle::passes
