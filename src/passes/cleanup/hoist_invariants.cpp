#include "passes/cleanup/hoist_invariants.h"

#include <algorithm>
#include <utility>

#include "analysis/workload.h"
#include "ir/builder.h"
#include "passes/common.h"
#include "passes/scopes.h"
#include "passes/speculation.h"

namespace treadle::passes {
namespace {

using namespace ir;

class InvariantHoister {
 public:
  InvariantHoister(const Stmt& loop, const analysis::Memory& memory, const analysis::Facts& facts)
      : loop_(loop),
        memory_(memory),
        facts_(facts),
        outer_(free_symbols(loop)),
        known_(outer_),
        written_(analysis::effects_of(loop).writes),
        stmts_(statements(body_of(loop))) {}

  Stmt hoisted(Remarks& remarks) {
    Stmts ahead;
    bool gains = false;
    for (size_t at = 0; at < stmts_.size(); ++at) {
      const Stmt stmt = stmts_[at];
      const size_t count = stmt.is<Allocate>() ? 2 : 1;
      if (count == 2 ? makes_steady_array(at) : is_steady_value(stmt)) {
        for (size_t k = at; k < at + count; ++k) ahead.push_back(std::exchange(stmts_[k], {}));
        for_each_declared_var(stmt, [&](const Var& var) { known_.vars.insert(var); });
        if (const Buffer* declared = declared_buffer(stmt)) known_.buffers.insert(*declared);
        if (stmt.is<Let>() || stmt.is<Alias>()) continue;
      } else if (may_stop_ && only_checks_steady_data(stmt)) {
        Builder before(stmt.where());
        const Buffer pending = before.cell("unchecked", boolean(true));
        ahead.push_back(before.finish());
        const Stmt done(Store{pending, {}, boolean(false)}, stmt.where());
        stmts_[at] = Stmt(If{load(pending), seq({stmt, done}), {}}, stmt.where());
      } else if (!may_stop_ && is_steady_check(at)) {
        const Axis& axis = loop_.as<Loop>()->axis;
        ahead.emplace_back(If{lt(axis.begin, axis.end), std::exchange(stmts_[at], {}), {}},
                           stmt.where());
      } else {
        continue;
      }
      gains = true;
      remarks.done(stmt.where(), "is done once, since its loop changes nothing in it");
    }
    if (!gains) return loop_;
    return seq(
        {seq(ahead), map_children(loop_, [&](const Stmt& /*body*/) { return seq(stmts_); })});
  }

 private:
  bool is_steady(const Stmt& stmt) const {
    return passes::is_steady(stmt, known_, written_, memory_);
  }

  /// Whether it needs no check of the loop's, nor that the loop runs at all.
  bool is_safe(const Stmt& stmt) const {
    return !contains(stmt, [&](const Stmt& inner) {
      bool unsafe = !inner.is<Seq>() && !inner.is<Let>() && !inner.is<Store>() &&
                    !inner.is<Map>() && !inner.is<Reduce>() && !inner.is<Check>();
      for (const Axis& axis : axes_of(inner))
        unsafe |= !std::ranges::includes(outer_.vars, vars_in(axis.extent())) ||
                  axis.extent().reads_memory();
      const auto test = [&](const Expr& expr) {
        unsafe = unsafe || safe_anywhere(expr, memory_, facts_) != expr;
      };
      for_each_expr(inner, test);
      if (const auto* store = inner.as<Store>()) test(load(store->buffer, store->indices));
      return unsafe;
    });
  }

  bool is_plain_view(const Stmt& alias) const {
    bool plain = memory_.layout(alias.as<Alias>()->source.buffer) != nullptr;
    for_each_expr(alias, [&](const Expr& expr) { plain &= !expr.reads_memory(); });
    return plain;
  }

  bool only_checks_steady_data(const Stmt& stmt) const {
    return stmt.is<Map>() && contains<Check>(stmt) && analysis::effects_of(stmt).writes.empty() &&
           is_steady(stmt);
  }

  bool is_steady_value(const Stmt& stmt) const {
    if (stmt.is<Alias>()) return is_steady(stmt) && is_plain_view(stmt);
    return (stmt.is<Let>() || stmt.is<Reduce>()) && !contains<Store, Check>(stmt) &&
           is_steady(stmt) && is_safe(stmt);
  }

  /// It must leave the loop: the iterations may later run at once, and all rely on it.
  bool is_steady_check(size_t at) const {
    const Stmt& stmt = stmts_[at];
    if (!only_checks_steady_data(stmt)) return false;
    const Stmt earlier = seq({stmts_.begin(), stmts_.begin() + static_cast<ptrdiff_t>(at)});
    return !contains<Check>(earlier) || (raises_one_type(seq({earlier, stmt})) && is_safe(stmt));
  }

  /// Whether an Allocate and the Map after it make an array that nothing else writes.
  bool makes_steady_array(size_t at) const {
    const Allocate& array = *stmts_[at].as<Allocate>();
    if (at + 1 == stmts_.size() || !stmts_[at + 1].is<Map>() || !memory_.is_alone(array.buffer))
      return false;
    const Stmt both = seq({stmts_[at], stmts_[at + 1]});
    const Stmt later = seq({stmts_.begin() + static_cast<ptrdiff_t>(at) + 2, stmts_.end()});
    const auto is_valid = [&](const Expr& extent) {
      return std::ranges::includes(outer_.vars, vars_in(extent)) && facts_.proves(le(0, extent));
    };
    return is_steady(both) && !contains<Check>(both) && analysis::effects_of(both).writes.empty() &&
           std::ranges::all_of(array.layout.shape, is_valid) && is_safe(stmts_[at + 1]) &&
           !analysis::effects_of(later).writes.contains(array.buffer) &&
           !contains(later, [&](const Stmt& stmt) {
             return stmt.is<Return>() && free_symbols(stmt).buffers.contains(array.buffer);
           });
  }

  const Stmt& loop_;
  const analysis::Memory& memory_;
  const analysis::Facts& facts_;
  const FreeSymbols outer_;
  FreeSymbols known_;  ///< Those, and what has been hoisted.
  const analysis::Buffers written_;
  Stmts stmts_;
  /// Such a loop runs in order anyway, so it can remember which checks it has made.
  const bool may_stop_ = analysis::may_stop_early(loop_);
};

}  // namespace

Function hoist_invariants(const Function& function, Remarks& remarks) {
  const analysis::Memory memory(function);
  const auto facts = analysis::Facts::throughout(function);
  return function.with_body(rewrite(function.body, [&](const Stmt& stmt) {
    if ((!stmt.is<Loop>() && !stmt.is<While>()) || !contains(stmt, is_parallel)) return stmt;
    return InvariantHoister(stmt, memory, facts).hoisted(remarks);
  }));
}

}  // namespace treadle::passes
