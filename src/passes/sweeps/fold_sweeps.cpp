#include "passes/sweeps/fold_sweeps.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/cost.h"
#include "passes/cleanup/remove_dead_code.h"
#include "passes/cleanup/simplify.h"
#include "passes/common.h"
#include "passes/sweeps/folded_sweeps.h"

namespace treadle::passes {
namespace {

using namespace ir;

class Folder {
 public:
  Folder(const Function& function, const SweepCosts& costs, Remarks& remarks)
      : memory_(function),
        components_(function, memory_),
        sizes_(function),
        facts_(analysis::Facts::throughout(function)),
        costs_(costs),
        remarks_(remarks) {}

  Stmt fold_in(const Stmt& scope, bool is_loop_body) {
    const Stmts stmts = statements(scope);
    Stmts result;
    for (size_t begin = 0; begin < stmts.size();) {
      size_t end = stmts.size();
      std::optional<Stmt> run = folded(stmts, begin, end, is_loop_body);
      for (end = std::max(end, begin + 1); begin < end; ++begin) {
        if (!run) result.push_back(fold_inside(stmts[begin]));
      }
      if (run) result.push_back(*run);
    }
    return seq(result);
  }

  bool has_folded() const { return has_folded_; }

 private:
  Stmt fold_inside(const Stmt& stmt) {
    if (is_parallel(stmt)) return stmt;
    const auto* loop = stmt.as<Loop>();
    if (loop != nullptr) moving_.insert(loop->axis.var);
    const bool repeats =
        loop != nullptr ? !facts_.proves(le(loop->axis.extent(), 1)) : stmt.is<While>();
    return map_children(stmt, [&](const Stmt& child) { return fold_in(child, repeats); });
  }

  /// One that writes another row or a shorter range each time is no sweep over its arrays.
  bool has_fixed_range(const Stmt& stmt) const {
    return !contains(stmt, [&](const Stmt& each) {
      Exprs places = each.is<Store>() ? each.as<Store>()->indices : Exprs();
      for (const Axis& axis : axes_of(each)) places.push_back(axis.extent());
      return std::ranges::any_of(places, [&](const Expr& place) {
        return std::ranges::any_of(vars_in(place),
                                   [&](const Var& var) { return moving_.contains(var); });
      });
    });
  }

  static Stmt part(const Stmts& stmts, size_t begin, size_t end) {
    return seq({stmts.begin() + static_cast<ptrdiff_t>(begin),
                stmts.begin() + static_cast<ptrdiff_t>(end)});
  }

  /// Takes the longest run from `begin` that stops by `end`, and sets `end` to where it does.
  std::optional<Stmt> folded(const Stmts& stmts, size_t begin, size_t& end, bool is_loop_body) {
    Versions versions(memory_, components_, [](const Expr& /*value*/) { return true; });
    size_t next = begin;
    while (next < end && has_fixed_range(stmts[next]) && versions.add(stmts[next])) ++next;
    end = next;
    const auto is_large = [&](const Version& version) {
      return sizes_.points(version.range) >= costs_.fewest_points;
    };
    if (versions.all().size() < 2 || std::ranges::none_of(versions.all(), is_large))
      return std::nullopt;
    const FreeSymbols later = free_symbols(part(stmts, end, stmts.size()));
    for (size_t at = begin; at < end; ++at) {
      const auto* let = stmts[at].as<Let>();
      if (let != nullptr && versions.inlined().contains(let->var) && later.vars.contains(let->var))
        return folded(stmts, begin, end = at, is_loop_body);
    }
    analysis::Buffers results;
    for (const auto& [field, last] : versions.latest()) {
      const Buffer& array = versions.field(field)->array;
      if (!versions.is_local(field) || later.buffers.contains(array)) results.insert(last);
    }
    versions.forward_temporaries(results);
    const FoldedSweeps made = write_sweeps(
        versions, plan_folding(versions, results, sizes_, costs_), memory_, sizes_, facts_);
    const Stmt run = part(stmts, begin, end);
    sizes_.learn(made.sweeps);
    const double saved = is_loop_body ? 0 : cost_of(made.copies);
    if (cost_of(made.sweeps) + saved + cost_of(made.partial_copies) > 0.9 * cost_of(run))
      return std::nullopt;
    has_folded_ = true;
    const double sweeps = analysis::estimate(made.sweeps, sizes_).launches;
    remarks_.done(versions.all()[0].where,
                  fmt::format("is folded with the statements up to line {} into {} sweep{}",
                              versions.all().back().where.line, sweeps, sweeps == 1 ? "" : "s"));
    return seq({seq(versions.declarations()), made.sweeps, made.partial_copies, made.copies});
  }

  /// What `stmt` moves beyond the elements that it uses, since memory moves in whole sectors.
  double wasted_bytes(const Stmt& stmt) const {
    constexpr double sector_bytes = 32;
    double wasted = 0;
    walk(stmt, [&](const Stmt& each) {
      const auto* map = each.as<Map>();
      for (const Stmt& inner : map != nullptr ? statements(map->body) : Stmts()) {
        const auto* store = inner.as<Store>();
        const Layout* layout = store != nullptr ? memory_.layout(store->buffer) : nullptr;
        if (layout == nullptr) continue;
        const double size = size_of(store->buffer.type());
        const double step = size * sizes_.stride(*layout, store->indices, map->axes.back().var);
        // A sector that is written in part is read first.
        if (step > size)
          wasted += sizes_.points(map->axes) * (2 * std::min(step, sector_bytes) - size);
      }
    });
    return wasted;
  }

  double cost_of(const Stmt& stmt) const {
    const analysis::Cost cost = analysis::estimate(stmt, sizes_);
    const Stmts stmts = statements(stmt);
    const auto single_stores = static_cast<double>(std::ranges::count_if(stmts, &Stmt::is<Store>));
    // Much of what is counted stands in branches that few elements take.
    return (cost.launches + std::min(single_stores, 1.0)) * costs_.launch +
           (cost.bytes + wasted_bytes(stmt)) * costs_.byte + cost.operations / 4;
  }

  analysis::Memory memory_;
  Components components_;
  analysis::Sizes sizes_;
  analysis::Facts facts_;
  const SweepCosts& costs_;
  Remarks& remarks_;
  std::set<Var> moving_;  ///< The counters of the loops that have been entered.
  bool has_folded_ = false;
};

}  // namespace

Function fold_sweeps(const Function& function, const SweepCosts& costs, Remarks& remarks) {
  Folder folder(function, costs, remarks);
  const Function folded = function.with_body(folder.fold_in(function.body, false));
  return folder.has_folded() ? remove_dead_code(simplify(folded, remarks), remarks) : function;
}

}  // namespace treadle::passes
