#include "targets/cpu/schedule/float_tests.h"

#include <algorithm>

#include "analysis/memory.h"
#include "ir/builder.h"
#include "ir/visit.h"

namespace treadle::cpu {
namespace {

using namespace ir;

const Store* flag_raised_by(const Stmt& stmt) {
  const auto* branch = stmt.as<If>();
  if (branch == nullptr || !branch->otherwise.empty() || !tests_floats(branch->condition))
    return nullptr;
  const Stmts steps = statements(branch->then);
  const auto* store = steps.size() == 2 && steps[1].is<Leave>() ? steps[0].as<Store>() : nullptr;
  return store != nullptr && store->indices.empty() && store->value.is_true() ? store : nullptr;
}

}  // namespace

bool tests_floats(const Expr& condition) {
  if (condition.op() == nullptr) return false;
  if (condition[0].type() != Type::Bool) return is_inexact(condition[0].type());
  return std::ranges::all_of(condition.operands(), tests_floats);
}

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

}  // namespace treadle::cpu
