#include "passes/loops/close_recurrences.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/accumulation.h"
#include "analysis/cost.h"
#include "analysis/handovers.h"
#include "ir/builder.h"
#include "passes/cleanup/reuse_values.h"
#include "passes/cleanup/simplify.h"
#include "passes/common.h"
#include "passes/speculation.h"

namespace treadle::passes {
namespace {

using namespace ir;
using Handover = analysis::Handovers::Handover;

/// For a value of the iteration before, which is computed a second time.
constexpr double most_repeated_operations = 8;

/// `body` with `value` for what `cell` holds, and without the store to it.
Stmt with_value_for(const Stmt& body, const Buffer& cell, const Expr& value) {
  Stmts stmts = statements(body);
  std::erase_if(stmts,
                [&](const Stmt& s) { return s.is<Store>() && s.as<Store>()->buffer == cell; });
  return rewrite_exprs(seq(stmts), [&](const Expr& x) { return x == load(cell) ? value : x; });
}

class Closer {
 public:
  Closer(const Function& function, Remarks& remarks)
      : memory_(function), facts_(analysis::Facts::throughout(function)), remarks_(remarks) {}

  Stmt closed(const Stmt& stmt) {
    if (!stmt.is<Loop>() || may_jump_out(stmt)) return stmt;
    const analysis::Handovers handovers(stmt, memory_);
    Loop loop = *stmt.as<Loop>();
    if (handovers.all().empty() || !is_modest(loop.axis.extent(), facts_)) return stmt;

    Builder before(stmt.where());
    Builder after(stmt.where());
    std::vector<Handover> lagging;
    for (const Handover& each : handovers.all()) {
      if (lags(each)) lagging.push_back(each);
      if (!is_regular(each, stmt)) continue;
      const Expr start = before.let(each.cell.name(), load(each.cell));
      loop.body = with_value_for(loop.body, each.cell,
                                 value_after(each, start, loop.axis.var - loop.axis.begin));
      after.store(each.cell, {}, value_after(each, start, max(loop.axis.extent(), 0)));
      remark(stmt, each);
    }
    const bool peels = !lagging.empty() && only_accumulates(loop, lagging);
    if (!peels && loop.body.same_as(body_of(stmt))) return stmt;
    const Stmt whole = peels ? peeled(loop, lagging, stmt) : Stmt(loop, stmt.where());
    return seq({before.finish(), whole, after.finish()});
  }

 private:
  static bool flips(const Handover& each) {
    return is_float(each.cell.type())
               ? each.next == apply(Op::Neg, {load(each.cell)})
               : each.cell.type() == Type::Int64 && each.next == -load(each.cell);
  }

  bool is_regular(const Handover& each, const Stmt& loop) const {
    const Expr step = each.step();
    return flips(each) || (step && is_invariant(step, loop) && is_modest(step, facts_));
  }

  static Expr value_after(const Handover& each, const Expr& start, const Expr& trips) {
    if (!flips(each)) return start + each.step() * trips;
    return select(eq(mod(trips, 2), 0), start, apply(Op::Neg, {start}));
  }

  bool lags(const Handover& each) const {
    return !analysis::loaded_buffers(each.next).contains(each.cell) &&
           analysis::operation_count(each.next) <= most_repeated_operations &&
           safe_anywhere(each.next, memory_, facts_) == each.next;
  }

  /// Whether an innermost loop would then hand on nothing but totals.
  static bool only_accumulates(const Loop& loop, const std::vector<Handover>& lagging) {
    return !contains<Loop, While, Map, Reduce, Scan, Library>(loop.body) &&
           std::ranges::all_of(analysis::effects_of(loop.body).writes, [&](const Buffer& buffer) {
             return buffer.rank() > 0 || std::ranges::count(lagging, buffer, &Handover::cell) > 0 ||
                    analysis::accumulation_in(loop.body, buffer);
           });
  }

  Stmt peeled(const Loop& loop, const std::vector<Handover>& lagging, const Stmt& original) {
    const Axis& axis = loop.axis;
    Builder builder(original.where());
    builder.when(lt(axis.begin, axis.end), [&] {
      builder.add(substitute(duplicate(loop.body), {{axis.var, axis.begin}}));
      Stmt body = loop.body;
      for (const Handover& each : lagging)
        body = with_value_for(body, each.cell, substitute(each.next, {{axis.var, axis.var - 1}}));
      builder.add(Loop{{axis.var, axis.begin + 1, axis.end}, body});
      for (const Handover& each : lagging) {
        builder.store(each.cell, {}, substitute(each.next, {{axis.var, axis.end - 1}}));
        remark(original, each);
      }
    });
    return builder.finish();
  }

  void remark(const Stmt& loop, const Handover& each) {
    remarks_.done(loop.where(), fmt::format("computes {} from its counter", describe(each.cell)));
  }

  analysis::Memory memory_;
  analysis::Facts facts_;
  Remarks& remarks_;
};

}  // namespace

Function close_recurrences(const Function& function, Remarks& remarks) {
  if (!contains<Loop>(function.body)) return function;
  Closer closer(function, remarks);
  const Stmt body = rewrite(function.body, [&](const Stmt& stmt) { return closer.closed(stmt); });
  if (body.same_as(function.body)) return function;
  // What an inner loop adds in all is now a step of the loop around it.
  return close_recurrences(simplify(reuse_values(function.with_body(body), remarks), remarks),
                           remarks);
}

}  // namespace treadle::passes
