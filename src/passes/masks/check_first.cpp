#include "passes/masks/check_first.h"

#include "analysis/sizes.h"
#include "ir/builder.h"
#include "passes/cleanup/remove_dead_code.h"
#include "passes/common.h"
#include "passes/loops/parallelize.h"
#include "passes/masks/scatters.h"
#include "passes/nest.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// Fewer iterations gain less than a second pass costs.
constexpr double fewest_checked_ahead = 256;

class CheckMover {
 public:
  CheckMover(const Function& function, Remarks& remarks)
      : function_(function),
        memory_(function),
        sizes_(function),
        dependences_(memory_),
        remarks_(remarks) {}

  Stmt visit(const Stmt& stmt) {
    if (stmt.is<Loop>()) {
      if (raises_one_type(stmt)) return stmt;
      if (Stmt moved = with_checks_ahead(stmt); !moved.empty()) return moved;
    }
    return is_parallel(stmt) ? stmt : map_children(stmt, [&](const Stmt& s) { return visit(s); });
  }

 private:
  Stmt with_checks_ahead(const Stmt& loop) {
    const Nest nest = Nest::of(loop);
    const auto checks_in_parallel = [](const Stmt& s) {
      return is_parallel(s) && contains<Check>(s);
    };
    if (sizes_.points(nest.axes) < fewest_checked_ahead || may_jump_out(loop) ||
        contains(nest.body, checks_in_parallel) || contains<While, Library, Alias>(loop)) {
      return {};
    }
    Remarks unheard;
    const Stmt unchecked = rewrite(loop, [](const Stmt& s) { return s.is<Check>() ? Stmt() : s; });
    if (!std::holds_alternative<Stmt>(
            as_parallel(with_atomic_updates(unchecked), memory_, dependences_, unheard)))
      return {};
    const analysis::Buffers written = analysis::effects_of(loop).writes;
    const Stmt unwritten = rewrite(nest.body, [&](const Stmt& s) {
      return s.is<Store>() && written.contains(s.as<Store>()->buffer) ? Stmt() : s;
    });
    const Stmt checks = remove_dead_code(function_.with_body(unwritten), unheard).body;
    if (memory_.may_overlap(analysis::effects_of(checks).reads, written)) return {};

    Builder builder(loop.where());
    const Expr first = first_failure(nest, checks, builder);
    builder.when(lt(first, INT64_MAX), [&] {
      builder.add(substitute(duplicate(checks), counters_at(nest.axes, first)));
    });
    builder.add(unchecked);
    remarks_.done(loop.where(), "has its checks made in a pass ahead of it");
    return builder.finish();
  }

  static Expr first_failure(const Nest& nest, const Stmt& checks, Builder& builder) {
    Expr position;
    const Stmt body = builder.nested([&] {
      const Buffer fails = builder.cell("fails", boolean(false));
      const Label done("checked");
      builder.add(
          Block{done, rewrite(checks, [&](const Stmt& stmt) {
                  if (!stmt.is<Check>()) return stmt;
                  const Stmt leave = seq({Stmt(Store{fails, {}, boolean(true)}, stmt.where()),
                                          Stmt(Leave{done}, stmt.where())});
                  return Stmt(If{negation(stmt.as<Check>()->condition), leave, {}}, stmt.where());
                })});
      position = select(load(fails), nest.position(), INT64_MAX);
    });
    const Stmt search =
        duplicate(Stmt(Reduce{nest.axes, body, {{Var("first"), Op::Min, position}}}, nest.where));
    builder.add(search);
    return search.as<Reduce>()->reductions[0].result;
  }

  const Function& function_;
  analysis::Memory memory_;
  analysis::Sizes sizes_;
  analysis::Dependences dependences_;
  Remarks& remarks_;
};

}  // namespace

Function check_first(const Function& function, Remarks& remarks) {
  if (raises_one_type(function.body)) return function;
  return function.with_body(CheckMover(function, remarks).visit(function.body));
}

}  // namespace treadle::passes
