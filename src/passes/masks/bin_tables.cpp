#include "passes/masks/bin_tables.h"

#include <algorithm>

#include "analysis/memory.h"
#include "library/pieces.h"
#include "passes/axes.h"
#include "passes/common.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// With no more terms than this, two slices lose less of all terms together than a few roundings of
/// the largest one would.
constexpr int64_t most_finely_sliced = 1 << 17;

Expr as_double(double value) { return constant(Type::Float64, value); }

/// The least power of two that is at least `x`, which is not negative (Rump, Ogita and Oishi).
Expr power_of_two_from(const Expr& x) {
  const Expr large = x * as_double(0x1p53);
  const Expr gap = apply(Op::Abs, {(large + x) - large});
  return select(eq(gap, as_double(0)), x, gap);
}

Expr is_a_number(const Expr& x) {
  return negation(either(apply(Op::IsNan, {x}), apply(Op::IsInf, {x})));
}

Store store_to(const Expr& element, const Expr& value, std::optional<Op> atomic = {}) {
  return {*element.loaded(), element.operands(), value, atomic};
}

}  // namespace

BinTables::BinTables(Axis bins, const SourceLocation& where)
    : bins_(std::move(bins)), builder_(where), count_(max(bins_.extent(), 0)) {}

size_t BinTables::first_step_for(const Expr& expr) const {
  size_t step = 0;
  for (const Buffer& buffer : analysis::loaded_buffers(expr)) {
    if (done_by_.contains(buffer)) step = std::max(step, done_by_.at(buffer));
  }
  return step;
}

void BinTables::in_step(size_t step, Builder::Body body) {
  const Stmt stmt = duplicate(builder_.nested(body));
  steps_.resize(std::max(steps_.size(), step + 1));
  steps_[step].push_back(stmt);
}

void BinTables::for_each_total(const Axes& columns, Builder::Body body) {
  const Axes axes = chained({bins_}, columns);
  builder_.add(duplicate(map_over(axes, builder_.nested(body), builder_.location())));
}

Expr BinTables::table(const char* name, const Scalar& initial, const Axes& columns) {
  const Axes axes = chained({bins_}, columns);
  Expr element = load(builder_.allocate(name, initial.type, shape_of(axes)), place_in(axes));
  for_each_total(columns, [&] { builder_.add(store_to(element, initial)); });
  return element;
}

/// Most bins are of one width, so it searches only if the bin that this would give is wrong.
Expr BinTables::last_bin_from(const Buffer& low, const Expr& key) {
  const Expr last = count_ - 1;
  const auto start = [&](const Expr& k) { return cast(Type::Float64, load(low, {k})); };
  const Expr widths = (cast(Type::Float64, key) - start(0)) *
                      apply(Op::Div, {cast(Type::Float64, last), start(last) - start(0)});
  const Expr clamped =
      apply(Op::FMin, {apply(Op::FMax, {widths, as_double(0)}), cast(Type::Float64, last)});
  const Expr guess = builder_.let("guess", cast(Type::Int64, clamped));
  const auto starts = [&](const Expr& k) { return le(load(low, {k}), key); };
  const Buffer bin = builder_.cell("bin", guess);
  builder_.when(
      either(negation(starts(guess)), both(lt(guess, last), starts(min(guess + 1, last)))), [&] {
        const Expr steps = builder_.let("steps", library::doublings(count_ + 1));
        builder_.store(bin, {}, library::partition_point(count_, steps, starts, builder_) - 1);
      });
  return load(bin);
}

const BinTables::Search& BinTables::search_for(const BinTest& test) {
  for (const Search& known : searches_) {
    const auto counters = aligned(test.elements, known.test.elements);
    if (counters && substitute(test.key, *counters) == known.test.key &&
        test.low == known.test.low && test.high == known.test.high) {
      return known;
    }
  }
  const Buffer low = builder_.allocate("low", test.key.type(), {count_});
  const Buffer high = builder_.allocate("high", test.key.type(), {count_});
  for_each_total({}, [&] {
    builder_.store(low, place_in({bins_}), test.low);
    builder_.store(high, place_in({bins_}), test.high);
  });
  // Neighbours may overlap, as by a rounding, so an element is in at most two bins.
  in_order_ = both(in_order_, builder_.reduce(Op::And, {max(count_ - 1, 0)}, [&](const Exprs& k) {
    const Expr later = k[0] + 2;
    return both(le(load(low, k), load(low, {k[0] + 1})),
                if_else(lt(later, count_), lt(load(high, k), load(low, {later})), boolean(true)));
  }));
  const Buffer found = builder_.allocate("bin", Type::Int32, shape_of(test.elements));
  in_order_ = both(in_order_, within(count_, 1, INT32_MAX));
  in_step(0, [&] {
    builder_.add(Map{test.elements, builder_.nested([&] {
                       const Expr bin = last_bin_from(low, builder_.let("key", test.key));
                       builder_.store(found, place_in(test.elements), cast(Type::Int32, bin));
                     })});
  });
  return searches_.emplace_back(Search{test, low, high, found});
}

void BinTables::scatter(size_t step, const BinnedReduction& reduction, Builder::Body stores) {
  const BinTest& test = reduction.test;
  const auto offset = test.low == test.high && test.key.type() == Type::Int64
                          ? constant_offset(test.low, bins_.var)
                          : std::nullopt;
  Exprs candidates;
  Expr mask = reduction.mask;
  if (offset) {
    candidates = {apply(Op::Sub, {test.key, *offset}, Rule::Wraps)};
  } else {
    const Search search = search_for(test);
    const Expr last = cast(Type::Int64, load(search.found, place_in(test.elements)));
    candidates = {bins_.begin + last, bins_.begin + last - 1};
    mask = rewrite(mask, [&](const Expr& part) {
      if (part != test.low && part != test.high) return part;
      return load(part == test.low ? search.low : search.high, place_in({bins_}));
    });
  }
  const SourceLocation& where = builder_.location();
  const Stmt update = builder_.nested(stores);
  const bool by_column = std::ranges::any_of(
      reduction.columns, [&](const Axis& column) { return uses(mask, column.var); });
  const Stmt in_bin = by_column
                          ? map_over(reduction.columns, Stmt(If{mask, update, {}}, where), where)
                          : Stmt(If{mask, map_over(reduction.columns, update, where), {}}, where);
  in_step(step, [&] {
    builder_.add(Map{test.elements, builder_.nested([&] {
                       for (const Expr& candidate : candidates) {
                         const Expr bin = builder_.let("bin", candidate);
                         builder_.when(within(bin, bins_.begin, bins_.end), [&] {
                           builder_.add(substitute(duplicate(in_bin), {{bins_.var, bin}}));
                         });
                       }
                     })});
  });
}

Exprs BinTables::add_float_sum(size_t step, const BinnedReduction& reduction) {
  const Expr terms = point_count(reduction.test.elements);
  // One would not do even for float32: the many terms beside a huge one would all be rounded away.
  const int slices = le(terms, most_finely_sliced).is_true() ? 2 : 3;
  const Expr room = builder_.let("room", power_of_two_from(cast(Type::Float64, 2 * terms)));
  const Expr term = cast(Type::Float64, reduction.term);
  const Expr grid = table("grid", Scalar::float64(0), reduction.columns);
  Exprs sums;
  while (std::ssize(sums) < slices)
    sums.push_back(table("sum", Scalar::float64(0), reduction.columns));

  scatter(step, reduction, [&] { builder_.add(store_to(grid, apply(Op::Abs, {term}), Op::Max)); });
  in_step(step + 1, [&] {
    for_each_total(reduction.columns, [&] {
      // Beside an infinite term, the first slice is the whole of each.
      const Expr coarsest = builder_.let("coarsest", power_of_two_from(grid) * room);
      builder_.add(store_to(grid, select(is_a_number(coarsest), coarsest, as_double(0))));
    });
  });
  scatter(step + 2, reduction, [&] {
    Expr rest = builder_.let("rest", term);
    Expr anchor = builder_.let("anchor", grid);
    for (const Expr& sum : sums) {
      const Expr slice = builder_.let("slice", (anchor + rest) - anchor);
      builder_.add(store_to(sum, slice, Op::Add));
      rest = rest - slice;
      anchor = anchor * (room * as_double(0x1p-53));
    }
  });
  return sums;
}

Expr BinTables::add(BinnedReduction reduction) {
  const Type type = reduction.term.type();
  // Step 0 is for searches. Reductions that need the same earlier ones share their passes.
  const size_t step =
      std::max({first_step_for(reduction.term), first_step_for(reduction.mask), size_t{1}});
  Exprs parts;
  if (reduction.op == Op::Add && is_float(type)) {
    parts = add_float_sum(step, reduction);
  } else {
    parts = {table("total", identity(reduction.op, type), reduction.columns)};
    scatter(step, reduction,
            [&] { builder_.add(store_to(parts[0], reduction.term, reduction.op)); });
  }
  done_by_[*parts[0].loaded()] = step + 3;
  one_by_one_.push_back(builder_.nested([&] {
    for_each_total(reduction.columns, [&] {
      const Var total("total", type);
      const Expr value = select(reduction.mask, reduction.term, identity(reduction.op, type));
      builder_.add(Reduce{reduction.test.elements, {}, {{total, reduction.op, value}}});
      builder_.add(store_to(parts[0], cast(parts[0].type(), total)));
    });
  }));
  Expr total = parts.back();
  for (size_t k = parts.size() - 1; k-- > 0;) total = parts[k] + total;
  return cast(type, parts.size() == 1 ? total : select(is_a_number(parts[0]), total, parts[0]));
}

Stmt BinTables::finish() {
  builder_.branch(
      in_order_,
      [&] {
        for (const Stmts& step : steps_) builder_.add(seq(step));
      },
      [&] { builder_.add(seq(one_by_one_)); });
  return builder_.finish();
}

}  // namespace treadle::passes
