#include "targets/cuda/schedule/stage_transposes.h"

#include <algorithm>

#include "ir/builder.h"
#include "passes/common.h"
#include "passes/scopes.h"
#include "passes/speculation.h"
#include "passes/sweeps/interior.h"

namespace treadle::cuda {
namespace {

using namespace ir;

constexpr double fewest_transposed_points = 1 << 17;
constexpr int64_t square_warps = 8;
constexpr int64_t most_staged_bytes = 40 << 10;

class Transposer {
 public:
  Transposer(const Stmt& map, const analysis::Memory& memory, const analysis::Sizes& sizes)
      : stmt_(map), map_(*map.as<Map>()), memory_(memory), sizes_(sizes) {}

  /// Whether there are loads to stage.
  bool find_loads() {
    for (const Stmt& stmt : statements(map_.body)) {
      const auto* store = stmt.as<Store>();
      if (store == nullptr || store->buffer.rank() == 0) continue;
      const size_t axis = fastest_axis(store->buffer, store->indices);
      if (axis == none || (across_ != none && axis != across_)) return false;
      across_ = axis;
    }
    if (across_ == none || contains<Check>(stmt_)) return false;
    Exprs evaluated;
    for (const Stmt& stmt : statements(map_.body))
      for_each_expr(stmt, [&](const Expr& expr) { evaluated.push_back(expr); });
    for (const Expr& part : passes::certain_parts(evaluated)) consider(part);
    int64_t bytes = 0;
    for (const Expr& each : loads_) bytes += size_of(each.type());
    const auto has_room = [&](size_t axis) {
      return sizes_.count(map_.axes[axis].extent()) >= 256;
    };
    if (bytes > 0 && bytes <= 8 && has_room(across_) && has_room(down_)) side_ *= 2;
    return bytes > 0 && bytes * side_ * (side_ + 1) <= most_staged_bytes;
  }

  Stmt kernel() const {
    Axes squares = map_.axes;
    for (Axis& axis : squares) axis.var = Var(axis.var.name());
    for (const size_t d : {across_, down_})
      squares[d] = {squares[d].var, 0, ceil_div(squares[d].extent(), side_)};
    const Axes axes{{Var("square"), 0, passes::point_count(squares), Schedule::GridX},
                    {Var("warp"), 0, square_warps, Schedule::BlockY},
                    {Var("lane"), 0, warp_size, Schedule::BlockX}};
    Builder builder(stmt_.where());
    Substitution corner;
    const Substitution numbers = passes::counters_at(squares, axes[0].var);
    for (size_t d = 0; d < squares.size(); ++d) {
      const Expr number = builder.let("number", numbers.at(squares[d].var));
      corner[map_.axes[d].var] =
          d == across_ || d == down_ ? map_.axes[d].begin + number * side_ : number;
    }
    // Lanes go along the axis `fast`, and warps along `slow`.
    const auto for_each_point = [&](size_t fast, size_t slow, auto visit) {
      const auto each = [&](const char* name, int64_t count, auto body) {
        builder.loop(name, 0, count, body, Schedule::Unrolled);
      };
      each("r", side_ / square_warps, [&](const Expr& r) {
        each("c", side_ / warp_size, [&](const Expr& c) {
          const Expr row = r * square_warps + axes[1].var;
          const Expr column = c * warp_size + axes[2].var;
          Substitution at = corner;
          const Expr& x = at[map_.axes[fast].var] = corner[map_.axes[fast].var] + column;
          const Expr& y = at[map_.axes[slow].var] = corner[map_.axes[slow].var] + row;
          builder.when(both(lt(x, map_.axes[fast].end), lt(y, map_.axes[slow].end)),
                       [&] { visit(at, row, column); });
        });
      });
    };
    std::unordered_map<Expr, Buffer> staged;
    for (const Expr& each : loads_) {
      staged[each] =
          builder.allocate(each.loaded()->name(), each.type(), {side_, side_ + 1}, Storage::Shared);
    }
    for_each_point(down_, across_,
                   [&](const Substitution& at, const Expr& row, const Expr& column) {
                     for (const Expr& each : loads_)
                       builder.store(staged[each], {row, column}, substitute(each, at));
                   });
    builder.add(Barrier{Barrier::Scope::Block});
    for_each_point(across_, down_,
                   [&](const Substitution& at, const Expr& row, const Expr& column) {
                     const Stmt body = rewrite_exprs(map_.body, [&](const Expr& part) {
                       return staged.contains(part) ? load(staged[part], {column, row}) : part;
                     });
                     builder.add(substitute(body, at));
                   });
    return {Map{axes, builder.finish()}, stmt_.where()};
  }

 private:
  static constexpr size_t none = SIZE_MAX;

  /// The axis along which neighbouring iterations touch neighbouring elements, if it is not short.
  size_t fastest_axis(const Buffer& array, const Exprs& indices) const {
    for (size_t d = map_.axes.size(); d-- > 0;) {
      if (sizes_.stride(*memory_.layout(array), indices, map_.axes[d].var) == 1)
        return sizes_.count(map_.axes[d].extent()) >= warp_size / 2.0 ? d : none;
    }
    return none;
  }

  /// Of a load that is sure to happen, and so can be made ahead.
  void consider(const Expr& expr) {
    const Buffer* array = expr.loaded();
    const auto is_known_ahead = [&](const Expr& index) {
      return passes::is_invariant(index, map_.body);
    };
    if (array == nullptr || memory_.layout(*array) == nullptr ||
        !std::ranges::all_of(expr.operands(), is_known_ahead) ||
        memory_.may_overlap({*array}, analysis::effects_of(stmt_).writes)) {
      return;
    }
    const size_t axis = fastest_axis(*array, expr.operands());
    const double jump =
        sizes_.stride(*memory_.layout(*array), expr.operands(), map_.axes[across_].var);
    if (axis == none || jump < warp_size / 2.0 || (down_ != none && axis != down_)) return;
    down_ = axis;
    loads_.push_back(expr);
  }

  const Stmt& stmt_;
  const Map& map_;
  const analysis::Memory& memory_;
  const analysis::Sizes& sizes_;
  size_t across_ = none;  ///< The axis along which it writes.
  size_t down_ = none;    ///< The one along which it would rather read.
  int64_t side_ = warp_size;
  Exprs loads_;
};

}  // namespace

Function stage_transposes(const Function& function, passes::Remarks& remarks) {
  const analysis::Memory memory(function);
  const analysis::Sizes sizes(function);
  const auto staged = [&](const Stmt& stmt) -> Stmt {
    if (!passes::is_sweep(stmt) || sizes.points(axes_of(stmt)) < fewest_transposed_points)
      return {};
    Transposer transposer(stmt, memory, sizes);
    if (!transposer.find_loads()) return {};
    remarks.done(stmt.where(), "is a GPU kernel that transposes through shared memory");
    return transposer.kernel();
  };
  return function.with_body(passes::rewrite_outer(function.body, staged));
}

}  // namespace treadle::cuda
