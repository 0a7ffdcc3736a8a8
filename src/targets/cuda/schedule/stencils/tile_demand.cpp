#include "targets/cuda/schedule/stencils/tile_demand.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

namespace treadle::cuda {
namespace {

using namespace ir;

double words_of(Type type) { return std::ceil(size_of(type) / 4.0); }

/// Counts what differs from one position to the next, and is not arithmetic on indices.
void count_arithmetic(const Stencil::Value& value, double share, Demand& demand) {
  std::unordered_set<Expr> varying;
  walk(value.expr, [&](const Expr& part) {
    const auto varies = [&](const Expr& operand) { return varying.contains(operand); };
    if (part.loaded() != nullptr && value.inputs.contains(*part.loaded())) varying.insert(part);
    if (part.op() == nullptr || std::ranges::none_of(part.operands(), varies)) return;
    varying.insert(part);
    const Type type = part.operands().back().type();
    const double cost = info(*part.op()).cost * (is_complex(type) ? 3 : 1);
    demand.instructions += share * cost;
    demand.costly_operations += cost > 3 ? share * cost * (size_of(type) < 8 ? 0.2 : 1) : 0;
    if (part_type(type) == Type::Float64) demand.wide_instructions += share * cost;
  });
}

/// The most words of each position that are alive at once.
double live_words(const Stencil& stencil, const Flow& flow) {
  const size_t count = stencil.values.size();
  std::vector<size_t> last_use(count, 0);
  double lasting = 0;
  for (size_t v = 0; v < count; ++v) {
    const Stencil::Value& value = stencil.values[v];
    for (const auto& [handle, input] : value.inputs) last_use[input] = v;
    if (value.outside) last_use[*value.outside] = v;
    lasting += words_of(flow.types[v]) * static_cast<double>(flow.held[v].window - 1);
  }
  for (const size_t output : stencil.outputs) last_use[output] = count;
  double most = 0;
  for (size_t now = 0; now < count; ++now) {
    double words = 0;
    for (size_t v = 0; v <= now; ++v) words += last_use[v] > now ? words_of(flow.types[v]) : 0;
    most = std::max(most, words);
  }
  return lasting + most;
}

}  // namespace

Demand demand_of(const Stencil& stencil, const Flow& flow) {
  Demand demand{.held_words = live_words(stencil, flow)};
  std::unordered_set<Expr> constants;  // Elements of arrays that the loop only reads.
  analysis::Buffers unwritten;
  for (size_t v = 0; v < stencil.values.size(); ++v) {
    const Stencil::Value& value = stencil.values[v];
    const double words = words_of(flow.types[v]);
    const Flow::Margin& margin = flow.held[v].margin;
    demand.rows_reached = std::max({demand.rows_reached, margin.up, margin.down});
    demand.instructions += words * static_cast<double>(flow.held[v].window - 1);
    for (const auto& [sheet, rows] : flow.exchanges[v])
      demand.exchanged_words +=
          2 * words_of(flow.types[sheet.first]) * static_cast<double>(rows.up + rows.down);
    if (!value.expr) {
      demand.loaded_bytes += size_of(flow.types[v]);
      demand.stored_bytes += size_of(flow.types[v]);
      continue;
    }
    const double share = stencil.is_thin(value) ? 0.25 : 1;
    count_arithmetic(value, share, demand);
    demand.instructions += value.outside ? 2 * share : value.has_border ? 1 : 0;
    demand.border_words += value.has_border ? words : 0;
    std::map<Flow::Sheet, Flow::Margin> sides;
    value.for_each_load(
        [&](size_t input, const Offset& at) { sides[flow.sheet(v, input, at)].include(at); });
    for (const auto& [sheet, side] : sides)
      demand.shuffled_words +=
          words_of(flow.types[sheet.first]) * static_cast<double>(side.left + side.right);
    walk(value.expr, [&](const Expr& part) {
      if (part.loaded() == nullptr || value.inputs.contains(*part.loaded()) || share < 1 ||
          part.operands().size() < stencil.rank() || !constants.insert(part).second) {
        return;
      }
      demand.held_words += words_of(part.type());
      if (unwritten.insert(*part.loaded()).second) demand.loaded_bytes += size_of(part.type());
    });
  }
  return demand;
}

}  // namespace treadle::cuda
