#include "targets/cuda/schedule/products/split_solves.h"

#include "analysis/sizes.h"
#include "ir/visit.h"
#include "library/pieces.h"

namespace treadle::cuda {
namespace {

using namespace ir;

/// With fewer rows or columns, the exchanges take less time than more kernels would.
constexpr double fewest_exchanged = 64;

Stmt as_triangular_solves(const Library& call, const SourceLocation& where) {
  const View& sides = call.outputs[0];
  const Expr& batch = sides.layout.shape[0];
  const Expr& n = sides.layout.shape[1];
  const Exprs by_columns{batch, sides.layout.shape[2], n};
  Builder builder(where);
  const Buffer x = library::buffer_for("X", sides, builder);
  const Buffer swaps = library::buffer_for("swaps", call.inputs[1], builder);
  // Each row is followed back through the exchanges, to where it started.
  const Buffer origins = builder.allocate("origins", Type::Int64, {batch, n});
  builder.map({batch, n}, [&](const Exprs& at) {
    const Buffer place = builder.cell("place", cast(Type::Int32, at[1]));
    builder.loop("step", 0, n, [&](const Expr& step) {
      const Expr one = cast(Type::Int32, n - 1 - step);
      const Expr other = load(swaps, {at[0], n - 1 - step}) - constant(Type::Int32, 1);
      const Expr now = load(place);
      builder.store(place, {}, select(eq(now, one), other, select(eq(now, other), one, now)));
    });
    builder.store(origins, at, cast(Type::Int64, load(place)));
  });
  const Buffer before = builder.allocate("sides", x.type(), by_columns);
  builder.map(by_columns,
              [&](const Exprs& at) { builder.store(before, at, load(x, {at[0], at[2], at[1]})); });
  builder.map(by_columns, [&](const Exprs& at) {
    builder.store(x, {at[0], at[2], at[1]},
                  load(before, {at[0], at[1], load(origins, {at[0], at[2]})}));
  });
  for (const bool lower : {true, false})
    builder.add(Library{"trsm", {sides}, {call.inputs[0], boolean(lower), boolean(lower)}});
  return builder.finish();
}

}  // namespace

Function split_solves(const Function& function, passes::Remarks& /*remarks*/) {
  if (!contains<Library>(function.body)) return function;
  const analysis::Sizes sizes(function);
  return function.with_body(rewrite(function.body, [&](const Stmt& stmt) {
    const auto* call = stmt.as<Library>();
    if (call == nullptr || call->name != "lu_solve") return stmt;
    const Exprs& shape = call->outputs[0].layout.shape;
    const bool agree = std::get<View>(call->inputs[1]).layout.shape == Exprs{shape[0], shape[1]};
    return agree && std::min(sizes.count(shape[1]), sizes.count(shape[2])) >= fewest_exchanged
               ? as_triangular_solves(*call, stmt.where())
               : stmt;
  }));
}

}  // namespace treadle::cuda
