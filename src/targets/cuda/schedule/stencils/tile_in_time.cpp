#include "targets/cuda/schedule/stencils/tile_in_time.h"

#include <fmt/core.h>

#include <algorithm>

#include "passes/arrays/twins.h"
#include "targets/cuda/schedule/stencils/tile_kernel.h"

namespace treadle::cuda {
namespace {

using namespace ir;
using passes::Refusal;

/// With fewer steps, the launches and the second copies cost more than is saved.
constexpr double fewest_steps = 4;
/// A count that is not a constant may be far larger in the next call.
constexpr double planned_steps = 64;

class TimeTiler {
 public:
  TimeTiler(const Function& function, const Machine& machine, passes::Remarks& remarks)
      : memory_(function),
        components_(function, memory_),
        sizes_(function),
        facts_(analysis::Facts::throughout(function)),
        machine_(machine),
        remarks_(remarks) {}

  Stmt tile_in(const Stmt& stmt, bool repeats) {
    if (is_parallel(stmt)) return stmt;
    if (stmt.is<Loop>() && contains<Map>(stmt)) {
      const auto tiled = tile(stmt, repeats);
      if (const auto* done = std::get_if<Stmt>(&tiled)) return *done;
      remarks_.missed(stmt.where(), "is not tiled in time: " + std::get<Refusal>(tiled));
    }
    repeats |= stmt.is<Loop>() || stmt.is<While>();
    return map_children(stmt, [&](const Stmt& child) { return tile_in(child, repeats); });
  }

 private:
  std::variant<Stmt, Refusal> tile(const Stmt& stmt, bool repeats) {
    const Loop& loop = *stmt.as<Loop>();
    const analysis::Buffers written = analysis::effects_of(stmt).writes;
    passes::Versions versions(memory_, components_, [&](const Expr& expr) {
      return !uses(expr, loop.axis.var) &&
             !memory_.may_overlap(analysis::loaded_buffers(expr), written);
    });
    if (!versions.add_all(statements(loop.body)) || versions.all().empty())
      return "its steps are not just sweeps over arrays that lie apart";
    const auto found = as_stencil(stmt, versions, facts_, sizes_);
    if (const auto* refusal = std::get_if<Refusal>(&found)) return *refusal;
    const auto& step = std::get<Stencil>(found);

    double trips = sizes_.count(loop.axis.extent());
    if (!repeats && loop.axis.extent().constant() == nullptr)
      trips = std::max(trips, planned_steps);
    if (trips < fewest_steps) return "it has too few steps";
    const auto chosen = choose_tiling(step, trips, sizes_, machine_);
    if (const auto* refusal = std::get_if<Refusal>(&chosen)) return *refusal;
    const auto& tiling = std::get<Tiling>(chosen);
    remarks_.done(stmt.where(),
                  fmt::format("is tiled in time: {} steps in each kernel", tiling.steps));
    return tiled(stmt, step, tiling);
  }

  /// Whether the kernel is right for the sizes of a call, and may count in 32 bits.
  Expr applies(const Stencil& step, const Tiling& tiling) const {
    Expr all = boolean(true);
    for (const Dimension d : step.order) {
      for (const Stencil::Value& value : step.values) {
        if (value.expr) all = both(all, lt(value.range[d].begin, value.range[d].end));
      }
      const Expr extent = step.cover[d].extent();
      all = both(all, le(extent, 1 << 30));
      if (step.wraps[d] && d != Plane) all = both(all, le(shortest_period(tiling, d), extent));
    }
    return facts_.simplify(all);
  }

  Stmt tiled(const Stmt& stmt, const Stencil& step, const Tiling& tiling) const {
    const Axis& time = stmt.as<Loop>()->axis;
    const bool streams = step.rank() == dimensions.size();
    Builder builder(stmt.where());
    builder.when(lt(time.begin, time.end), [&] {
      for (const Stmt& each : step.versions->declarations()) {
        if (!each.is<Allocate>()) builder.add(each);
      }
      // Kernels leave some arrays behind; one plain step at the end brings them up to date.
      Expr steps = time.extent() - (step.skips_fields ? 1 : 0);
      if (streams) steps = floor_div(steps, 2 * tiling.steps) * (2 * tiling.steps);
      const Expr is_right = applies(step, tiling);
      steps = builder.let("steps", select(is_right, steps, 0));
      builder.when(both(is_right, lt(0, steps)), [&] {
        add_launches(builder, streams ? step.unrolled(static_cast<int>(tiling.steps)) : step,
                     tiling, {time.var, time.begin, steps});
      });
      if (steps == time.extent() || (is_right.is_true() && !streams && !step.skips_fields)) return;
      Loop rest = *duplicate(stmt).as<Loop>();
      rest.axis.begin = time.begin + steps;
      builder.add(rest);
    });
    return builder.finish();
  }

  /// An even number of them, so that the results end in the arrays that they belong in.
  void add_launches(Builder& builder, const Stencil& stencil, const Tiling& tiling,
                    const Launch& all) const {
    std::map<Buffer, View> twins;
    for (size_t v = 0; v < stencil.outputs.size(); ++v) {
      const Buffer& array = stencil.field(stencil.values[v].field).array;
      if (twins.contains(array)) continue;
      const Layout layout = passes::packed(*memory_.layout(array), sizes_);
      const Buffer twin(array.name() + "_twin", array.type(), array.rank());
      builder.add(Allocate{twin, layout});
      twins[array] = {twin, 0, layout};
    }
    const Expr count = builder.let("launches", 2 * ceil_div(all.steps, 2 * tiling.steps));
    builder.loop("launch", 0, count, [&](const Expr& number) {
      const auto done_before = [&](const Expr& k) { return floor_div(k * all.steps, count); };
      const Expr done = builder.let("done", done_before(number));
      Launch launch{
          all.counter, all.time + done,
          builder.let("steps", min(max(done_before(number + 1) - done, 0), tiling.steps))};
      for (const auto& [array, twin] : twins) {
        const View own{array, 0, *memory_.layout(array)};
        launch.copies[array] = {either_copy(builder, number, own, twin, array.name() + "_old"),
                                either_copy(builder, number, twin, own, array.name() + "_new")};
      }
      add_tile_kernel(builder, stencil, tiling, launch);
    });
  }

  static Buffer either_copy(Builder& builder, const Expr& number, const View& even, const View& odd,
                            const std::string& name) {
    const Expr is_even = eq(mod(number, 2), 0);
    const Buffer slot(name, even.buffer.type(), 0);
    builder.add(Slot{slot});
    builder.branch(
        is_even, [&] { builder.add(Bind{slot, even.buffer, 0}); },
        [&] { builder.add(Bind{slot, odd.buffer, 0}); });
    Layout layout = even.layout;
    for (size_t d = 0; d < layout.strides.size(); ++d) {
      layout.strides[d] =
          builder.let("stride", select(is_even, even.layout.strides[d], odd.layout.strides[d]));
    }
    Buffer copy(name, even.buffer.type(), even.buffer.rank());
    builder.add(Alias{copy, {slot, 0, layout}});
    return copy;
  }

  analysis::Memory memory_;
  passes::Components components_;
  analysis::Sizes sizes_;
  analysis::Facts facts_;
  const Machine& machine_;
  passes::Remarks& remarks_;
};

}  // namespace

Function tile_in_time(const Function& function, const Machine& machine, passes::Remarks& remarks) {
  return function.with_body(TimeTiler(function, machine, remarks).tile_in(function.body, false));
}

}  // namespace treadle::cuda
