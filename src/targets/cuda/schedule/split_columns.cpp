#include "targets/cuda/schedule/split_columns.h"

#include <algorithm>

#include "analysis/sizes.h"
#include "ir/builder.h"
#include "ir/visit.h"
#include "passes/loops/order_axes.h"
#include "passes/scopes.h"

namespace treadle::cuda {
namespace {

using namespace ir;

/// With fewer columns or shorter walks, the further launches cost more than they save.
constexpr double fewest_split_columns = 128;
constexpr double shortest_split_walk = 128;

bool is_float_scalar(const Stmt& stmt) {
  if (const auto* let = stmt.as<Let>()) return is_inexact(let->var.type());
  const auto* cell = stmt.as<Allocate>();
  return cell != nullptr && cell->buffer.rank() == 0 && is_inexact(cell->buffer.type());
}

bool gains_by_splitting(const Stmt& stmt, const analysis::Sizes& sizes,
                        const analysis::Memory& memory) {
  const Map& map = *stmt.as<Map>();
  if (map.axes.size() != 1 || map.axes[0].extent().reads_memory() || contains<Check, Alias>(stmt) ||
      sizes.points(map.axes) < fewest_split_columns) {
    return false;
  }
  const auto walks_down = [&](const Stmt& part) {
    const auto* loop = part.as<Loop>();
    return loop != nullptr && !contains(part, is_parallel) &&
           sizes.count(loop->axis.extent()) >= shortest_split_walk &&
           sizes.jumpiness(part, map.axes[0].var, memory) <
               sizes.jumpiness(part, loop->axis.var, memory);
  };
  const auto can_stand_alone = [](const Stmt& part) {
    return part.is<Store>() || part.is<Loop>() || part.is<Map>() || is_float_scalar(part);
  };
  const Stmts parts = statements(map.body);
  return std::ranges::all_of(parts, can_stand_alone) && std::ranges::any_of(parts, walks_down) &&
         std::ranges::any_of(parts, &Stmt::is<Map>);
}

/// `body` with an element of a new array for each scalar that it declares itself.
Stmt with_scalars_in_arrays(Stmt body, const Axis& axis, Builder& builder) {
  const Exprs at{axis.var - axis.begin};
  for (size_t k = statements(body).size(); k-- > 0;) {
    Stmts parts = statements(body);
    const Stmt part = parts[k];
    if (!is_float_scalar(part)) continue;
    const auto* let = part.as<Let>();
    const Expr scalar = let != nullptr ? Expr(let->var) : load(part.as<Allocate>()->buffer);
    const Buffer array = builder.allocate("each", scalar.type(), {max(axis.extent(), 0)});
    parts[k] = let != nullptr ? Stmt(Store{array, at, let->value}, part.where()) : Stmt();
    body =
        rewrite_exprs(seq(parts), [&](const Expr& x) { return x == scalar ? load(array, at) : x; });
    body = rewrite(body, [&](const Stmt& stmt) {
      const auto* store = stmt.as<Store>();
      if (store == nullptr || load(store->buffer, store->indices) != scalar) return stmt;
      return Stmt(Store{array, at, store->value, store->atomic}, stmt.where());
    });
  }
  return body;
}

Stmt in_pieces(const Stmt& stmt) {
  const Map& map = *stmt.as<Map>();
  Builder builder(stmt.where());
  Stmts run;
  const auto end_run = [&] {
    if (!run.empty()) builder.add(duplicate(Stmt(Map{map.axes, seq(run)}, stmt.where())));
    run.clear();
  };
  for (const Stmt& part : statements(with_scalars_in_arrays(map.body, map.axes[0], builder))) {
    if (part.is<Map>()) end_run();
    run.push_back(part);
    if (part.is<Map>()) end_run();
  }
  end_run();
  return builder.finish();
}

}  // namespace

Function split_columns(const Function& function, passes::Remarks& remarks) {
  const analysis::Sizes sizes(function);
  const analysis::Memory memory(function);
  bool changed = false;
  const auto cut = [&](const Stmt& stmt) -> Stmt {
    if (!stmt.is<Map>() || !gains_by_splitting(stmt, sizes, memory)) return {};
    changed = true;
    remarks.done(stmt.where(), "walks down its columns in a kernel of its own");
    return in_pieces(stmt);
  };
  const Function split = function.with_body(passes::rewrite_outer(function.body, cut));
  return changed ? passes::order_axes(split, remarks) : function;
}

}  // namespace treadle::cuda
