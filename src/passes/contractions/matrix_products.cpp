#include "passes/contractions/matrix_products.h"

#include <algorithm>

#include "ir/linear.h"
#include "passes/common.h"
#include "passes/contractions/plain_product.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// BLAS adds its terms in order. In single precision, longer sums than this are taken in runs.
constexpr int64_t longest_single_run = 8192;

class ProductWriter {
 public:
  ProductWriter(const Contraction& contraction, const analysis::Facts& facts,
                const analysis::Sizes& sizes, const analysis::Memory& memory, Builder& builder)
      : c_(contraction), facts_(facts), sizes_(sizes), memory_(memory), builder_(builder) {}

  Expr write() {
    if (c_.op != Op::Add || !is_inexact(c_.type()) || !split_sum(c_.value, false)) return {};
    for (const Expr& limit : c_.limits) {
      if (varies_along(limit, c_.rows) && varies_along(limit, c_.columns)) return {};
      Expr& mask = varies_along(limit, c_.columns) ? right_mask_ : left_mask_;
      mask = both(mask, le(0, limit));
    }
    for (const auto& [left, right] : products_) {
      if (repeats(left, c_.rows) || repeats(right, c_.columns)) return {};
    }
    Expr sum;
    for (const Factors& factors : products_) {
      const Expr one = add_product(factors);
      sum = sum ? combine(Op::Add, sum, one) : one;
    }
    return sum;
  }

 private:
  struct Factors {
    Expr left;
    Expr right;
  };

  bool is_mixed(const Expr& expr) const {
    return varies_along(expr, c_.rows) && varies_along(expr, c_.columns);
  }

  bool split_sum(const Expr& term, bool negated) {
    if (term.is(Op::Neg)) return split_sum(term[0], !negated);
    if ((term.is(Op::Add) || term.is(Op::Sub)) && term.rule() == Rule::Accumulates)
      return split_sum(term[0], negated) && split_sum(term[1], negated != term.is(Op::Sub));
    Factors factors;
    if (!is_mixed(term) || !split_product(term, factors)) return false;
    if (negated) factors.left = -factors.left;
    products_.push_back(factors);
    return true;
  }

  bool split_product(const Expr& factor, Factors& factors) const {
    if (!is_mixed(factor)) {
      Expr& side = varies_along(factor, c_.columns) ? factors.right : factors.left;
      side = side ? combine(Op::Mul, side, factor) : factor;
      return true;
    }
    if (!factor.is(Op::Mul)) return false;
    const bool regroups = is_mixed(factor[0]) || is_mixed(factor[1]);
    return (!regroups || factor.rule() == Rule::Accumulates) && split_product(factor[0], factors) &&
           split_product(factor[1], factors);
  }

  /// Whether a factor, written out, is far larger than what it is made from, as an image's
  /// overlapping windows are.
  bool repeats(const Expr& factor, const Axes& lines) const {
    constexpr double small = 4096;
    double sources = small;
    for (const Buffer& buffer : analysis::loaded_buffers(factor))
      sources += sizes_.count(product(memory_.layout(buffer)->shape));
    return sizes_.points(chained(chained(c_.batch, lines), c_.summed)) > 2 * sources;
  }

  /// The matrices that `element` is a load from, if they have strides.
  std::optional<View> view_of(const Expr& element, const Axes& down, const Axes& across,
                              const Layout& layout) const {
    const Axes all = chained(chained(c_.batch, down), across);
    Exprs first = element.operands();
    std::unordered_map<Var, Expr> strides;
    for (const Axis& axis : all) {
      Exprs steps;
      for (Expr& index : first) {
        steps.emplace_back(Linear::of(index).factor_of(axis.var));
        index = index - steps.back() * (axis.var - axis.begin);
      }
      strides[axis.var] = layout.offset(steps);
    }
    for (const Expr& index : first) {
      if (index.reads_memory() || varies_along(index, all)) return std::nullopt;
    }
    View view{*element.loaded(), layout.offset(first), {shape_of(c_.batch), {}}};
    for (const Axis& axis : c_.batch) view.layout.strides.push_back(strides[axis.var]);
    for (const Axes* group : {&down, &across}) {
      for (size_t d = 1; d < group->size(); ++d) {
        const Axis& inner = (*group)[d];
        if (strides[(*group)[d - 1].var] != strides[inner.var] * inner.extent())
          return std::nullopt;
      }
      view.layout.shape.push_back(point_count(*group));
      view.layout.strides.push_back(strides[group->back().var]);
    }
    return view;
  }

  View dense_matrices(const Buffer& buffer, const Axes& down, const Axes& across) const {
    Exprs shape = shape_of(c_.batch);
    shape.insert(shape.end(), {point_count(down), point_count(across)});
    return {buffer, 0, Layout::dense(shape)};
  }

  /// A factor as matrices: where it lies, or else in a copy that is laid out like its source.
  View matrices(const Expr& factor, const Expr& mask, const Axes& down, const Axes& across) {
    const Expr value = if_else(mask, c_.guarded(factor, facts_, memory_), constant(c_.type(), 0));
    if (value.loaded() != nullptr) {
      if (auto view = view_of(value, down, across, *memory_.layout(*value.loaded()))) return *view;
    }
    const Stmt reads = Let{Var("factor", c_.type()), factor};
    const bool flipped = sizes_.jumpiness(reads, down.back().var, memory_) <
                         sizes_.jumpiness(reads, across.back().var, memory_);
    const Axes all = chained(c_.batch, flipped ? chained(across, down) : chained(down, across));
    const Buffer copy = builder_.allocate("factor", c_.type(), shape_of(all));
    const Expr safe = if_else(is_filled(), value, constant(c_.type(), 0));
    builder_.add(duplicate(map_over(all, {Store{copy, place_in(all), safe}, builder_.location()},
                                    builder_.location())));
    return flipped ? transposed(dense_matrices(copy, across, down))
                   : dense_matrices(copy, down, across);
  }

  /// Loads are known to be in bounds only if no box is empty.
  Expr is_filled() const {
    Expr filled = boolean(true);
    for (const Axis& axis : c_.free()) filled = both(filled, lt(axis.begin, axis.end));
    return facts_.simplify(filled);
  }

  void multiply(const View& c, const View& a, const View& b) {
    const Expr depth = a.layout.shape.back();
    const bool single = c_.type() == Type::Float32 || c_.type() == Type::Complex64;
    builder_.branch(
        single ? le(depth, longest_single_run) : boolean(true),
        [&] { builder_.add(Library{"gemm", {c}, {a, b}}); }, [&] { multiply_in_runs(c, a, b); });
  }

  void multiply_in_runs(const View& c, const View& a, const View& b) {
    const Expr depth = a.layout.shape.back();
    const Expr runs = floor_div(depth, longest_single_run);
    Exprs shape = c.layout.shape;
    shape.insert(shape.begin(), runs + 1);
    const Buffer parts = builder_.allocate("parts", c_.type(), shape);
    const auto add_runs = [&](const Expr& first, const Expr& count, const Expr& length) {
      const auto cut = [&](View view) {
        const Expr step = view.layout.strides.back() * longest_single_run;
        view.offset = view.offset + first * step;
        view.layout.shape.back() = length;
        view.layout.shape.insert(view.layout.shape.begin(), count);
        view.layout.strides.insert(view.layout.strides.begin(), step);
        return view;
      };
      View target{parts, first * product(c.layout.shape), Layout::dense(shape)};
      target.layout.shape[0] = count;
      builder_.add(Library{"gemm", {target}, {cut(a), transposed(cut(transposed(b)))}});
    };
    add_runs(0, runs, longest_single_run);
    add_runs(runs, 1, mod(depth, longest_single_run));
    const Buffer sums("sums", c_.type(), static_cast<int>(c.layout.shape.size()));
    builder_.add(Alias{sums, c});
    builder_.map(c.layout.shape, [&](const Exprs& at) {
      builder_.store(sums, at, builder_.reduce(Op::Add, {runs + 1}, [&](Exprs part) {
        part.insert(part.end(), at.begin(), at.end());
        return load(parts, part);
      }));
    });
  }

  /// Whether no result above the diagonal is wanted, or else below it.
  bool wants_triangle(bool lower) const {
    if (!c_.batch.empty() || c_.rows.size() != 1 || c_.columns.size() != 1 ||
        c_.rows[0].extent() != c_.columns[0].extent()) {
      return false;
    }
    analysis::Facts facts = c_.inside(facts_);
    facts.assume(c_.wanted);
    const Expr above = place_in(c_.columns)[0] - place_in(c_.rows)[0];
    return facts.proves(lower ? le(above, 0) : le(0, above));
  }

  Expr add_product(const Factors& factors) {
    const Axes free = c_.free();
    const Buffer sums = builder_.allocate("products", c_.type(), shape_of(free));
    const View c = dense_matrices(sums, c_.rows, c_.columns);
    const View a = matrices(factors.left, left_mask_, c_.rows, c_.summed);
    const View b = matrices(factors.right, right_mask_, c_.summed, c_.columns);
    const bool is_short = c_.type() == Type::Float64 || c_.type() == Type::Complex128 ||
                          le(a.layout.shape.back(), longest_single_run).is_true();
    builder_.when(is_filled(), [&] {
      if (is_short && wants_triangle(true)) return builder_.add(Library{"gemmt", {c}, {a, b}});
      if (!is_short || !wants_triangle(false)) return multiply(c, a, b);
      builder_.add(Library{"gemmt", {transposed(c)}, {transposed(b), transposed(a)}});
    });
    if (!c_.limits.empty()) redo_nans(sums, factors);
    return load(sums, place_in(free));
  }

  /// A zero that masks a term makes NaN of an infinity or a NaN in the other factor, and changes
  /// nothing else. So each NaN is computed again, from the terms that count.
  void redo_nans(const Buffer& sums, const Factors& factors) {
    const Axes free = c_.free();
    const SourceLocation& where = builder_.location();
    const Expr term = c_.guarded(factors.left * factors.right, facts_, memory_);
    const Stmt again = builder_.nested([&] {
      const Buffer sum = builder_.cell("sum", c_.start());
      builder_.add(
          loops_over(c_.exactly_summed(), {Store{sum, {}, load(sum) + term}, where}, where));
      builder_.store(sums, place_in(free), load(sum));
    });
    const Expr found = load(sums, place_in(free));
    const Expr is_nan = if_else(c_.wanted, ne(found, found), boolean(false));
    builder_.add(duplicate(map_over(free, {If{is_nan, again, {}}, where}, where)));
  }

  const Contraction& c_;
  const analysis::Facts& facts_;
  const analysis::Sizes& sizes_;
  const analysis::Memory& memory_;
  Builder& builder_;
  std::vector<Factors> products_;
  Expr left_mask_ = boolean(true);
  Expr right_mask_ = boolean(true);
};

}  // namespace

Expr add_matrix_products(const Contraction& contraction, const analysis::Facts& facts,
                         const analysis::Sizes& sizes, const analysis::Memory& memory,
                         Builder& builder) {
  return ProductWriter(contraction, facts, sizes, memory, builder).write();
}

}  // namespace treadle::passes
