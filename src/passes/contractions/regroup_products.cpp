#include "passes/contractions/regroup_products.h"

#include <algorithm>

#include "analysis/reduction_shape.h"
#include "passes/common.h"
#include "passes/contractions/plain_product.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// The other grouping must take less than this share of the work.
constexpr double most_work_kept = 0.8;

class Regrouper {
 public:
  Regrouper(const Function& function, Remarks& remarks)
      : memory_(function), sizes_(function), remarks_(remarks) {}

  /// Regroups one chain at most.
  Stmt regroup_in(const Stmt& scope) {
    if (!scope.is<Seq>() || has_changed) return scope;
    Stmts stmts = statements(scope);
    for (auto first = stmts.begin(); first != stmts.end(); ++first) {
      const auto product = PlainProduct::of(*first);
      if (!product || !memory_.is_alone(product->c.buffer)) continue;
      const auto uses_it = [&](const Stmt& stmt) {
        return free_symbols(stmt).buffers.contains(product->c.buffer);
      };
      const auto declaration = std::find_if(stmts.begin(), first, [&](const Stmt& stmt) {
        const auto* array = stmt.as<Allocate>();
        return array != nullptr && array->buffer == product->c.buffer &&
               array->layout == product->c.layout;
      });
      const auto second = std::find_if(first + 1, stmts.end(), uses_it);
      if (declaration == first || second == stmts.end() ||
          std::ranges::count_if(stmts, uses_it) != 2 ||
          memory_.may_overlap(analysis::effects_of(*first).reads,
                              analysis::effects_of(seq({first + 1, second + 1})).writes)) {
        continue;
      }
      Builder builder(second->where());
      if (!with_matrix(*product, *second, builder) && !with_vector(*product, *second, builder))
        continue;
      remarks_.done(second->where(), "multiplies its matrices in an order that takes less work");
      *second = builder.finish();
      *first = *declaration = {};
      has_changed = true;
      return seq(stmts);
    }
    return scope;
  }

  bool has_changed = false;

 private:
  bool pays(const PlainProduct& first, double columns) const {
    const double m = sizes_.count(first.rows());
    const double k = sizes_.count(first.depth());
    const double n = sizes_.count(first.columns());
    return k * columns * (n + m) < most_work_kept * m * n * (k + columns);
  }

  bool with_matrix(PlainProduct first, const Stmt& stmt, Builder& builder) const {
    auto second = PlainProduct::of(stmt);
    if (!second || second->a.buffer == second->b.buffer) return false;
    if (second->b.buffer == first.c.buffer) second = second->transposed();
    if (second->a.layout != first.c.layout) first = first.transposed();
    if (second->a.buffer != first.c.buffer || second->a.layout != first.c.layout ||
        second->a.offset != 0 || !pays(first, sizes_.count(second->columns()))) {
      return false;
    }
    const Exprs shape{first.depth(), second->columns()};
    const View right{builder.allocate("product", first.c.buffer.type(), shape), 0,
                     Layout::dense(shape)};
    builder.add(PlainProduct{right, first.b, second->b}.call());
    builder.add(PlainProduct{second->c, first.a, right}.call());
    return true;
  }

  /// A product with a vector is a Map of Reduces.
  bool with_vector(PlainProduct first, const Stmt& stmt, Builder& builder) const {
    const auto* map = stmt.as<Map>();
    const auto leading = map != nullptr ? analysis::leading_reduce(map->body) : std::nullopt;
    if (!leading || map->axes.size() != 1 || !leading->lets.empty()) return false;
    Reduce reduce = leading->node();
    const auto& [result, op, term] = reduce.reductions[0];
    if (reduce.axes.size() != 1 || reduce.reductions.size() != 1 || !reduce.body.empty() ||
        op != Op::Add || !term.is(Op::Mul) || term.rule() != Rule::Accumulates) {
      return false;
    }
    const Axis& line = map->axes[0];
    const Axis along = reduce.axes[0];
    const size_t side = uses(term[0], line.var) ? 0 : 1;
    const Expr vector = term[1 - side];
    const Buffer matrix = first.c.buffer;
    const bool flipped = term[side] == load(matrix, {along.var, line.var});
    if (flipped) first = first.transposed();
    if ((!flipped && term[side] != load(matrix, {line.var, along.var})) || uses(vector, line.var) ||
        along.begin != 0 || along.end != first.columns() || !pays(first, 1) ||
        free_symbols(seq({Let{result, vector}, seq(leading->rest)})).buffers.contains(matrix)) {
      return false;
    }
    const Matrix a(first.a, memory_, builder);
    const Matrix b(first.b, memory_, builder);
    const Buffer right = builder.allocate("product", matrix.type(), {first.depth()});
    builder.map("k", 0, first.depth(), [&](const Expr& k) {
      builder.store(right, {k}, builder.reduce(Op::Add, {along.end}, [&](const Exprs& j) {
        return combine(Op::Mul, b.at(k, j[0]), substitute(vector, {{along.var, j[0]}}));
      }));
    });
    reduce.axes[0].end = first.depth();
    reduce.reductions[0].value =
        combine(Op::Mul, a.at(line.var, along.var), load(right, {along.var}));
    builder.add(Map{map->axes, seq({{reduce, stmt.where()}, seq(leading->rest)})});
    return true;
  }

  analysis::Memory memory_;
  analysis::Sizes sizes_;
  Remarks& remarks_;
};

}  // namespace

Function regroup_products(const Function& function, Remarks& remarks) {
  if (!contains<Library>(function.body)) return function;
  Regrouper regrouper(function, remarks);
  const Stmt body =
      rewrite(function.body, [&](const Stmt& scope) { return regrouper.regroup_in(scope); });
  return regrouper.has_changed ? regroup_products(function.with_body(body), remarks) : function;
}

}  // namespace treadle::passes
