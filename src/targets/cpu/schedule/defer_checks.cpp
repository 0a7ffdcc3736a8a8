#include "targets/cpu/schedule/defer_checks.h"

#include <algorithm>

#include "analysis/sizes.h"
#include "ir/builder.h"
#include "passes/common.h"
#include "targets/cpu/schedule/straight.h"

namespace treadle::cpu {
namespace {

using namespace ir;

/// A shorter reduction is not vectorised.
constexpr double fewest_deferred = 64;

bool tests_floats(const Expr& condition) {
  if (condition.op() == nullptr) return false;
  if (condition[0].type() != Type::Bool) return is_inexact(condition[0].type());
  return std::ranges::all_of(condition.operands(), tests_floats);
}

/// The store of `if floats: flag = True; leave`, by which check_first looks for a failure.
const Store* flag_raised_by(const Stmt& stmt) {
  const auto* branch = stmt.as<If>();
  if (branch == nullptr || !branch->otherwise.empty() || !tests_floats(branch->condition))
    return nullptr;
  const Stmts steps = statements(branch->then);
  const auto* store = steps.size() == 2 && steps[1].is<Leave>() ? steps[0].as<Store>() : nullptr;
  return store != nullptr && store->indices.empty() && store->value.is_true() ? store : nullptr;
}

/// A Block whose only effect is to raise a flag and leave may as well go on to its end.
Stmt without_leaving(const Stmt& stmt) {
  if (!stmt.is<Block>() || may_jump_out(stmt)) return stmt;
  analysis::Buffers flags;
  const Stmt rest = rewrite(body_of(stmt), [&](const Stmt& inner) {
    const Store* store = flag_raised_by(inner);
    if (store != nullptr) flags.insert(store->buffer);
    return store != nullptr ? Stmt() : inner;
  });
  if (flags.size() != 1 || contains<Leave, Check>(rest) ||
      !analysis::effects_of(rest).writes.empty())
    return stmt;
  // gcc cannot vectorise a truth value that is set under a branch.
  Builder builder(stmt.where());
  const Buffer raised = builder.cell("raised", constant(Type::Int32, 0));
  builder.add(rewrite(body_of(stmt), [&](const Stmt& inner) {
    if (flag_raised_by(inner) == nullptr) return inner;
    const Expr now = cast(Type::Int32, inner.as<If>()->condition);
    return Stmt(Store{raised, {}, either(load(raised), now)}, inner.where());
  }));
  const Buffer& flag = *flags.begin();
  builder.store(flag, {}, either(load(flag), cast(Type::Bool, load(raised))));
  return builder.finish();
}

bool can_wait(const Stmt& stmt) {
  const auto* check = stmt.as<Check>();
  return check != nullptr && check->details.empty() && tests_floats(check->condition);
}

class Deferrer {
 public:
  explicit Deferrer(const Function& function) : memory_(function), sizes_(function) {
    for (const Parameter& parameter : function.parameters) {
      if (const auto* array = std::get_if<ArrayParameter>(&parameter))
        arguments_.insert(array->buffer);
    }
  }

  /// Empty if it has no checks, or would not be vectorised without them.
  Stmt deferred(const Stmt& loop) const {
    const Axes axes = axes_of(loop);
    if (axes[0].schedule != Schedule::Unset ||
        sizes_.planned_count(axes.back().extent()) < fewest_deferred)
      return {};
    const Stmt body = rewrite(body_of(loop), without_leaving);
    if (!will_be_straight(rewrite(body, [](const Stmt& s) { return can_wait(s) ? Stmt() : s; })) ||
        contains(body, [](const Stmt& s) { return is_parallel(s) && contains<Check>(s); }))
      return {};
    if (!contains<Check>(body)) return map_children(loop, [&](const Stmt&) { return body; });

    Stmts checks;
    const auto* whole = loop.as<Reduce>();
    Reduce reduce = whole != nullptr ? *whole : Reduce{{axes.back()}};
    Builder builder(loop.where());
    Expr number;
    reduce.body = builder.nested([&] {
      const Buffer failed = builder.cell("failed", none_);
      builder.add(noting(body, failed, checks));
      number = load(failed);
    });
    const Var first("failed", Type::Int32);
    reduce.reductions.push_back({first, Op::Min, number});
    builder.add(reduce);
    for (size_t k = 0; k < checks.size(); ++k) {
      Check check = *checks[k].as<Check>();
      check.condition = ne(first, number_of(k));
      builder.add(Stmt(check, checks[k].where()));
    }
    if (whole != nullptr) return builder.finish();
    return passes::map_over({axes.begin(), axes.end() - 1}, builder.finish(), loop.where());
  }

 private:
  static Expr number_of(size_t check) { return constant(Type::Int32, static_cast<double>(check)); }

  /// `body`, with its checks moved to `checks` and the number of the first to fail in `failed`.
  Stmt noting(const Stmt& body, const Buffer& failed, Stmts& checks) const {
    return rewrite(body, [&](const Stmt& stmt) -> Stmt {
      if (const auto* check = stmt.as<Check>()) {
        const Expr number = select(check->condition, none_, number_of(checks.size()));
        checks.push_back(stmt);
        return {Store{failed, {}, min(load(failed), number)}, stmt.where()};
      }
      const auto* store = stmt.as<Store>();
      if (store == nullptr || !memory_.may_overlap({store->buffer}, arguments_)) return stmt;
      return {If{eq(load(failed), none_), stmt, {}}, stmt.where()};
    });
  }

  const Expr none_ = identity(Op::Min, Type::Int32);
  analysis::Memory memory_;
  analysis::Sizes sizes_;
  analysis::Buffers arguments_;
};

}  // namespace

Function defer_checks(const Function& function, passes::Remarks& remarks) {
  const auto is_suspect = [](const Stmt& stmt) {
    return (stmt.is<Map>() || stmt.is<Reduce>()) && contains(stmt, [](const Stmt& inner) {
             return can_wait(inner) || flag_raised_by(inner) != nullptr;
           });
  };
  if (!contains(function.body, is_suspect)) return function;
  const Deferrer deferrer(function);
  return function.with_body(rewrite(function.body, [&](const Stmt& stmt) {
    const Stmt deferred = is_suspect(stmt) ? deferrer.deferred(stmt) : Stmt();
    if (deferred.empty()) return stmt;
    remarks.done(stmt.where(), "raises its exceptions at its end");
    return deferred;
  }));
}

}  // namespace treadle::cpu
