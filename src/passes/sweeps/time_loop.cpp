#include "passes/sweeps/time_loop.h"

#include <algorithm>

#include "passes/arrays/twins.h"
#include "passes/common.h"
#include "passes/scopes.h"

namespace treadle::passes {
namespace {

using namespace ir;

class Recogniser {
 public:
  Recogniser(const Stmt& loop, const analysis::Memory& memory, const analysis::Sizes& sizes)
      : loop_(loop), memory_(memory), sizes_(sizes) {}

  std::variant<TimeLoop, Refusal> recognise() {
    const Loop& loop = *loop_.as<Loop>();
    result_.time = loop.axis;
    const Stmts stmts = statements(loop.body);
    for (const Stmt& stmt : stmts) result_.written.merge(analysis::effects_of(stmt).writes);
    Substitution lets;
    std::vector<Var> elements;  // Read from the arrays, for a Store that comes before any other.
    for (const Stmt& original : stmts) {
      if (original.is<Map>()) forget(elements, lets);
      const Stmt stmt = substitute(original, lets);
      if (stmt.is<Store>()) forget(elements, lets);
      if (std::ranges::any_of(free_symbols(stmt).vars,
                              [&](const Var& var) { return stale_.contains(var); })) {
        return "a step reads back a single element";
      }
      if (const auto* let = stmt.as<Let>()) {
        if (memory_.may_overlap(analysis::loaded_buffers(let->value), result_.written)) {
          elements.push_back(let->var);
        }
        lets[let->var] = let->value;
      } else if (const auto* array = stmt.as<Allocate>()) {
        if (!is_fixed(array->layout.shape)) return "an array changes its shape from step to step";
        result_.temporaries.push_back(stmt);
        temporaries_.insert(array->buffer);
      } else if (!add_stage(stmt)) {
        return "its steps are not just sweeps over fixed ranges of like arrays";
      }
    }
    order_axes_by_stride();
    return result_;
  }

 private:
  void order_axes_by_stride() {
    const Stmts stmts = statements(result_.stages.back().body);
    const Buffer& array = std::ranges::find_if(stmts, &Stmt::is<Store>)->as<Store>()->buffer;
    const std::vector<size_t> order = outermost_first(*memory_.layout(array), sizes_);
    result_.outermost = order[0];
    for (TimeLoop::Stage& stage : result_.stages) {
      const Axes by_dimension = stage.axes;
      for (size_t k = 0; k < order.size(); ++k) stage.axes[k] = by_dimension[order[k]];
    }
  }

  void forget(std::vector<Var>& elements, Substitution& lets) {
    for (const Var& var : elements) lets.erase(var);
    stale_.insert(elements.begin(), elements.end());
    elements.clear();
  }

  bool is_fixed(const Exprs& exprs) const {
    return std::ranges::all_of(exprs, [&](const Expr& expr) { return is_invariant(expr, loop_); });
  }

  /// The middle of the offsets, from `counter`, of the positions that `body` reads in dimension d.
  int64_t centre(const Stmt& body, size_t d, const Expr& counter) const {
    std::set<int64_t> offsets;
    walk_exprs(body, [&](const Expr& expr) {
      const Buffer* buffer = expr.loaded();
      if (buffer == nullptr || !result_.written.contains(*buffer) || d >= expr.operands().size())
        return;
      const auto origin = result_.origins.find(*buffer);
      if (const auto offset = constant_offset(expr[d], counter)) {
        offsets.insert(*offset + (origin == result_.origins.end() ? 0 : origin->second[d]));
      }
    });
    return offsets.empty() ? 0 : (*offsets.begin() + *offsets.rbegin()) / 2;
  }

  bool add_stage(const Stmt& stmt) {
    const auto* map = stmt.as<Map>();
    const Stmt body = map != nullptr ? map->body : stmt;
    const Stmts stmts = statements(body);
    const auto is_plain = [](const Stmt& inner) {
      return inner.is<Let>() || (inner.is<Store>() && !inner.as<Store>()->atomic);
    };
    if (!std::ranges::all_of(stmts, is_plain) || !contains<Store>(body)) return false;
    const Store& first = *std::ranges::find_if(stmts, &Stmt::is<Store>)->as<Store>();
    const size_t rank = first.indices.size();
    if (rank == 0 || (!result_.stages.empty() && rank != result_.rank())) return false;

    const bool placed =
        !temporaries_.contains(first.buffer) || result_.origins.contains(first.buffer);
    std::vector<int64_t> origin(rank, 0);
    if (result_.origins.contains(first.buffer)) origin = result_.origins[first.buffer];
    Axes unmatched = map != nullptr ? map->axes : Axes{};
    TimeLoop::Stage stage{.where = stmt.where()};
    Substitution counters;
    for (size_t d = 0; d < rank; ++d) {
      const Expr& index = first.indices[d];
      if (!placed) origin[d] = centre(body, d, index);
      const auto axis = std::ranges::find_if(unmatched, [&](const Axis& each) {
        return is_fixed({index - each.var, each.begin, each.end});
      });
      if (axis != unmatched.end()) {
        const Expr shift = index - axis->var + origin[d];
        stage.axes.push_back({Var(axis->var.name()), axis->begin + shift, axis->end + shift});
        counters[axis->var] = stage.axes.back().var - shift;
        unmatched.erase(axis);
      } else if (is_fixed({index})) {
        stage.axes.push_back({Var("edge"), index + origin[d], index + origin[d] + 1});
      } else {
        return false;
      }
    }
    if (!unmatched.empty()) return false;
    stage.body = substitute(body, counters);
    for (const Stmt& inner : statements(stage.body)) {
      const auto* store = inner.as<Store>();
      if (store == nullptr) continue;
      if (store->indices.size() != rank) return false;
      if (temporaries_.contains(store->buffer)) result_.origins.emplace(store->buffer, origin);
    }
    result_.stages.push_back(stage);
    return true;
  }

  const Stmt& loop_;
  const analysis::Memory& memory_;
  const analysis::Sizes& sizes_;
  analysis::Buffers temporaries_;
  std::set<Var> stale_;
  TimeLoop result_;
};

}  // namespace

Function tile_time_loops(
    const Function& function, const analysis::Memory& memory, Remarks& remarks,
    FunctionRef<std::variant<Stmt, Refusal>(const Stmt&, const TimeLoop&)> tile) {
  const analysis::Sizes sizes(function);
  return function.with_body(rewrite_outer(function.body, [&](const Stmt& stmt) {
    if (!stmt.is<Loop>() || std::ranges::none_of(statements(body_of(stmt)), &Stmt::is<Map>))
      return Stmt();
    const auto found = Recogniser(stmt, memory, sizes).recognise();
    const auto* loop = std::get_if<TimeLoop>(&found);
    const auto tiled = loop != nullptr ? tile(stmt, *loop) : std::get<Refusal>(found);
    if (const auto* done = std::get_if<Stmt>(&tiled)) return *done;
    if (const auto& reason = std::get<Refusal>(tiled); !reason.empty())
      remarks.missed(stmt.where(), "is not tiled in time: " + reason);
    return Stmt();
  }));
}

}  // namespace treadle::passes
