#include "passes/loops/parallelize.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/accumulation.h"
#include "analysis/dependences.h"
#include "ir/builder.h"
#include "ir/visit.h"
#include "passes/common.h"
#include "passes/loops/distribute.h"
#include "passes/loops/fixed_elements.h"
#include "passes/loops/untangle.h"
#include "passes/scheduled.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// A scalar or an element that a loop only accumulates into.
struct Accumulator {
  Expr place;  ///< A load of it.
  Buffer own;  ///< Stands for it in the body: one iteration's share.
  Op op;
};

/// Gives `place` a cell in `loop`, if the loop only accumulates into it.
std::optional<Accumulator> take_accumulator(Loop& loop, const Expr& place) {
  const Buffer own(place.loaded()->name(), place.type(), 0);
  const Stmt body = with_cell_for(loop.body, place, own);
  const auto found = analysis::accumulation_in(body, own);
  if (!found) return std::nullopt;
  // A share of an integer total may overflow where the total does not.
  loop.body = rewrite_exprs(body, [&](const Expr& expr) {
    const bool is_step = expr.is(Op::Add) || expr.is(Op::Sub) || expr.is(Op::Mul);
    return is_step && is_integer(expr.type()) && found->is_in(expr)
               ? apply(*expr.op(), expr.operands(), Rule::Wraps)
               : expr;
  });
  return Accumulator{place, own, found->op};
}

Stmt as_reduce(const Loop& loop, const std::vector<Accumulator>& accumulators,
               const SourceLocation& where) {
  Builder builder(where);
  std::vector<Reduction> reductions;
  const Stmt body = builder.nested([&] {
    for (const auto& [place, own, op] : accumulators) {
      builder.add(Allocate{own, {}, Storage::Register});
      builder.store(own, {}, identity(op, own.type()));
    }
    builder.add(loop.body);
    for (const auto& [place, own, op] : accumulators)
      reductions.push_back({Var(own.name(), own.type()), op, builder.let(own.name(), load(own))});
  });
  const Expr runs = lt(loop.axis.begin, loop.axis.end);
  // A loop without iterations may name an element that does not exist.
  const Expr exists = runs.reads_memory() ? builder.let("runs", runs) : runs;
  builder.add(Reduce{{loop.axis}, body, reductions});
  for (size_t k = 0; k < reductions.size(); ++k) {
    const Accumulator& each = accumulators[k];
    builder.when(each.place.operands().empty() ? boolean(true) : exists, [&] {
      builder.store(*each.place.loaded(), each.place.operands(),
                    combine(each.op, each.place, reductions[k].result));
    });
  }
  return builder.finish();
}

class Parallelizer {
 public:
  Parallelizer(const Function& function, Remarks& remarks)
      : memory_(function),
        sizes_(function),
        dependences_(memory_),
        scheduled_(has_schedule(function)),
        remarks_(remarks) {}

  Stmt visit(const Stmt& original) {
    // What a user has scheduled stays as it is, and so do the loops around it.
    if (original.is<Map>() && original.as<Map>()->axes[0].schedule != Schedule::Unset)
      return original;
    Stmt stmt = map_children(original, [&](const Stmt& child) { return visit(child); });
    if (!stmt.is<Loop>() || (scheduled_ && has_schedule(stmt))) return stmt;
    Remarks of_whole;
    const auto parallel = as_parallel(stmt, memory_, dependences_, of_whole);
    if (!std::holds_alternative<Stmt>(parallel)) {
      if (Stmt parts = in_parts(stmt); !parts.empty()) return parts;
      if (Stmt both = with_totals_ahead(stmt, memory_, sizes_); !both.empty()) {
        remarks_.done(stmt.where(), "has its reductions done ahead, side by side");
        return both;
      }
    }
    for (const auto& [where, done, text] : of_whole.all())
      done ? remarks_.done(where, text) : remarks_.missed(where, text);
    return std::holds_alternative<Stmt>(parallel) ? std::get<Stmt>(parallel) : stmt;
  }

 private:
  /// Empty unless some part of the loop is parallel by itself.
  Stmt in_parts(const Stmt& stmt) {
    const Loop& loop = *stmt.as<Loop>();
    // Whole-array statements are parallel already, and in parts would only read memory again.
    if (!contains<Store>(
            rewrite(loop.body, [](const Stmt& s) { return s.is<Map>() ? Stmt() : s; })))
      return {};
    const auto loop_of = [&](const Stmt& part) {
      return duplicate(Stmt(Loop{loop.axis, part}, stmt.where()));
    };
    Stmts result;
    Stmts in_order;  // Neighbouring parts that gain nothing by parting.
    const auto close = [&] {
      if (!in_order.empty()) result.push_back(loop_of(seq(std::exchange(in_order, {}))));
    };
    for (const Stmt& part : separable_parts(loop, memory_, dependences_)) {
      Remarks unheard;
      const auto parallel = as_parallel(loop_of(part), memory_, dependences_, unheard);
      if (!std::holds_alternative<Stmt>(parallel)) {
        in_order.push_back(duplicate(part));
        continue;
      }
      close();
      result.push_back(std::get<Stmt>(parallel));
      remarks_.done(statements(part).back().where(), "gets a parallel loop of its own");
    }
    if (!result.empty()) close();
    return seq(result);
  }

  analysis::Memory memory_;
  analysis::Sizes sizes_;
  analysis::Dependences dependences_;
  bool scheduled_;
  Remarks& remarks_;
};

}  // namespace

std::variant<Stmt, std::string> as_parallel(const Stmt& stmt, const analysis::Memory& memory,
                                            const analysis::Dependences& dependences,
                                            Remarks& remarks) {
  const auto in_order = [&](std::string_view reason) {
    remarks.missed(stmt.where(), fmt::format("runs its iterations in order: {}", reason));
    return std::string(reason);
  };
  if (may_jump_out(stmt)) return in_order("it may end early");
  if (contains<Bind, Slot>(stmt)) return in_order("it binds a name to different arrays");
  if (contains<Library, Transfer>(stmt)) return in_order("it calls a library");

  auto [before, loop, after] = untangled(stmt, memory);
  std::vector<Accumulator> accumulators;
  for (const Buffer& buffer : analysis::effects_of(loop.body).writes) {
    if (buffer.rank() > 0 || !memory.is_alone(buffer)) continue;
    const auto accumulator = take_accumulator(loop, load(buffer));
    if (!accumulator) return in_order(fmt::format("each hands {} to the next", describe(buffer)));
    accumulators.push_back(*accumulator);
  }
  Stmts totals;
  const auto shared = [&] { return in_order("one may use an element that another writes"); };
  for (const Expr& element : fixed_elements(stmt)) {
    const auto accumulator = take_accumulator(loop, element);
    if (!accumulator) return shared();
    accumulators.push_back(*accumulator);
    // Totals of one operation may be added to the same element in any order.
    const Stmt total = Store{*element.loaded(), element.operands(), element};
    const auto same_op = [&](const Accumulator& other) { return other.op == accumulator->op; };
    if (!std::ranges::all_of(accumulators, same_op) && dependences.between(seq(totals), total))
      return shared();
    totals.push_back(total);
  }
  analysis::Buffers own;
  for (const Accumulator& accumulator : accumulators) own.insert(accumulator.own);
  if (dependences.carried({loop.axis}, loop.body, own)) return shared();
  if (!totals.empty() && dependences.between(seq(totals), loop)) return shared();
  if (!raises_one_type(loop.body)) return in_order("the order decides which exception it raises");
  if (accumulators.empty()) {
    remarks.done(stmt.where(), "has independent iterations");
    return Stmt(Map{{loop.axis}, loop.body}, stmt.where());
  }
  remarks.done(stmt.where(), fmt::format("is a reduction into {}", describe(accumulators[0].own)));
  return seq({before, as_reduce(loop, accumulators, stmt.where()), after});
}

Function parallelize(const Function& function, Remarks& remarks) {
  return function.with_body(Parallelizer(function, remarks).visit(function.body));
}

}  // namespace treadle::passes
