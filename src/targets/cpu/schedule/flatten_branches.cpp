#include "targets/cpu/schedule/flatten_branches.h"

#include "analysis/cost.h"
#include "passes/scopes.h"
#include "passes/speculation.h"
#include "targets/cpu/schedule/predicate.h"
#include "targets/cpu/schedule/straight.h"

namespace treadle::cpu {
namespace {

using namespace ir;

/// Past this, skipping an arm may be worth more than vectors are.
constexpr double most_flattened_operations = 64;

class Flattener {
 public:
  explicit Flattener(const Function& function)
      : memory_(function), sizes_(function), facts_(analysis::Facts::throughout(function)) {}

  Stmt flattened(const Stmt& body) const {
    std::set<Buffer> cells;
    walk(body, [&](const Stmt& stmt) {
      if (stmt.is<Allocate>()) cells.insert(*declared_buffer(stmt));
    });
    const analysis::Buffers written = analysis::effects_of(body).writes;
    const auto is_worthy = [&](const Stmt& stmt) {
      return stmt.is<If>() && suits(stmt, cells) && can_load_anyway(stmt, written);
    };
    if (!contains(body, is_worthy)) return body;
    return with_values(passes::rewrite_outer(body, [&](const Stmt& stmt) {
      if (!is_worthy(stmt)) return Stmt();
      Builder builder(stmt.where());
      add_predicated(builder, stmt, boolean(true), cells, Loads::Safe);
      return builder.finish();
    }));
  }

 private:
  /// Whether all that its arms load is in bounds, and is written by no iteration.
  bool can_load_anyway(const Stmt& branch, const analysis::Buffers& written) const {
    bool can = true;
    for_each_child(branch, [&](const Stmt& arm) {
      walk_exprs(arm, [&](const Expr& expr) {
        if (expr.loaded() == nullptr) return;
        can = can && !memory_.may_overlap({*expr.loaded()}, written) &&
              passes::safe_anywhere(expr, memory_, facts_) == expr;
      });
    });
    return can;
  }

  bool suits(const Stmt& branch, const std::set<Buffer>& cells) const {
    const auto sets_cell = [&](const Stmt& stmt) {
      return stmt.is<Store>() && cells.contains(stmt.as<Store>()->buffer);
    };
    return contains(branch, sets_cell) && !contains<Loop, Map, Reduce>(branch) &&
           !calls_maths_library(branch) &&
           analysis::estimate(branch, sizes_).work() <= most_flattened_operations;
  }

  /// Each scalar starts at zero, so that a select may read it.
  static Stmt with_values(const Stmt& body) {
    return rewrite(body, [](const Stmt& stmt) {
      if (!stmt.is<Allocate>()) return stmt;
      const Buffer& cell = *declared_buffer(stmt);
      return seq({stmt, Stmt(Store{cell, {}, constant(cell.type(), 0)}, stmt.where())});
    });
  }

  analysis::Memory memory_;
  analysis::Sizes sizes_;
  analysis::Facts facts_;
};

}  // namespace

Function flatten_branches(const Function& function, passes::Remarks& remarks) {
  if (!contains<If>(function.body)) return function;
  const Flattener flattener(function);
  return function.with_body(rewrite(function.body, [&](const Stmt& stmt) {
    if ((!stmt.is<Map>() && !stmt.is<Reduce>()) || !will_be_straight(body_of(stmt))) return stmt;
    Stmt flat = map_children(stmt, [&](const Stmt& body) { return flattener.flattened(body); });
    if (!flat.same_as(stmt)) remarks.done(stmt.where(), "computes both arms of its short branches");
    return flat;
  }));
}

}  // namespace treadle::cpu
