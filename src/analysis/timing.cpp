#include "analysis/timing.h"

#include <algorithm>
#include <cmath>

#include "ir/visit.h"

namespace treadle::analysis {
namespace {

using namespace ir;

/// A loop of sweeps is tiled in time, and goes to memory about once in so many steps.
constexpr double steps_in_tile = 4;
/// What comparing and moving an element takes a sort.
constexpr double comparison_operations = 60;

/// Of the rows that a routine works along.
double length_of(const Library& call, const Sizes& sizes) {
  const View* input = call.inputs.empty() ? nullptr : std::get_if<View>(call.inputs.data());
  const Exprs& shape = (input != nullptr ? *input : call.outputs[0]).layout.shape;
  return shape.empty() ? 1 : std::max(sizes.count(shape.back()), 1.0);
}

class Timer {
 public:
  Timer(const Sizes& sizes, const Memory& memory, const Rates& rates)
      : sizes_(sizes), memory_(memory), rates_(rates) {}

  /// What the statements of one loop have in common.
  struct Setting {
    double working_set;
    double reuse = 1;  ///< The steps in a tile.
  };

  double of(const Stmt& stmt, Setting setting) const {
    if (const auto* call = stmt.as<Library>()) return of_routine(*call, stmt);
    if (is_parallel(stmt)) return of_parallel(stmt, setting);
    if (!contains<Map, Reduce, Scan, Library>(stmt)) return rates_.seconds(serial_part(stmt));
    double times = 1;
    if (stmt.is<Loop>() || stmt.is<While>()) {
      times = typical_trips(stmt, sizes_);
      const bool sweeps = stmt.is<Loop>() && !contains<Reduce, Scan, Library>(stmt);
      setting = {footprint(stmt), sweeps ? std::clamp(times, 1.0, steps_in_tile) : 1};
    }
    double each = 0;
    for_each_child(stmt, [&](const Stmt& child) { each += of(child, setting); });
    return times * each;
  }

  /// The bytes of the arrays that it names.
  double footprint(const Stmt& stmt) const {
    Buffers buffers = free_symbols(stmt).buffers;
    if (!is_parallel(stmt)) {
      for_each_child(stmt, [&](const Stmt& body) {
        for (const Stmt& inner : statements(body)) {
          if (inner.is<Allocate>()) buffers.insert(*declared_buffer(inner));
        }
      });
    }
    return bytes_of(buffers);
  }

  double bytes_of(const Buffers& buffers) const {
    double bytes = 0;
    for (const Buffer& buffer : buffers) {
      if (const Layout* layout = memory_.layout(buffer))
        bytes += sizes_.count(product(layout->shape)) * size_of(buffer.type());
    }
    return bytes;
  }

 private:
  Cost serial_part(const Stmt& stmt) const {
    return {.serial_operations = estimate(stmt, sizes_).serial_operations};
  }

  double of_parallel(const Stmt& stmt, const Setting& setting) const {
    const Cost cost = estimate(stmt, sizes_);
    // What it reads more than once comes from cache the second time.
    const Effects effects = effects_of(stmt);
    const double each_way = bytes_of(effects.reads) + bytes_of(effects.writes);
    const double fresh = std::min(cost.bytes, each_way) / setting.reuse;
    double chain = 0;
    for_each_child(stmt, [&](const Stmt& body) {
      if (contains<Loop, While>(body)) chain = rates_.seconds(serial_part(body));
    });
    const auto on = [&](double cores) {
      const double missed =
          std::max(1 - cores * rates_.cache_bytes / (setting.working_set + 1), 0.0);
      const double bandwidth =
          std::min(cores * rates_.core_bytes_per_second, rates_.bytes_per_second);
      const double near = rates_.core_seconds({cost.operations, 0, cost.bytes}) / cores;
      return std::max({near, missed * fresh / bandwidth, chain});
    };
    const double pieces =
        contains<Map, Reduce>(body_of(stmt)) ? rates_.cores : sizes_.points(axes_of(stmt));
    const double launches = stmt.is<Map>() ? 1 : 2;
    return std::min(
        launches * rates_.seconds_per_step + on(1),
        launches * rates_.seconds_per_launch / std::min(setting.reuse, rates_.steps_per_launch) +
            on(std::clamp(pieces, 1.0, rates_.cores)));
  }

  double of_routine(const Library& call, const Stmt& stmt) const {
    const View& output = call.outputs[0];
    const double length = length_of(call, sizes_);
    const double elements = sizes_.count(product(output.layout.shape));
    const auto is = [&](std::string_view ending) { return call.name.ends_with(ending); };

    Cost cost{.operations = elements, .bytes = estimate(stmt, sizes_).bytes};
    if (is("fft")) cost.operations *= 10 * std::log2(2 * length);
    if (is("sort")) cost.operations *= comparison_operations * std::log2(2 * length);
    // Vectors hold twice as many numbers of half the size.
    const Type type = output.buffer.type();
    const double multiply_adds = multiply_adds_of(call, sizes_) * size_of(type) /
                                 (is_complex(type) ? 2 : 1) / sizeof(double);
    const double on_all = rates_.seconds_to_share_routine + rates_.seconds(cost) +
                          multiply_adds / rates_.multiply_adds_per_second;
    const double on_one =
        rates_.core_seconds(cost) + multiply_adds * rates_.cores / rates_.multiply_adds_per_second;
    return rates_.seconds_per_routine +
           (cost.bytes < rates_.cache_bytes ? std::min(on_one, on_all) : on_all);
  }

  const Sizes& sizes_;
  const Memory& memory_;
  const Rates& rates_;
};

}  // namespace

double multiply_adds_of(const Library& call, const Sizes& sizes) {
  const auto is = [&](std::string_view ending) { return call.name.ends_with(ending); };
  const View& output = call.outputs[0];
  const double share = is("gemm") || is("lu_solve") ? 1
                       : is("syrk") || is("trsm")   ? 1.0 / 2
                       : is("lu")                   ? 1.0 / 3
                       : is("cholesky")             ? 1.0 / 6
                                                    : 0;
  return share * sizes.count(product(output.layout.shape)) * length_of(call, sizes) *
         (is_complex(output.buffer.type()) ? 4 : 1);
}

double seconds(const Stmt& stmt, const Sizes& sizes, const Memory& memory, const Rates& rates) {
  const Timer timer(sizes, memory, rates);
  return timer.of(stmt, {timer.footprint(Block{Label("all"), stmt})});
}

double seconds(const Function& function, const Rates& rates) {
  return rates.seconds_per_call + seconds(function.body, Sizes(function), Memory(function), rates);
}

}  // namespace treadle::analysis
