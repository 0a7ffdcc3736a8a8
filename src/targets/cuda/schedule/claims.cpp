#include "targets/cuda/schedule/claims.h"

#include <map>

#include "analysis/dependences.h"
#include "analysis/facts.h"
#include "ir/builder.h"
#include "passes/axes.h"
#include "passes/cleanup/join_branches.h"
#include "passes/loops/fuse_maps.h"
#include "passes/masks/scatters.h"
#include "passes/nest.h"
#include "passes/reductions/fuse_reductions.h"

namespace treadle::cuda {
namespace {

using namespace ir;
using analysis::Buffers;
using passes::Nest;

/// A GPU clears this many claims while one thread stores one element.
constexpr int64_t claims_per_store = 1 << 14;
constexpr int64_t fewest_claimants = 32;
constexpr int64_t most_kept_claims = 1 << 25;
/// So many columns, each scattered in order, keep a GPU busy as they are.
constexpr int64_t widest_left_alone = 1 << 15;

class Claimer {
 public:
  Claimer(const Function& function, passes::Remarks& remarks)
      : memory_(function),
        facts_(analysis::Facts::throughout(function)),
        dependences_(memory_),
        remarks_(remarks) {}

  Stmt visit(const Stmt& scope) {
    Stmts result;
    std::optional<Nest> open;  // Its neighbours may share its passes.
    Stmts joined;
    const auto close = [&] {
      if (open)
        result.push_back(with_claims(*std::exchange(open, {}), seq(std::exchange(joined, {}))));
    };
    for (const Stmt& stmt : statements(scope)) {
      const Nest nest = Nest::of(stmt);
      const bool is_wide =
          stmt.is<Map>() && le(widest_left_alone, passes::point_count(axes_of(stmt))).is_true();
      if (is_wide || !is_scatter(nest)) {
        close();
        result.push_back(is_parallel(stmt) ? stmt : visit_children(stmt));
        continue;
      }
      if (!open || !join(*open, nest)) {
        close();
        open = nest;
      }
      joined.push_back(stmt);
    }
    close();
    return seq(result);
  }

  bool has_claimed() const { return has_claimed_; }

 private:
  Stmt visit_children(const Stmt& stmt) {
    const bool is_outermost = (stmt.is<Loop>() || stmt.is<While>()) && loop_.empty();
    if (is_outermost) loop_ = stmt;
    Stmt visited = map_children(stmt, [&](const Stmt& child) { return visit(child); });
    if (!is_outermost) return visited;
    loop_ = {};
    return seq({seq(std::exchange(ahead_of_loop_, {})), visited});
  }

  static Buffer cleared_claims(const Expr& elements, Type type, Builder& builder) {
    Buffer claims = builder.allocate("claims", type, {elements});
    builder.map({elements}, [&](const Exprs& at) { builder.store(claims, at, constant(type, 0)); });
    return claims;
  }

  /// The claims, and an iteration's turn. In a loop they are cleared once, and turns go on rising.
  std::pair<Buffer, Expr> claims_for(const Nest& nest, const Expr& elements, Builder& builder) {
    const Expr points = passes::point_count(nest.axes);
    if (loop_.empty() || !passes::is_invariant(elements, loop_) ||
        !facts_.proves(le(elements, most_kept_claims))) {
      const Type type = facts_.range(points).high <= INT32_MAX ? Type::Int32 : Type::Int64;
      return {cleared_claims(elements, type, builder), cast(type, nest.position())};
    }
    Builder ahead(nest.where);
    const Buffer claims = cleared_claims(elements, Type::Int64, ahead);
    const Buffer turns = ahead.cell("turns", 0);
    ahead_of_loop_.push_back(ahead.finish());
    const Expr earlier = builder.let("turns", load(turns));
    builder.store(turns, {}, earlier + points);
    return {claims, earlier + nest.position()};
  }

  static Stmt with_stores(const Stmt& body, FunctionRef<Stmt(const Store&, const Stmt&)> change) {
    return rewrite(body,
                   [&](const Stmt& s) { return s.is<Store>() ? change(*s.as<Store>(), s) : s; });
  }

  bool is_scatter(const Nest& nest) const {
    if (nest.axes.empty()) return false;
    const Buffers targets = passes::scattered_to(nest.body);
    if (targets.empty() || may_jump_out(nest.body) || !passes::raises_one_type(nest.body) ||
        contains<Library, Transfer, Slot, Bind, Alias, Free>(nest.body)) {
      return false;
    }
    const analysis::Effects effects = analysis::effects_of(nest.body);
    if (memory_.may_overlap(effects.reads, effects.writes)) return false;
    for (const Buffer& target : targets) {
      Buffers others = effects.writes;
      others.erase(target);
      if (memory_.may_overlap(Buffers{target}, others)) return false;
    }
    return !contains(nest.body, passes::is_atomic_store) &&
           !dependences_.carried(nest.axes, nest.body, targets);
  }

  bool join(Nest& first, const Nest& second) const {
    const auto counters = passes::aligned(second.axes, first.axes);
    if (!counters ||
        memory_.conflict(analysis::effects_of(first.body), analysis::effects_of(second.body))) {
      return false;
    }
    const Stmt body = seq({first.body, substitute(second.body, *counters)});
    if (!passes::raises_one_type(body)) return false;
    first.body = body;
    return true;
  }

  Stmt with_claims(const Nest& nest, const Stmt& unchanged) {
    std::map<Buffer, Expr> starts;
    Expr elements = 0;
    for (const Buffer& target : passes::scattered_to(nest.body)) {
      starts[target] = elements;
      elements = elements + product(memory_.layout(target)->shape);
    }
    const Expr points = passes::point_count(nest.axes);
    Builder builder(nest.where);
    const auto add_passes = [&] {
      has_claimed_ = true;
      Buffer claims;
      Expr turn;
      std::tie(claims, turn) = claims_for(nest, elements, builder);
      const auto claim_of = [&](const Store& store) {
        const Layout flat = Layout::dense(memory_.layout(store.buffer)->shape);
        return Exprs{starts.at(store.buffer) + flat.offset(store.indices)};
      };
      const auto add_pass = [&](FunctionRef<Stmt(const Store&, const Stmt&)> change) {
        builder.add(
            duplicate(passes::map_over(nest.axes, with_stores(nest.body, change), nest.where)));
      };
      const Buffers outside = analysis::effects_of(nest.body).writes;
      add_pass([&](const Store& store, const Stmt& stmt) {
        if (!starts.contains(store.buffer)) return outside.contains(store.buffer) ? Stmt() : stmt;
        return Stmt(Store{claims, claim_of(store), turn, Op::Max}, stmt.where());
      });
      add_pass([&](const Store& store, const Stmt& stmt) {
        if (!starts.contains(store.buffer)) return stmt;
        return Stmt(If{eq(load(claims, claim_of(store)), turn), stmt, {}}, stmt.where());
      });
      remarks_.done(nest.where, "scatters in parallel: the last to claim an element stores to it");
    };
    builder.branch(
        facts_.simplify(le(max(floor_div(elements, claims_per_store), fewest_claimants), points)),
        add_passes, [&] { builder.add(unchanged); });
    return builder.finish();
  }

  analysis::Memory memory_;
  analysis::Facts facts_;
  analysis::Dependences dependences_;
  Stmt loop_;  ///< The outermost around the statement in hand, if there is one.
  Stmts ahead_of_loop_;
  bool has_claimed_ = false;
  passes::Remarks& remarks_;
};

}  // namespace

Function let_last_store_win(const Function& function, passes::Remarks& remarks) {
  Claimer claimer(function, remarks);
  const Function claiming = function.with_body(claimer.visit(function.body));
  if (!claimer.has_claimed()) return function;
  // The new Maps may share their passes with what is around them.
  const Function fused = passes::fuse_reductions(passes::fuse_maps(claiming, remarks), remarks);
  return passes::join_branches(fused, remarks);
}

}  // namespace treadle::cuda
