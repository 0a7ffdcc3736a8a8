#include "passes/masks/packings.h"

#include <algorithm>

#include "ir/visit.h"

namespace treadle::passes {

using namespace ir;

class Packings::Finder {
 public:
  const analysis::Memory& memory;
  const analysis::Facts& facts;
  std::unordered_map<Var, Packing>& found;

  /// A sum whose terms have not changed since it was taken.
  struct Count {
    Axes axes;
    Reduction sum;
    analysis::Buffers inputs;
  };

  void search(const Stmt& scope, std::vector<Count> counts) const {
    for (const Stmt& stmt : statements(scope)) {
      const auto forget_written = [&] {
        if (counts.empty()) return;
        const analysis::Buffers written = analysis::effects_of(stmt).writes;
        std::erase_if(counts,
                      [&](const Count& c) { return memory.may_overlap(c.inputs, written); });
      };
      if (!stmt.is<If>() && !stmt.is<Block>()) forget_written();
      if (const auto* scan = stmt.as<Scan>()) {
        for (const Count& count : counts) {
          if (auto packing = as_packing(*scan, count)) found[scan->prefix.result] = *packing;
        }
      }
      for_each_child(stmt, [&](const Stmt& child) { search(child, counts); });
      forget_written();
      const auto* reduce = stmt.as<Reduce>();
      if (reduce == nullptr || !reduce->body.empty()) continue;
      for (const Reduction& sum : reduce->reductions) {
        if (sum.op == Op::Add && sum.value.is(Op::Cast) && sum.value[0].type() == Type::Bool)
          counts.push_back({reduce->axes, sum, analysis::loaded_buffers(sum.value)});
      }
    }
  }

 private:
  /// If `stmt` sets all of row `row` of an array with `count` rows.
  std::optional<Packing::Column> as_column(const Stmt& stmt, const Expr& row,
                                           const Expr& count) const {
    const auto* store = (stmt.is<Map>() ? stmt.as<Map>()->body : stmt).as<Store>();
    if (store == nullptr || store->atomic || store->indices.empty() || store->indices[0] != row)
      return std::nullopt;
    const Exprs& shape = memory.layout(store->buffer)->shape;
    if (shape[0] != count) return std::nullopt;
    Packing::Column column{store->buffer, {}, store->value};
    const Axes axes = axes_of(stmt);
    auto axis = axes.begin();
    for (size_t d = 1; d < shape.size(); ++d) {
      if (axis != axes.end() && store->indices[d] == axis->var && axis->begin == 0 &&
          axis->end == shape[d]) {
        column.inner.push_back(axis++->var);
      } else if (shape[d] == 1) {
        column.inner.emplace_back("unit");
      } else {
        return std::nullopt;
      }
    }
    return axis == axes.end() ? std::optional(column) : std::nullopt;
  }

  std::optional<Packing> as_packing(const Scan& scan, const Count& count) const {
    const auto* chosen = scan.body.as<If>();
    if (chosen == nullptr || !chosen->otherwise.empty() || scan.prefix.op != Op::Add ||
        scan.prefix.value != cast(Type::Int64, chosen->condition) || scan.axis.begin != 0) {
      return std::nullopt;
    }
    // The Scan walks the mask by one counter, and the count by one for each dimension.
    Exprs shape;
    Exprs counters;
    for (const Axis& axis : count.axes) {
      if (axis.begin != 0) return std::nullopt;
      shape.push_back(axis.end);
      counters.emplace_back(axis.var);
    }
    Substitution unravelled;
    std::unordered_map<Expr, Expr> parts;
    Expr rest = scan.axis.var;
    for (size_t d = shape.size(); d-- > 0; rest = floor_div(rest, shape[d])) {
      const Expr index = facts.simplify(d == 0 ? rest : mod(rest, shape[d]));
      unravelled[count.axes[d].var] = index;
      parts[index] = counters[d];
    }
    if (scan.axis.end != product(shape) ||
        facts.simplify(scan.prefix.value) !=
            facts.simplify(substitute(count.sum.value, unravelled))) {
      return std::nullopt;
    }

    Packing packing{count.sum.result, count.axes, count.sum.value[0]};
    for (const Stmt& stmt : statements(chosen->then)) {
      auto column = as_column(stmt, Expr(scan.prefix.result) - 1, packing.count);
      if (!column || uses(column->value, scan.prefix.result)) return std::nullopt;
      const Expr value = rewrite(
          column->value, [&](const Expr& e) { return parts.contains(e) ? parts.at(e) : e; });
      column->value = substitute(value, {{scan.axis.var, Layout::dense(shape).offset(counters)}});
      packing.columns.push_back(*column);
    }
    if (packing.targets().size() != packing.columns.size() ||
        memory.may_overlap(packing.inputs(), packing.targets())) {
      return std::nullopt;
    }
    return packing;
  }
};

analysis::Buffers Packing::inputs() const {
  analysis::Buffers all = analysis::loaded_buffers(mask);
  for (const Column& column : columns) all.merge(analysis::loaded_buffers(column.value));
  return all;
}

analysis::Buffers Packing::targets() const {
  analysis::Buffers all;
  for (const Column& column : columns) all.insert(column.target);
  return all;
}

Packings::Packings(const Function& function, const analysis::Memory& memory,
                   const analysis::Facts& facts) {
  if (contains<Scan>(function.body)) Finder{memory, facts, by_prefix_}.search(function.body, {});
}

const Packing* Packings::of(const Stmt& stmt) const {
  const auto* scan = stmt.as<Scan>();
  const auto found = scan != nullptr ? by_prefix_.find(scan->prefix.result) : by_prefix_.end();
  return found != by_prefix_.end() ? &found->second : nullptr;
}

}  // namespace treadle::passes
