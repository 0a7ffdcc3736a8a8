#include "targets/cuda/schedule/load_ahead.h"

#include <algorithm>
#include <bit>

#include "analysis/cost.h"
#include "ir/builder.h"
#include "passes/common.h"
#include "targets/cuda/schedule/limits.h"

namespace treadle::cuda {
namespace {

using namespace ir;

constexpr int64_t most_unrolled = 16;
/// In a kernel with more threads, other warps run while one waits for the terms of its sum.
constexpr double few_threads = 1 << 15;
/// The loops that a Reduce leaves are shorter.
constexpr int64_t shortest_ordered_sum = 256;
/// In all the copies of a body together: more would be slow to compile.
constexpr double most_unrolled_operations = 800;

/// Several iterations of a loop, with the loads that can come first taken out of them.
class Batch {
 public:
  Batch(const Loop& loop, const Expr& first, int64_t size, const analysis::Memory& memory)
      : memory_(memory) {
    std::vector<std::pair<Expr, Stmt>> iterations;
    for (int64_t k = 0; k < size; ++k) {
      const Expr runs = k == 0 ? boolean(true) : lt(first + k, loop.axis.end);
      iterations.emplace_back(
          runs, iteration(substitute(duplicate(loop.body), {{loop.axis.var, first + k}}), runs));
    }
    for (auto each = iterations.rbegin(); each != iterations.rend(); ++each)
      rest = Stmt(If{each->first, seq({each->second, rest}), {}}, loop.body.where());
  }

  Stmts loads;
  Stmt rest;
  int loaded_bytes = 0;

 private:
  Stmt iteration(const Stmt& body, const Expr& runs) {
    Stmts result;
    Substitution indices;
    for (const Stmt& original : statements(body)) {
      const Stmt stmt = map_exprs(substitute(original, indices), [&](const Expr& expr) {
        return rewrite(expr, [&](const Expr& part) {
          return is_array_load(part) ? known(part, runs, original.where()) : part;
        });
      });
      const auto* let = stmt.as<Let>();
      const auto* store = stmt.as<Store>();
      if (let != nullptr && let->var.type() == Type::Int64 && is_early(let->value)) {
        indices[let->var] = let->value;
      } else if (store != nullptr &&
                 (store->buffer.rank() > 0 || !memory_.is_alone(store->buffer))) {
        const Var value(store->buffer.name(), store->buffer.type());
        result.emplace_back(Let{value, store->value}, stmt.where());
        stores_.push_back({store->buffer, store->indices, value, store->atomic});
        result.emplace_back(stores_.back(), stmt.where());
        late_.insert(value);
      } else {
        if (let != nullptr) late_.insert(let->var);
        result.push_back(stmt);
      }
    }
    return seq(result);
  }

  bool is_array_load(const Expr& expr) const {
    return expr.loaded() != nullptr && expr.loaded()->rank() > 0 &&
           memory_.storage(*expr.loaded()) == Storage::Device;
  }

  /// Whether it can be evaluated ahead of the iterations, and whether or not they run.
  bool is_early(const Expr& expr) const {
    return !expr.reads_memory() &&
           std::ranges::none_of(vars_in(expr), [&](const Var& var) { return late_.contains(var); });
  }

  Expr known(const Expr& element, const Expr& runs, const SourceLocation& where) {
    const Exprs& indices = element.operands();
    if (!std::ranges::all_of(indices, [&](const Expr& index) { return is_early(index); }))
      return element;
    for (auto store = stores_.rbegin(); store != stores_.rend(); ++store) {
      if (!memory_.may_overlap(store->buffer, *element.loaded())) continue;
      if (store->buffer != *element.loaded() || store->atomic) return element;
      if (store->indices == indices) return store->value;
      const Exprs& strides = memory_.layout(store->buffer)->strides;
      bool apart = false;
      for (size_t d = 0; d < indices.size(); ++d) {
        apart |= is_early(store->indices[d]) && strides[d] != 0 &&
                 passes::constant_offset(store->indices[d], indices[d]).value_or(0) != 0;
      }
      if (!apart) return element;
    }
    Expr& holder = holders_[element];
    if (!holder) {
      const Var var(element.loaded()->name(), element.type());
      loads.emplace_back(Let{var, if_else(runs, element, constant(element.type(), 0))}, where);
      loaded_bytes += std::max(size_of(element.type()), 4);
      late_.insert(var);
      holder = var;
    }
    return holder;
  }

  const analysis::Memory& memory_;
  std::vector<Store> stores_;
  std::unordered_map<Expr, Expr> holders_;
  std::set<Var> late_;
};

/// The operations of a loop's body, if it is only Lets, cells and Stores; else 0.
double straight_line_operations(const Stmt& body) {
  double operations = 0;
  for (const Stmt& stmt : statements(body)) {
    const bool is_cell = stmt.is<Allocate>() && stmt.as<Allocate>()->buffer.rank() == 0;
    if (!stmt.is<Store>() && !stmt.is<Let>() && !is_cell) return 0;
    bool guarded = false;
    for_each_expr(stmt, [&](const Expr& expr) {
      operations += 1 + analysis::operation_count(expr);
      walk(expr, [&](const Expr& part) { guarded |= part.is(Op::IfElse) && part.reads_memory(); });
    });
    if (guarded) return 0;
  }
  return operations;
}

bool stores_to_device(const Stmt& body, const analysis::Memory& memory) {
  return contains(body, [&](const Stmt& stmt) {
    return stmt.is<Store>() && memory.storage(stmt.as<Store>()->buffer) == Storage::Device;
  });
}

/// Whether `loop` stores only to cells, and adds many floats in order.
bool is_long_sum(const Loop& loop, const Limits& limits, const analysis::Sizes& sizes) {
  const Stmts body = statements(loop.body);
  const auto is_wider = [](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    return store != nullptr && (store->buffer.rank() > 0 || !is_float(store->buffer.type()));
  };
  return std::ranges::none_of(body, is_wider) &&
         sizes.count(loop.axis.extent()) >= shortest_ordered_sum &&
         limits.facts().range(loop.axis.extent()).high >= shortest_ordered_sum;
}

Stmt in_batches(const Stmt& stmt, int64_t spare_bytes, bool sums, const Limits& limits) {
  const auto* loop = stmt.as<Loop>();
  if (loop == nullptr || loop->axis.schedule != Schedule::Unset ||
      loop->axis.extent().reads_memory())
    return stmt;
  const Axis& axis = loop->axis;
  const double operations = straight_line_operations(loop->body);
  if (operations == 0 || (!sums && !stores_to_device(loop->body, limits.memory()))) return stmt;
  // A sum has no addresses of stores to hold, and little arithmetic to fill a wait with.
  const int64_t depth = sums ? 2 : 1;
  const auto loaded_by = [&](int64_t size) {
    return Batch(*loop, axis.begin, size, limits.memory()).loaded_bytes;
  };
  const int64_t bytes_each = loaded_by(2) - loaded_by(1);
  if (bytes_each == 0) return stmt;
  const int64_t affordable =
      std::min({depth * most_unrolled, depth * spare_bytes / bytes_each,
                static_cast<int64_t>(most_unrolled_operations / operations)});
  const int64_t size =
      std::min(static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(affordable))),
               limits.facts().range(axis.extent()).high);
  if (size < 2) return stmt;
  Builder builder(stmt.where());
  builder.loop(axis.var.name(), 0, ceil_div(axis.extent(), size), [&](const Expr& number) {
    const Batch batch(*loop, axis.begin + number * size, size, limits.memory());
    builder.add(seq({seq(batch.loads), batch.rest}));
  });
  return builder.finish();
}

}  // namespace

Function load_ahead(const Function& function, passes::Remarks& /*remarks*/) {
  const Limits limits(function);
  const analysis::Sizes sizes(function);
  return function.with_body(rewrite(function.body, [&](const Stmt& stmt) {
    if (!stmt.is<Map>() || !stmt.as<Map>()->is_kernel()) return stmt;
    int64_t threads = 1;
    for (const Axis& axis : stmt.as<Map>()->axes) {
      if (axis.schedule >= Schedule::BlockX) threads *= axis.end.integer().value_or(1024);
    }
    // A third of the registers that a thread of such a block can have.
    const int64_t spare_bytes =
        std::min<int64_t>(65536 / std::max<int64_t>(threads, 1), 255) * 4 / 3;
    const bool sparse = sizes.points(axes_of(stmt)) < few_threads;
    return rewrite(stmt, [&](const Stmt& inner) {
      const bool sums = sparse && inner.is<Loop>() && is_long_sum(*inner.as<Loop>(), limits, sizes);
      return in_batches(inner, spare_bytes, sums, limits);
    });
  }));
}

}  // namespace treadle::cuda
