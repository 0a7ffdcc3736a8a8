#include "targets/cuda/schedule/stencils/share_neighbours.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "ir/builder.h"
#include "passes/common.h"
#include "passes/scopes.h"
#include "passes/sweeps/interior.h"
#include "passes/sweeps/together.h"

namespace treadle::cuda {
namespace {

using namespace ir;

/// A smaller Map takes little longer than its launch, and has no threads to spare.
constexpr double fewest_swept_points = 1 << 19;
/// In a smaller one the cache serves the rows as well, and more threads hide its latency.
constexpr double fewest_patched_points = 1 << 21;
/// What a thread's loads may take of its registers.
constexpr double most_loaded_bytes = 384;

/// The iterations that one thread takes along each axis.
using Patch = std::vector<int64_t>;

/// The stores of `body`, with its Lets inlined; none unless it reads all before it writes.
std::vector<Store> stores_of(const Stmt& body) {
  std::vector<Store> stores;
  Substitution lets;
  analysis::Buffers written;
  for (const Stmt& stmt : statements(body)) {
    const analysis::Buffers read = analysis::effects_of(stmt).reads;
    if (std::ranges::any_of(read, [&](const Buffer& each) { return written.contains(each); }))
      return {};
    if (const auto* let = stmt.as<Let>()) {
      lets[let->var] = substitute(let->value, lets);
    } else if (stmt.is<Store>() && !stmt.as<Store>()->atomic) {
      written.insert(stores.emplace_back(*substitute(stmt, lets).as<Store>()).buffer);
    } else {
      return {};
    }
  }
  return stores;
}

std::vector<Store> repeated(std::vector<Store> stores, const Axes& axes, const Patch& patch) {
  for (size_t d = 0; d < axes.size(); ++d) {
    const size_t count = stores.size();
    for (int64_t k = 1; k < patch[d]; ++k) {
      for (size_t s = 0; s < count; ++s)
        stores.push_back(
            *substitute(stores[s], {{axes[d].var, axes[d].var + Expr(k)}}).as<Store>());
    }
  }
  return stores;
}

/// Of the distinct elements that are loaded.
double loaded_bytes(const std::vector<Store>& stores) {
  std::unordered_set<Expr> loads;
  double bytes = 0;
  for (const Store& store : stores) {
    walk(store.value, [&](const Expr& part) {
      if (part.loaded() != nullptr && !vars_in(part).empty() && loads.insert(part).second)
        bytes += std::max(size_of(part.type()), 4);
    });
  }
  return bytes;
}

/// The one that loads least for each iteration, along one or two of the outer axes.
Patch choose_patch(const std::vector<Store>& stores, const Axes& axes,
                   const analysis::Sizes& sizes) {
  Patch best(axes.size(), 1);
  double least = loaded_bytes(stores);
  const auto consider = [&](std::initializer_list<size_t> doubled) {
    Patch patch(axes.size(), 1);
    for (const size_t d : doubled) {
      patch[d] *= 2;
      if (sizes.count(axes[d].extent()) < 8.0 * static_cast<double>(patch[d])) return;
    }
    const auto points = static_cast<double>(1 << doubled.size());
    const double bytes = loaded_bytes(repeated(stores, axes, patch));
    if (bytes > most_loaded_bytes || bytes / points > 0.95 * least ||
        sizes.points(axes) < fewest_patched_points) {
      return;
    }
    least = bytes / points;
    best = patch;
  };
  for (size_t d = 0; d + 1 < axes.size(); ++d) consider({d});
  for (size_t d = 0; d + 1 < axes.size(); ++d) {
    for (size_t other = 0; other <= d; ++other) consider({d, other});
  }
  return best;
}

Stmt by_patches(const Stmt& stmt, const passes::Interior& interior,
                const std::vector<Store>& stores, const Patch& patch) {
  const Map& map = *stmt.as<Map>();
  Axes patches;
  Substitution corner;
  Axes within_patch;
  Expr is_plain = boolean(true);
  for (size_t d = 0; d < patch.size(); ++d) {
    const Axis& axis = map.axes[d];
    patches.push_back({Var(axis.var.name()), 0, ceil_div(axis.extent(), patch[d])});
    const Expr first = axis.begin + patches[d].var * Expr(patch[d]);
    corner[axis.var] = first;
    is_plain = both(is_plain, both(le(interior.axes[d].begin, first),
                                   le(first + patch[d], interior.axes[d].end)));
    within_patch.push_back(
        {axis.var, first, patch[d] == 1 ? first + 1 : min(first + patch[d], axis.end)});
  }
  Builder builder(stmt.where());
  const auto all_at_once = [&] {
    const std::vector<Store> all = repeated(stores, map.axes, patch);
    Exprs values;
    for (const Store& store : all) values.push_back(substitute(store.value, corner));
    values = passes::computed_together(builder, values);
    for (size_t s = 0; s < all.size(); ++s)
      builder.add(
          substitute(Stmt(Store{all[s].buffer, all[s].indices, values[s]}, stmt.where()), corner));
  };
  builder.branch(is_plain, all_at_once,
                 [&] { builder.add(passes::loops_over(within_patch, map.body, stmt.where())); });
  return passes::map_over(patches, builder.finish(), stmt.where());
}

}  // namespace

Function share_neighbours(const Function& function, passes::Remarks& remarks) {
  const analysis::Memory memory(function);
  const analysis::Sizes sizes(function);
  auto facts = analysis::Facts::throughout(function);
  const auto shared = [&](const Stmt& stmt) -> Stmt {
    if (!passes::is_sweep(stmt) || sizes.points(axes_of(stmt)) < fewest_swept_points) return {};
    const Map& map = *stmt.as<Map>();
    const passes::Interior interior = passes::interior_of(stmt, facts, sizes);
    const std::vector<Store> stores = stores_of(interior.body);
    const analysis::Effects effects = analysis::effects_of(stmt);
    const auto has_alias = [&](const Buffer& written) {
      analysis::Buffers others = effects.reads;
      others.erase(written);
      return memory.may_overlap({written}, others);
    };
    if (!stores.empty() && std::ranges::none_of(effects.writes, has_alias)) {
      const Patch patch = choose_patch(stores, map.axes, sizes);
      if (std::ranges::max(patch) > 1) {
        remarks.done(stmt.where(), "gives each GPU thread several rows, which share their loads");
        return by_patches(stmt, interior, stores, patch);
      }
    }
    const Expr inside = interior.contains(map.axes, map.axes.size());
    if (inside.is_true()) return {};
    const Stmt body(If{inside, duplicate(interior.body), map.body}, stmt.where());
    return passes::map_over(map.axes, body, stmt.where());
  };
  return function.with_body(passes::rewrite_outer(function.body, shared));
}

}  // namespace treadle::cuda
