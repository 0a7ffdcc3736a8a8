#include "passes/arrays/place_outputs.h"

#include <algorithm>

#include "analysis/memory.h"
#include "library/routines.h"
#include "passes/common.h"
#include "passes/scopes.h"

namespace treadle::passes {
namespace {

using namespace ir;

class OutputPlacer {
 public:
  OutputPlacer(const Function& function, Remarks& remarks) : memory_(function), remarks_(remarks) {
    walk(function.body, [&](const Stmt& stmt) {
      for_each_buffer(stmt, [&](const Buffer& buffer) { ++mentions_[buffer]; });
      for_each_expr(stmt, [&](const Expr& expr) {
        for (const Buffer& buffer : analysis::loaded_buffers(expr)) ++mentions_[buffer];
      });
    });
  }

  Stmt place_in(const Stmt& scope) {
    if (!scope.is<Seq>()) return scope;
    Stmts stmts = statements(scope);
    for (size_t k = 0; k < stmts.size(); ++k) {
      if (fills_temporary(stmts[k])) move_to_copy(stmts, k);
    }
    return seq(stmts);
  }

 private:
  bool fills_temporary(const Stmt& stmt) {
    constexpr int declared_filled_and_read = 3;
    const auto* call = stmt.as<Library>();
    const library::Routine* routine = call != nullptr ? library::routine_of(*call) : nullptr;
    if (routine == nullptr || routine->parameters[0].role != library::Parameter::Role::Output)
      return false;
    const View& output = call->outputs[0];
    return mentions_[output.buffer] == declared_filled_and_read &&
           memory_.is_alone(output.buffer) && output.offset.integer() == 0 &&
           output.layout == *memory_.layout(output.buffer);
  }

  void move_to_copy(Stmts& stmts, size_t position) {
    const Stmt original = stmts[position];
    Library call = *original.as<Library>();
    const View temporary = call.outputs[0];
    const auto declares_it = [&](const Stmt& stmt) { return allocates(stmt, temporary.buffer); };
    if (std::ranges::none_of(stmts, declares_it)) return;
    const analysis::Effects effects = analysis::effects_of(original);
    for (size_t k = position + 1; k < stmts.size() && !may_jump_out(stmts[k]); ++k) {
      if (const auto target = destination(stmts[k], temporary)) {
        if (memory_.may_overlap(analysis::Buffers{target->buffer}, effects.reads) ||
            memory_.storage(target->buffer) != memory_.storage(temporary.buffer)) {
          return;
        }
        call.outputs[0] = *target;
        stmts[k] = Stmt(call, original.where());
        stmts[position] = {};
        return remarks_.done(original.where(), "writes its result in place");
      }
      if (memory_.conflict(effects, analysis::effects_of(stmts[k]))) return;
    }
  }

  /// Where the elements of `source` go, if `stmt` does nothing but copy all of them.
  std::optional<View> destination(const Stmt& stmt, const View& source) const {
    const auto* map = stmt.as<Map>();
    const auto* store = map != nullptr && !map->is_kernel() ? map->body.as<Store>() : nullptr;
    if (store == nullptr || store->atomic || store->value.loaded() == nullptr ||
        *store->value.loaded() != source.buffer) {
      return std::nullopt;
    }
    const Layout& layout = *memory_.layout(store->buffer);
    Substitution first;
    for (const Axis& axis : map->axes) first[axis.var] = axis.begin;
    const auto at = [&](const Substitution& point) {
      Exprs indices = store->indices;
      for (Expr& index : indices) index = substitute(index, point);
      return indices;
    };
    const Exprs origin = at(first);
    View target{store->buffer, layout.offset(origin), {source.layout.shape, {}}};
    Exprs expected = origin;
    Substitution unmatched = first;
    for (size_t d = 0; d < source.layout.shape.size(); ++d) {
      const Expr& index = store->value[d];
      const Expr& extent = source.layout.shape[d];
      const auto axis = std::ranges::find_if(map->axes, [&](const Axis& a) {
        return index == a.var - a.begin && a.extent() == extent;
      });
      Exprs steps(origin.size(), 0);
      if (axis != map->axes.end() && unmatched.erase(axis->var) == 1) {
        Substitution next = first;
        next[axis->var] = axis->begin + 1;
        std::ranges::transform(at(next), origin, steps.begin(), std::minus<>());
        for (size_t e = 0; e < steps.size(); ++e) expected[e] = expected[e] + steps[e] * index;
      } else if (extent.integer() != 1) {
        return std::nullopt;
      }
      target.layout.strides.push_back(layout.offset(steps));
    }
    if (!unmatched.empty() || expected != store->indices || target.offset.reads_memory())
      return std::nullopt;
    return target;
  }

  analysis::Memory memory_;
  Remarks& remarks_;
  std::unordered_map<Buffer, int> mentions_;
};

}  // namespace

Function place_outputs(const Function& function, Remarks& remarks) {
  if (!contains<Library>(function.body)) return function;
  OutputPlacer placer(function, remarks);
  return function.with_body(
      rewrite(function.body, [&](const Stmt& stmt) { return placer.place_in(stmt); }));
}

}  // namespace treadle::passes
