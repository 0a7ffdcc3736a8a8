#include "driver/forecast.h"

#include <algorithm>

#include "analysis/dependences.h"
#include "analysis/timing.h"
#include "driver/guards.h"
#include "passes/loops/skew.h"
#include "passes/scopes.h"

namespace treadle::driver {
namespace {

/// A core too goes along several rows of a nest at once, if that can be slanted.
constexpr double overlapped_rows = 4;

/// `function` for the sizes and integers of this call.
ir::Function at_sizes_of(const ir::Function& function, const tr_value* arguments) {
  const ir::Substitution values = bind_variables(function, arguments);
  ir::Function result = function.with_body(ir::substitute(function.body, values));
  for (ir::Parameter& parameter : result.parameters) {
    if (auto* array = std::get_if<ir::ArrayParameter>(&parameter)) {
      for (ir::Expr& extent : array->layout.shape) extent = ir::substitute(extent, values);
    }
  }
  return result;
}

/// To copy the arrays that the function makes and returns, at the return that has most.
double seconds_for_results(const ir::Function& function, const analysis::Link& link) {
  const analysis::Sizes sizes(function);
  const analysis::Memory memory(function);
  analysis::Buffers given;
  for (const ir::Parameter& parameter : function.parameters) {
    if (const auto* array = std::get_if<ir::ArrayParameter>(&parameter))
      given.insert(array->buffer);
  }
  double most = 0;
  ir::walk(function.body, [&](const ir::Stmt& stmt) {
    if (!stmt.is<ir::Return>()) return;
    double seconds = 0;
    for (const ir::Operand& value : stmt.as<ir::Return>()->values) {
      const auto* view = std::get_if<ir::View>(&value);
      if (view == nullptr || std::ranges::includes(given, memory.origins(view->buffer))) continue;
      seconds += link.seconds(sizes.count(ir::product(view->layout.shape)) *
                              ir::size_of(view->buffer.type()));
    }
    most = std::max(most, seconds);
  });
  return most;
}

}  // namespace

std::vector<ir::Function> slanted_forms(const ir::Function& function) {
  const analysis::Memory memory(function);
  const analysis::Dependences dependences(memory);
  const auto facts = analysis::Facts::throughout(function);
  const auto slanted = [&](const ir::Stmt& stmt) {
    return stmt.is<ir::Loop>() ? passes::in_wavefronts(stmt, dependences, facts) : ir::Stmt();
  };
  const ir::Stmt outermost = passes::rewrite_outer(function.body, slanted);
  if (outermost.same_as(function.body)) return {};
  const ir::Stmt innermost = ir::rewrite(function.body, [&](const ir::Stmt& stmt) {
    const ir::Stmt fronts = slanted(stmt);
    return fronts.empty() ? stmt : fronts;
  });
  return {function.with_body(outermost), function.with_body(innermost)};
}

Forecast forecast(const ir::Function& function, const tr_value* arguments, int threads,
                  std::span<const ir::Function> slanted) {
  const ir::Function sized = at_sizes_of(function, arguments);
  const analysis::Link link = analysis::link_rates(threads);
  analysis::Rates host = analysis::cpu_rates(threads);
  if (!slanted.empty()) host.serial_operations_per_second *= overlapped_rows;
  Forecast result{analysis::seconds(sized, host), analysis::seconds(sized, analysis::gpu_rates())};
  for (const ir::Function& form : slanted)
    result.gpu = std::min(result.gpu,
                          analysis::seconds(at_sizes_of(form, arguments), analysis::gpu_rates()));
  bool on_device = false;
  for (size_t i = 0; i < function.parameters.size(); ++i) {
    const auto* array = std::get_if<ir::ArrayParameter>(&function.parameters[i]);
    if (array == nullptr) continue;
    double bytes = ir::size_of(array->buffer.type());
    for (int d = 0; d < arguments[i].rank; ++d) bytes *= static_cast<double>(arguments[i].shape[d]);
    result.bytes += bytes;
    on_device |= arguments[i].side == TR_DEVICE;
    const int journeys = (array->reads ? 1 : 0) + (array->writes ? 1 : 0);
    (arguments[i].side == TR_DEVICE ? result.cpu : result.gpu) += journeys * link.seconds(bytes);
    if (arguments[i].side == TR_DEVICE && array->reads) result.cpu += link.seconds_per_wait;
  }
  (on_device ? result.cpu : result.gpu) += seconds_for_results(sized, link);
  return result;
}

}  // namespace treadle::driver
