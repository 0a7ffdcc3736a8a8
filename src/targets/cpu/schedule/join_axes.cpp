#include "targets/cpu/schedule/join_axes.h"

#include <map>

#include "analysis/sizes.h"
#include "passes/common.h"
#include "passes/scopes.h"

namespace treadle::cpu {
namespace {

using namespace ir;

constexpr double fewest_joined_points = 1024;

/// `layout` with its last two dimensions as one, if the rows follow each other without a gap.
std::optional<Layout> with_rows_joined(Layout layout) {
  const size_t last = layout.shape.size() - 1;
  if (layout.strides[last - 1] != layout.shape[last] * layout.strides[last]) return std::nullopt;
  layout.shape[last - 1] = layout.shape[last - 1] * layout.shape[last];
  layout.strides[last - 1] = layout.strides[last];
  layout.shape.pop_back();
  layout.strides.pop_back();
  return layout;
}

class Joiner {
 public:
  explicit Joiner(const Function& function)
      : memory_(function), sizes_(function), facts_(analysis::Facts::throughout(function)) {}

  /// Empty if no axes can be joined.
  Stmt joined(const Stmt& stmt) {
    if (!stmt.is<Reduce>() || sizes_.planned_points(axes_of(stmt)) < fewest_joined_points ||
        !analysis::effects_of(stmt).writes.empty())
      return {};
    Stmts result;
    Stmt reduce = stmt;
    while (axes_of(reduce).size() > 1 && join_last(reduce, result)) {
    }
    if (reduce.same_as(stmt)) return {};
    result.push_back(reduce);
    return seq(result);
  }

 private:
  bool join_last(Stmt& stmt, Stmts& aliases) {
    Reduce reduce = *stmt.as<Reduce>();
    const Axis columns = reduce.axes.back();
    reduce.axes.pop_back();
    const Axis rows = reduce.axes.back();
    const Expr& length = columns.end;
    if (columns.begin != 0 || !facts_.proves(le(0, length))) return false;

    const analysis::Buffers outside = free_symbols(stmt).buffers;
    std::map<Buffer, Alias> views;
    const auto flattened = [&](const Expr& expr) {
      const Buffer* array = expr.loaded();
      if (array == nullptr || array->rank() < 2 || !outside.contains(*array) ||
          !uses(expr.operands().back(), columns.var))
        return expr;
      const Layout& layout = layouts_.contains(*array) ? layouts_[*array] : *memory_.layout(*array);
      const auto flat = with_rows_joined(layout);
      if (!flat) return expr;
      const Alias view{Buffer(array->name(), array->type(), array->rank() - 1), {*array, 0, *flat}};
      Exprs indices(expr.operands().begin(), expr.operands().end() - 1);
      indices.back() = indices.back() * layout.shape.back() + expr.operands().back();
      return load(views.try_emplace(*array, view).first->second.buffer, indices);
    };
    const Var point("i");
    reduce.axes.back() = {point, rows.begin * length, rows.end * length};
    const Stmt changed = substitute(rewrite_exprs(Stmt(reduce, stmt.where()), flattened),
                                    {{columns.var, point - rows.var * length}});
    if (free_symbols(changed).vars.contains(rows.var)) return false;

    for (const auto& [array, view] : views) {
      layouts_[view.buffer] = view.source.layout;
      aliases.emplace_back(view, stmt.where());
    }
    stmt = changed;
    return true;
  }

  analysis::Memory memory_;
  analysis::Sizes sizes_;
  analysis::Facts facts_;
  std::map<Buffer, Layout> layouts_;  ///< Of the views made here.
};

}  // namespace

Function join_axes(const Function& function, passes::Remarks& remarks) {
  const auto has_rows = [](const Stmt& s) { return s.is<Reduce>() && axes_of(s).size() > 1; };
  if (!contains(function.body, has_rows)) return function;
  Joiner joiner(function);
  return function.with_body(passes::rewrite_outer(function.body, [&](const Stmt& stmt) {
    Stmt joined = joiner.joined(stmt);
    if (!joined.empty()) remarks.done(stmt.where(), "takes its rows as one");
    return joined;
  }));
}

}  // namespace treadle::cpu
