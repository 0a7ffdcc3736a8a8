#include "passes/masks/sink_checks.h"

#include <algorithm>
#include <array>

#include "analysis/facts.h"
#include "analysis/memory.h"
#include "passes/axes.h"
#include "passes/common.h"

namespace treadle::passes {
namespace {

using namespace ir;

bool checks_indices(const Stmt& stmt) {
  const auto* check = stmt.is<Map>() ? stmt.as<Map>()->body.as<Check>() : nullptr;
  return check != nullptr && check->exception == "IndexError" && check->condition.reads_memory();
}

/// Proves accesses to be in bounds from checks on memory that stays as it is.
class AccessProver {
 public:
  AccessProver(const analysis::Memory& memory, analysis::Facts& facts)
      : memory_(memory), facts_(facts), scope_(facts) {}

  bool proves_all(const Stmt& body) {
    Substitution lets;
    return !contains(body, [&](const Stmt& original) {
      if (original.is<Seq>()) return false;
      const Stmt stmt = map_exprs(original, [&](const Expr& e) { return substitute(e, lets); });
      bool safe = stmt.is<Let>() || stmt.is<Check>() || stmt.is<If>() || stmt.is<Store>();
      for_each_expr(stmt, [&](const Expr& expr) {
        walk(expr, [&](const Expr& e) {
          safe &= e.loaded() == nullptr || is_safe(*e.loaded(), e.operands());
        });
      });
      if (const auto* store = stmt.as<Store>()) safe &= is_safe(store->buffer, store->indices);
      if (const auto* let = stmt.as<Let>()) lets[let->var] = let->value;
      if (checking_ && stmt.is<Check>()) facts_.assume(named(stmt.as<Check>()->condition));
      checking_ &= stmt.is<Check>();
      return !safe;
    });
  }

 private:
  /// With a variable for each load, since facts are about variables.
  Expr named(const Expr& expr) {
    return rewrite(expr, [&](const Expr& part) -> Expr {
      if (part.loaded() == nullptr) return part;
      return names_.try_emplace(part, Var("loaded", part.type())).first->second;
    });
  }

  bool is_within(const Expr& index, const Expr& extent) {
    if (!index.is(Op::Select)) return facts_.proves(within(index, 0, extent));
    return std::ranges::all_of(std::array{1, 2}, [&](int side) {
      const analysis::Facts::Scope scope(facts_);
      facts_.assume(side == 1 ? index[0] : negation(index[0]));
      return facts_.proves(within(index[side], 0, extent));
    });
  }

  bool is_safe(const Buffer& buffer, const Exprs& indices) {
    for (size_t d = 0; d < indices.size(); ++d) {
      if (indices[d].reads_memory() &&
          !is_within(named(indices[d]), memory_.layout(buffer)->shape[d]))
        return false;
    }
    return true;
  }

  const analysis::Memory& memory_;
  analysis::Facts& facts_;
  analysis::Facts::Scope scope_;
  std::unordered_map<Expr, Var> names_;
  bool checking_ = true;  ///< Only checks have been met, and so all iterations make them.
};

/// `user` with `checks` at the start of its body; empty if that cannot be.
Stmt with_checks_inside(const Stmts& checks, const Stmt& user, const analysis::Memory& memory,
                        analysis::Facts& facts) {
  const auto* map = user.as<Map>();
  if (map == nullptr || map->axes[0].schedule != Schedule::Unset || contains<Check>(user) ||
      memory.may_overlap(analysis::effects_of(seq(checks)).reads,
                         analysis::effects_of(user).writes)) {
    return {};
  }
  Stmts body;
  for (const Stmt& check : checks) {
    const auto counters = aligned(axes_of(check), map->axes);
    if (!counters) return {};
    body.push_back(substitute(check.as<Map>()->body, *counters));
  }
  body.push_back(map->body);
  if (!AccessProver(memory, facts).proves_all(seq(body))) return {};
  return {Map{map->axes, seq(body)}, user.where()};
}

}  // namespace

Function sink_checks(const Function& function, Remarks& remarks) {
  if (!contains(function.body, checks_indices)) return function;
  const analysis::Memory memory(function);
  analysis::Facts facts(function);
  const auto sink_in = [&](const auto& self, const Stmt& scope) -> Stmt {
    Stmts result;
    Stmts checks;
    for (const Stmt& stmt : statements(scope)) {
      if (checks_indices(stmt)) {
        checks.push_back(stmt);
        continue;
      }
      const Stmt joint = checks.empty() ? Stmt() : with_checks_inside(checks, stmt, memory, facts);
      if (!joint.empty()) remarks.done(stmt.where(), "checks its indices as it uses them");
      if (!stmt.is<Allocate>()) {
        if (joint.empty()) result.push_back(seq(checks));
        checks.clear();
      }
      result.push_back(!joint.empty() ? joint
                       : is_parallel(stmt)
                           ? stmt
                           : map_children(stmt, [&](const Stmt& s) { return self(self, s); }));
    }
    result.push_back(seq(checks));
    return seq(result);
  };
  return function.with_body(sink_in(sink_in, function.body));
}

}  // namespace treadle::passes
