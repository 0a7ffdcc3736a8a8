#include "targets/cuda/schedule/stencils/slant_repeats.h"

#include "analysis/sizes.h"
#include "passes/common.h"
#include "passes/loops/skew.h"
#include "passes/scopes.h"

namespace treadle::cuda {

using namespace ir;

Function slant_repeats(const Function& function, passes::Remarks& remarks) {
  const analysis::Memory memory(function);
  const analysis::Dependences dependences(memory);
  const analysis::Sizes sizes(function);
  const auto facts = analysis::Facts::throughout(function);

  const auto is_long = [&](const Loop* loop, double least) {
    return loop != nullptr && sizes.planned_count(loop->axis.extent()) >= least;
  };
  const auto slanted = [&](const Stmt& stmt) -> Stmt {
    const auto* repeats = stmt.as<Loop>();
    if (!is_long(repeats, 8)) return {};
    const auto* rows = repeats->body.as<Loop>();
    if (!is_long(rows, 64) || !is_long(rows->body.as<Loop>(), 64) ||
        contains<Loop, While, Map, Reduce, Scan>(rows->body.as<Loop>()->body)) {
      return {};
    }
    const Stmt fronts = passes::in_wavefronts(repeats->body, dependences, facts);
    const auto* any = fronts.as<If>();
    if (any == nullptr || !passes::is_invariant(any->condition, stmt)) return {};
    const Stmt all = passes::in_wavefronts(Stmt(Loop{repeats->axis, any->then}, stmt.where()),
                                           dependences, facts);
    if (all.empty()) return {};
    remarks.done(stmt.where(), "starts a step before the last has ended");
    return {If{any->condition, all, {}}, stmt.where()};
  };
  return function.with_body(passes::rewrite_outer(function.body, slanted));
}

}  // namespace treadle::cuda
