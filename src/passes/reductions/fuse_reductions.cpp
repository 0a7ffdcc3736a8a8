#include "passes/reductions/fuse_reductions.h"

#include <algorithm>

#include "analysis/dependences.h"
#include "analysis/reduction_shape.h"
#include "passes/arrays/contract_buffers.h"
#include "passes/axes.h"
#include "passes/cleanup/remove_dead_code.h"
#include "passes/cleanup/reuse_values.h"
#include "passes/cleanup/simplify.h"
#include "passes/common.h"
#include "passes/contractions/tileable.h"
#include "passes/loops/neighbours.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// More totals or statements than these outrun the registers.
constexpr size_t most_joint_totals = 8;
constexpr size_t most_joint_statements = 32;
/// A shorter Reduce gets no vector lanes, which a Map would then lose.
constexpr double shortest_joint_map = 64;

/// A Map as a Reduce with no results.
Reduce as_reduce_node(const Stmt& stmt) {
  const auto* map = stmt.as<Map>();
  return map != nullptr ? Reduce{map->axes, map->body, {}} : *stmt.as<Reduce>();
}

bool is_one_step(const Stmt& body) {
  return !contains(body, [](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) return store->atomic.has_value();
    if (const auto* array = stmt.as<Allocate>()) return array->storage != Storage::Register;
    return !stmt.is<Seq>() && !stmt.is<Let>() && !stmt.is<If>();
  });
}

class ReductionFuser {
 public:
  ReductionFuser(const Function& function, Remarks& remarks)
      : memory_(function),
        facts_(function),
        sizes_(function),
        dependences_(memory_),
        remarks_(remarks) {}

  bool has_fused = false;

  Stmt fuse_in(const Stmt& stmt) {
    const Stmt joined = join_neighbours(stmt, memory_, [&](const Stmt& first, const Stmt& second) {
      if (first.is<Scan>() || second.is<Scan>()) return Stmt();
      Stmt joint = first.is<Map>() && second.is<Map>() ? joint_columns(first, second)
                                                       : joint_reduce(first, second);
      has_fused |= !joint.empty();
      if (!joint.empty()) report_joined(first, second, remarks_);
      return joint;
    });
    return map_children(joined, [&](const Stmt& child) { return fuse_in(child); });
  }

 private:
  Stmt joint_reduce(const Stmt& first, const Stmt& second) const {
    Reduce a = as_reduce_node(first);
    const Reduce b = as_reduce_node(second);
    const auto counters = aligned(b.axes, a.axes);
    if (!counters || a.reductions.size() + b.reductions.size() > most_joint_totals ||
        statements(a.body).size() + statements(b.body).size() > most_joint_statements) {
      return {};
    }
    if ((first.is<Map>() || second.is<Map>()) &&
        (!is_one_step(a.body) || !is_one_step(b.body) ||
         sizes_.planned_count(a.axes.back().extent()) < shortest_joint_map)) {
      return {};
    }
    const std::set<Var> needed = free_symbols(second).vars;
    const auto is_needed = [&](const Reduction& each) { return needed.contains(each.result); };
    if (std::ranges::any_of(a.reductions, is_needed)) return {};

    Stmts body{a.body};
    const auto evaluate_now = [&](Reduction reduction) {
      const Var term("term", reduction.value.type());
      body.emplace_back(Let{term, reduction.value}, first.where());
      reduction.value = term;
      return reduction;
    };
    for (Reduction& reduction : a.reductions) reduction = evaluate_now(reduction);
    body.push_back(b.body);
    for (const Reduction& reduction : b.reductions) a.reductions.push_back(evaluate_now(reduction));
    a.body = substitute(seq(body), *counters);
    return dependences_.carried(a.axes, a.body, written_by_one(first, second, memory_))
               ? Stmt()
               : Stmt(a, first.where());
  }

  /// One Map over the columns, whose body starts with a Reduce that does the work of both.
  Stmt joint_columns(const Stmt& first, const Stmt& second) const {
    const Map& b = *second.as<Map>();
    if (!analysis::reduces_columns(b, sizes_, memory_) ||
        as_tileable(second, facts_, sizes_, memory_) ||
        as_tileable(first, facts_, sizes_, memory_)) {
      return {};
    }
    const analysis::LeadingReduce sums = *analysis::leading_reduce(b.body);
    Map a = *first.as<Map>();
    const size_t down = sums.node().axes.size();
    auto leading = analysis::leading_reduce(a.body);
    if (!leading && a.axes.size() == down + b.axes.size()) {
      const auto across = a.axes.begin() + static_cast<ptrdiff_t>(down);
      leading = {{}, {Map{{a.axes.begin(), across}, a.body}, first.where()}, {}};
      a = {{across, a.axes.end()}, leading->reduce};
    } else if (!analysis::reduces_columns(a, sizes_, memory_)) {
      return {};
    }
    const auto counters = aligned(b.axes, a.axes);
    if (!counters) return {};
    const auto moved = [&](const Stmts& stmts) { return substitute(seq(stmts), *counters); };
    const Stmt lets = moved(sums.lets);
    const Stmt inner = moved({sums.reduce});
    // The second's Lets and Reduce overtake what the first does with its totals.
    if (memory_.conflict(analysis::effects_of(lets), analysis::effects_of(a.body)) ||
        memory_.conflict(analysis::effects_of(inner), analysis::effects_of(seq(leading->rest)))) {
      return {};
    }
    const Stmt joint = joint_reduce(leading->reduce, inner);
    if (joint.empty()) return {};
    const Stmt body = seq({seq(leading->lets), lets, joint, seq(leading->rest), moved(sums.rest)});
    return dependences_.carried(a.axes, body) ? Stmt() : Stmt(Map{a.axes, body}, first.where());
  }

  analysis::Memory memory_;
  analysis::Facts facts_;
  analysis::Sizes sizes_;
  analysis::Dependences dependences_;
  Remarks& remarks_;
};

}  // namespace

Function fuse_reductions(const Function& function, Remarks& remarks) {
  if (!contains<Reduce>(function.body)) return function;
  ReductionFuser fuser(function, remarks);
  const Stmt body = fuser.fuse_in(function.body);
  if (!fuser.has_fused) return function;
  // What one part stored, the next need not load.
  Function result = function.with_body(body);
  for (const auto pass : {contract_buffers, reuse_values, simplify, remove_dead_code})
    result = pass(result, remarks);
  return result;
}

}  // namespace treadle::passes
