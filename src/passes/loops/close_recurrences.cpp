#include "passes/loops/close_recurrences.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/accumulation.h"
#include "analysis/cost.h"
#include "analysis/handovers.h"
#include "analysis/sources.h"
#include "ir/builder.h"
#include "passes/cleanup/reuse_values.h"
#include "passes/cleanup/simplify.h"
#include "passes/common.h"
#include "passes/loops/untangle.h"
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
  return substitute(seq(stmts), load(cell), value);
}

class Closer {
 public:
  Closer(const Function& function, const analysis::Buffers& counters, Remarks& remarks)
      : memory_(function),
        facts_(analysis::Facts::throughout(function)),
        counters_(counters),
        remarks_(remarks) {}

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
    const Expr held = load(each.cell);
    if (each.cell.type() == Type::Int64) return each.next == -held;
    return is_float(held.type()) &&
           (each.next == apply(Op::Neg, {held}) || (each.next.is(Op::Mul) && each.next[0] == held &&
                                                    each.next[1] == constant(held.type(), -1)));
  }

  /// Values must not overflow, even in iterations that an exception would have cut off.
  bool is_regular(const Handover& each, const Stmt& loop) const {
    if (is_integer(each.cell.type()) && !counters_.contains(each.cell)) return false;
    if (flips(each)) return true;
    const auto size = [&](const Expr& x) {
      const analysis::Range range = facts_.range(x);
      return std::max(-static_cast<double>(range.low), static_cast<double>(range.high));
    };
    const Expr step = each.step();
    return step && is_invariant(step, loop) &&
           size(step) * size(loop.as<Loop>()->axis.extent()) <= 0x1p62;
  }

  static Expr value_after(const Handover& each, const Expr& start, const Expr& trips) {
    if (!flips(each)) return start + each.step() * trips;
    return select(eq(mod(trips, 2), 0), start, substitute(each.next, load(each.cell), start));
  }

  bool lags(const Handover& each) const {
    return !analysis::loaded_buffers(each.next).contains(each.cell) &&
           analysis::operation_count(each.next) <= most_repeated_operations &&
           safe_anywhere(each.next, memory_, facts_) == each.next;
  }

  /// Whether an innermost loop would then hand on nothing that keeps it in order.
  bool only_accumulates(const Loop& loop, const std::vector<Handover>& lagging) const {
    if (contains<Loop, While, Map, Reduce, Scan, Library>(loop.body)) return false;
    const Stmt body = untangled(loop, memory_).loop.body;
    return std::ranges::all_of(analysis::effects_of(body).writes, [&](const Buffer& buffer) {
      return buffer.rank() > 0 || std::ranges::count(lagging, buffer, &Handover::cell) > 0 ||
             analysis::accumulation_in(body, buffer);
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
  const analysis::Buffers& counters_;
  Remarks& remarks_;
};

}  // namespace

Function close_recurrences(const Function& function, Remarks& remarks) {
  if (!contains(function.body, analysis::may_hand_over)) return function;
  const analysis::Buffers counters = analysis::counters_in(
      function.body, analysis::Memory(function), analysis::Facts::throughout(function));
  // What an inner loop adds in all becomes a step of the loop around it.
  for (Function result = function;;) {
    Closer closer(result, counters, remarks);
    const Stmt body = rewrite(result.body, [&](const Stmt& stmt) { return closer.closed(stmt); });
    if (body.same_as(result.body)) return result;
    result = simplify(reuse_values(result.with_body(body), remarks), remarks);
  }
}

}  // namespace treadle::passes
