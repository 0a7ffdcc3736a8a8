#include "targets/cpu/schedule/defer_checks.h"

#include "analysis/sizes.h"
#include "ir/builder.h"
#include "passes/common.h"
#include "targets/cpu/schedule/float_tests.h"
#include "targets/cpu/schedule/straight.h"

namespace treadle::cpu {
namespace {

using namespace ir;

/// A shorter reduction is not vectorised.
constexpr double fewest_deferred = 64;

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
    Stmt body = rewrite(body_of(loop), without_leaving);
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
    return (stmt.is<Map>() || stmt.is<Reduce>()) &&
           contains(stmt, [](const Stmt& inner) { return can_wait(inner) || inner.is<Block>(); });
  };
  if (!contains(function.body, is_suspect)) return function;
  const Deferrer deferrer(function);
  return function.with_body(rewrite(function.body, [&](const Stmt& stmt) {
    Stmt deferred = is_suspect(stmt) ? deferrer.deferred(stmt) : Stmt();
    if (deferred.empty()) return stmt;
    if (contains<Check>(stmt)) remarks.done(stmt.where(), "raises its exceptions at its end");
    return deferred;
  }));
}

}  // namespace treadle::cpu
