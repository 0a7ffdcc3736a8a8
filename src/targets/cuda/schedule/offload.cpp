#include "targets/cuda/schedule/offload.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "ir/builder.h"
#include "ir/visit.h"
#include "targets/cuda/schedule/host_loops.h"

namespace treadle::cuda {
namespace {

using namespace ir;

/// Scalar arithmetic up to this depth is repeated by each kernel that needs it, to save a launch.
constexpr int deepest_repeated = 12;

/// The variables whose values the host must have.
std::unordered_set<Var> needed_by_host(const Stmt& body, const Limits& limits) {
  std::unordered_set<Var> needed;
  const auto need = [&](const Expr& expr) {
    for (const Var& var : vars_in(expr)) needed.insert(var);
  };
  const auto need_sizes_in = [&](const Stmt& stmt) {
    walk(stmt, [&](const Stmt& inner) {
      if (inner.is<Allocate>()) for_each_expr(inner, need);
    });
  };
  const auto visit = [&](const auto& self, const Stmt& scope) -> void {
    const Stmts stmts = statements(scope);
    for (auto stmt = stmts.rbegin(); stmt != stmts.rend(); ++stmt) {
      if (const auto* let = stmt->as<Let>()) {
        if (needed.contains(let->var)) need(let->value);
      } else if (is_parallel(*stmt) || (is_control(*stmt) && limits.suits_one_block(*stmt))) {
        need_sizes_in(*stmt);
        if (!stmt->is<Map>()) continue;
        for_each_expr(*stmt, need);
      } else if (!stmt->is<Store>() && !stmt->is<Check>()) {
        for_each_expr(*stmt, need);
        for_each_child(*stmt, [&](const Stmt& child) { self(self, child); });
      }
    }
  };
  visit(visit, body);
  return needed;
}

class Splitter {
 public:
  Splitter(const Limits& limits, const analysis::Sizes& sizes,
           const std::unordered_set<Var>& needed, analysis::Buffers& device_cells,
           passes::Remarks& remarks)
      : limits_(limits),
        sizes_(sizes),
        needed_(needed),
        device_cells_(device_cells),
        remarks_(remarks) {}

  Stmt split(const Stmt& scope) {
    return builder_.nested([&] {
      for (const Stmt& stmt : statements(scope)) {
        builder_.set_location(stmt.where());
        place(stmt);
      }
      launch_pending();
    });
  }

 private:
  bool on_device(const Buffer& buffer) const {
    return limits_.memory().storage(buffer) != Storage::Register || device_cells_.contains(buffer);
  }

  bool touches_device(const Stmt& stmt) const {
    return std::ranges::any_of(free_symbols(stmt).buffers,
                               [&](const Buffer& buffer) { return on_device(buffer); });
  }

  void place(const Stmt& original) {
    if (is_control(original) && touches_device(original) &&
        std::isfinite(seconds_on_host(original, limits_, sizes_))) {
      launch_pending();
      remarks_.missed(original.where(), "runs on the CPU: one GPU thread would be far slower");
      return add_on_host(builder_, substitute(original, device_values_), limits_.memory(),
                         [&](const Buffer& buffer) { return on_device(buffer); });
    }
    if (is_control(original) && !limits_.suits_one_block(original)) return on_host(original);
    const Stmt stmt = substitute(original, device_values_);
    if (const auto* reduce = stmt.as<Reduce>()) return place_reduce(*reduce, stmt);
    if (const auto* map = stmt.as<Map>();
        map != nullptr && (pending_.empty() || !limits_.suits_one_block(original))) {
      launch_pending();
      return builder_.add(for_device(stmt));
    }
    if (const auto* array = stmt.as<Allocate>(); array != nullptr && on_device(array->buffer)) {
      return on_host(Stmt(Allocate{array->buffer, array->layout, Storage::Device}, stmt.where()));
    }
    const bool can_move =
        is_control(stmt) || stmt.is<Store>() || stmt.is<Check>() || stmt.is<Let>();
    const bool must_move =
        contains(stmt, is_parallel) ||
        (is_control(stmt) && contains(stmt, [](const Stmt& inner) {
           return inner.is<Allocate>() && inner.as<Allocate>()->storage != Storage::Register;
         }));
    if (!must_move && !(can_move && touches_device(stmt))) return on_host(original);
    if (const auto* let = stmt.as<Let>())
      return place_let(*let, original.as<Let>()->value.reads_memory());
    pending_.push_back(for_device(stmt));
  }

  void place_let(const Let& let, bool reads_changing_memory) {
    if (needed_.contains(let.var)) return builder_.add(Let{let.var, fetched(let.value)});
    const bool repeat = !reads_changing_memory && let.value.depth() <= deepest_repeated;
    device_values_[let.var] = repeat ? let.value : kept_on_device(let.var.name(), let.value);
  }

  void place_reduce(Reduce reduce, const Stmt& stmt) {
    std::vector<Var> results;
    results.reserve(reduce.reductions.size());
    for (Reduction& reduction : reduce.reductions) {
      results.push_back(
          std::exchange(reduction.result, Var(reduction.result.name(), reduction.result.type())));
    }
    pending_.push_back(for_device(Stmt(reduce, stmt.where())));
    Exprs values;
    values.reserve(results.size());
    for (const Reduction& reduction : reduce.reductions)
      values.push_back(kept_on_device(reduction.result.name(), reduction.result));
    for (size_t k = 0; k < results.size(); ++k) place_let({results[k], values[k]}, false);
  }

  /// A load from a new cell, which the pending statements end by setting to `value`.
  Expr kept_on_device(const std::string& name, const Expr& value) {
    const Buffer cell = builder_.allocate(name, value.type(), {}, Storage::Device);
    pending_.push_back(for_device(Stmt(Store{cell, {}, value}, builder_.location())));
    return load(cell);
  }

  /// Kernels take the present values of the host's cells as arguments. A cell that a kernel writes
  /// must live on the device instead.
  Stmt for_device(const Stmt& stmt) {
    const analysis::Effects effects = analysis::effects_of(stmt);
    std::unordered_map<Expr, Expr> snapshots;
    for (const Buffer& buffer : free_symbols(stmt).buffers) {
      if (on_device(buffer)) continue;
      if (effects.writes.contains(buffer) || buffer.rank() > 0 ||
          !limits_.memory().is_alone(buffer)) {
        device_cells_.merge(limits_.memory().origins(buffer));
      } else {
        snapshots[load(buffer)] = builder_.let(buffer.name(), load(buffer));
      }
    }
    return rewrite_exprs(
        stmt, [&](const Expr& expr) { return snapshots.contains(expr) ? snapshots[expr] : expr; });
  }

  Expr fetched(const Expr& expr) {
    if (std::ranges::none_of(analysis::loaded_buffers(expr),
                             [&](const Buffer& buffer) { return on_device(buffer); }))
      return expr;
    const bool is_element =
        expr.loaded() != nullptr && std::ranges::none_of(expr.operands(), &Expr::reads_memory);
    const Expr element = is_element ? expr : kept_on_device("fetched", expr);
    launch_pending();
    const Buffer& source = *element.loaded();
    const Expr offset =
        source.rank() == 0 ? 0 : limits_.memory().layout(source)->offset(element.operands());
    const Buffer cell = builder_.allocate(source.name(), source.type(), {}, Storage::Register);
    builder_.add(Transfer{{cell, 0, {}}, {source, offset, {}}});
    remarks_.missed(builder_.location(), "waits for the GPU: the host needs a value from it");
    return builder_.let(source.name(), load(cell));
  }

  void on_host(const Stmt& stmt) {
    const Stmt own = map_exprs(
        stmt, [&](const Expr& expr) { return fetched(substitute(expr, device_values_)); });
    // These neither depend on the pending statements nor can be seen to come before them.
    if (!stmt.is<Let>() && !stmt.is<Store>() && !stmt.is<Allocate>()) launch_pending();
    builder_.add(map_children(own, [&](const Stmt& child) { return split(child); }));
  }

  void launch_pending() {
    if (pending_.empty()) return;
    builder_.add(Stmt(Map{{{Var("once"), 0, 1}}, seq(pending_)}, pending_[0].where()));
    pending_.clear();
  }

  const Limits& limits_;
  const analysis::Sizes& sizes_;
  const std::unordered_set<Var>& needed_;
  analysis::Buffers& device_cells_;
  passes::Remarks& remarks_;
  Builder builder_;
  Stmts pending_;  ///< To run together in one block.
  Substitution device_values_;
};

}  // namespace

Function offload(const Function& function, passes::Remarks& remarks) {
  const Limits limits(function);
  const analysis::Sizes sizes(function);
  const std::unordered_set<Var> needed = needed_by_host(function.body, limits);
  // Moving one cell to the device can move the statements that use it, and so more cells.
  analysis::Buffers device_cells;
  for (;;) {
    const size_t known = device_cells.size();
    passes::Remarks attempt = remarks;
    Function result = function.with_body(
        Splitter(limits, sizes, needed, device_cells, attempt).split(function.body));
    if (device_cells.size() > known) continue;
    remarks = attempt;
    result.storage = Storage::Device;
    return result;
  }
}

}  // namespace treadle::cuda
