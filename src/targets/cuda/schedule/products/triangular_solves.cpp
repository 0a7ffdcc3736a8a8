#include "targets/cuda/schedule/products/triangular_solves.h"

#include <algorithm>

#include "analysis/facts.h"
#include "analysis/sizes.h"
#include "ir/builder.h"
#include "ir/linear.h"
#include "passes/common.h"
#include "passes/site.h"

namespace treadle::cuda {
namespace {

using namespace ir;

constexpr double fewest_unknowns = 128;

bool is_zero(const Expr& expr) { return expr == constant(expr.type(), 0); }

/// What a loop's body comes to: one sum, and one element that is set from it.
struct Step {
  Axis terms;
  Var sum;
  Expr term;
  Expr element;  ///< A load of it.
  Expr value;
};

/// Evaluates a body symbolically, in terms of what memory holds at its start.
class StepReader {
 public:
  std::optional<Step> read(const Stmt& body) {
    if (!follow(body) || !step_.sum || !step_.element) return std::nullopt;
    step_.value = held_.at(step_.element);
    return step_;
  }

 private:
  Expr now(const Expr& expr) const {
    return rewrite(expr,
                   [&](const Expr& part) { return held_.contains(part) ? held_.at(part) : part; });
  }

  bool follow(const Stmt& body) {
    return std::ranges::all_of(statements(body),
                               [&](const Stmt& stmt) { return follow_one(stmt); });
  }

  bool follow_one(const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>()) {
      const Expr value = now(let->value);
      return held_.emplace(let->var, value).second;
    }
    if (const auto* cell = stmt.as<Allocate>())
      return cell->buffer.rank() == 0 && cells_.insert(cell->buffer).second;
    if (const auto* store = stmt.as<Store>(); store != nullptr && !store->atomic) {
      const Expr element = load(store->buffer, store->indices);
      if (!cells_.contains(store->buffer)) {
        if (step_.element && step_.element != element) return false;
        step_.element = element;
      }
      const Expr value = now(store->value);
      held_[element] = value;
      return true;
    }
    if (const auto* reduce = stmt.as<Reduce>()) {
      if (step_.sum || reduce->axes.size() != 1 || reduce->reductions.size() != 1 ||
          reduce->reductions[0].op != Op::Add || contains<Store>(reduce->body) ||
          !follow(reduce->body))
        return false;
      step_.terms = reduce->axes[0];
      step_.sum = reduce->reductions[0].result;
      step_.term = now(reduce->reductions[0].value);
      return true;
    }
    // Adding a sum of no terms changes nothing.
    const auto* branch = stmt.as<If>();
    const auto* update = branch != nullptr ? branch->then.as<Store>() : nullptr;
    return update != nullptr && step_.sum && branch->otherwise.empty() &&
           branch->condition == lt(step_.terms.begin, step_.terms.end) &&
           update->value.is(Op::Add) && update->value[1] == step_.sum &&
           now(update->value[0]) == now(load(update->buffer, update->indices)) &&
           follow(branch->then);
  }

  Step step_;
  std::unordered_map<Expr, Expr> held_;
  analysis::Buffers cells_;
};

/// `x[row] = (right - sum of matrix * x[column]) / diagonal`.
struct Substitute {
  Expr right;
  Expr matrix;
  Expr unknown;
  Expr diagonal;  ///< Null if there is no division.
};

std::optional<Substitute> as_substitution(const Step& step) {
  Substitute parts;
  Expr rest = step.value;
  if (rest.is(Op::Div)) {
    parts.diagonal = rest[1];
    rest = Expr(rest[0]);
  }
  if ((!rest.is(Op::Sub) && !rest.is(Op::Add)) || rest[1] != step.sum) return std::nullopt;
  parts.right = rest[0];
  bool subtracts = rest.is(Op::Sub);
  Expr term = step.term;
  if ((term.is(Op::Sub) || term.is(Op::Add)) && is_zero(term[0])) {
    subtracts ^= term.is(Op::Sub);
    term = Expr(term[1]);
  }
  if (!subtracts || !term.is(Op::Mul) || term[0].loaded() == nullptr || term[1].loaded() == nullptr)
    return std::nullopt;
  const size_t x = *term[0].loaded() == *step.element.loaded() ? 0 : 1;
  parts.unknown = term[x];
  parts.matrix = term[1 - x];
  if (*parts.unknown.loaded() != *step.element.loaded() || uses(parts.right, step.sum))
    return std::nullopt;
  return parts;
}

Stmt as_solve(const Stmt& stmt, const analysis::Memory& memory, const analysis::Facts& around) {
  const Axis& steps = stmt.as<Loop>()->axis;
  const auto step = StepReader().read(stmt.as<Loop>()->body);
  const auto parts = step ? as_substitution(*step) : std::nullopt;
  if (!parts || step->value.type() < Type::Float32) return {};
  const Buffer& x = *step->element.loaded();
  const Buffer& a = *parts->matrix.loaded();
  bool reads_x = memory.may_overlap(a, x);
  walk(parts->right, [&](const Expr& part) {
    reads_x |=
        part.loaded() != nullptr && part != step->element && memory.may_overlap(*part.loaded(), x);
  });
  const Exprs& place = step->element.operands();
  const auto along =
      std::ranges::find_if(place, [&](const Expr& index) { return uses(index, steps.var); });
  if (reads_x || along == place.end() || steps.extent().reads_memory()) return {};

  // The terms must go over exactly the unknowns that earlier steps have set.
  const Expr& row = *along;
  const Expr& column = parts->unknown[along - place.begin()];
  const Var& k = step->terms.var;
  const int64_t down = Linear::of(row).factor_of(steps.var);
  const int64_t across = Linear::of(column).factor_of(k);
  if (std::abs(down) != 1 || std::abs(across) != 1) return {};
  const auto ends = [](const Expr& index, const Var& counter, const Expr& begin, const Expr& end,
                       int64_t sign) {
    const Expr first = substitute(index, {{counter, begin}});
    const Expr last = substitute(index, {{counter, end - 1}});
    return sign > 0 ? std::pair(first, last) : std::pair(last, first);
  };
  if (ends(column, k, step->terms.begin, step->terms.end, across) !=
      ends(row, steps.var, steps.begin, steps.var, down))
    return {};

  // Indices as they are in row `r` and column `c` of the system.
  const Expr low = ends(row, steps.var, steps.begin, steps.end, down).first;
  const Var r("row");
  const Var c("column");
  const auto in_system = [&](const Expr& element) {
    const Expr by_column =
        substitute(element, {{k, (low + c - (column - Expr(k) * across)) * across}});
    return substitute(by_column, {{steps.var, (low + r - (row - Expr(steps.var) * down)) * down}});
  };
  const Expr matrix = in_system(parts->matrix);
  const Expr unknowns = in_system(step->element);
  if (in_system(parts->unknown) != substitute(unknowns, {{r, c}}) ||
      (parts->diagonal && in_system(parts->diagonal) != substitute(matrix, {{c, r}})))
    return {};
  const Expr n = steps.extent();
  const auto view_of = [&](const Expr& element, const Expr& columns) -> std::optional<View> {
    const Layout& layout = *memory.layout(*element.loaded());
    View view{*element.loaded(), 0, {{1, n, columns}, {0, 0, 0}}};
    for (size_t d = 0; d < layout.strides.size(); ++d) {
      const Linear index = Linear::of(element[d]);
      const Expr origin = element[d] - Expr(r) * index.factor_of(r) - Expr(c) * index.factor_of(c);
      if (uses(origin, r) || uses(origin, c) || !passes::is_invariant(origin, stmt))
        return std::nullopt;
      view.offset = view.offset + origin * layout.strides[d];
      view.layout.strides[1] = view.layout.strides[1] + layout.strides[d] * index.factor_of(r);
      view.layout.strides[2] = view.layout.strides[2] + layout.strides[d] * index.factor_of(c);
    }
    return view;
  };
  const auto triangle = view_of(matrix, n);
  const auto solution = view_of(unknowns, 1);
  if (!triangle || !solution) return {};
  analysis::Facts facts = around;
  facts.assume(lt(0, n));
  // The view takes in the other triangle too, which must lie within the array.
  for (size_t d = 0; d < matrix.operands().size(); ++d) {
    for (const Substitution& corner : {Substitution{{r, 0}, {c, 0}},
                                       {{r, 0}, {c, n - 1}},
                                       {{r, n - 1}, {c, 0}},
                                       {{r, n - 1}, {c, n - 1}}}) {
      if (!facts.proves(within(substitute(matrix[d], corner), 0, memory.layout(a)->shape[d])))
        return {};
    }
  }

  Builder builder(stmt.where());
  builder.when(lt(0, n), [&] {
    builder.add(Map{{steps}, Stmt(Store{x, place, parts->right}, stmt.where())});
    builder.add(
        Library{"trsm", {*solution}, {*triangle, boolean(down > 0), boolean(!parts->diagonal)}});
  });
  return builder.finish();
}

}  // namespace

Function call_triangular_solves(const Function& function, passes::Remarks& remarks) {
  const analysis::Memory memory(function);
  const analysis::Sizes sizes(function);
  return passes::rewrite_outer_nests(
      function, [&](const Stmt& stmt, const analysis::Facts& around) {
        const auto* loop = stmt.as<Loop>();
        if (loop == nullptr || sizes.points({loop->axis}) < fewest_unknowns) return Stmt();
        Stmt solve = as_solve(stmt, memory, around);
        if (!solve.empty()) remarks.done(stmt.where(), "is a triangular solve, for the library");
        return solve;
      });
}

}  // namespace treadle::cuda
