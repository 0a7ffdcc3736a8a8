#include "passes/contractions/split_nest.h"

#include <algorithm>

#include "analysis/dependences.h"
#include "passes/contractions/contraction.h"

namespace treadle::passes {
namespace {

using namespace ir;

bool is_three_deep(const Site& site) {
  size_t loops = axes_of(site.stmt).size();
  for (const Site::Step& step : site.path) loops += axes_of(step.stmt).size();
  return loops >= 3;
}

/// `stmt` in the loops and branches of `site`, with their Lets but nothing else.
Stmt in_bare_loops(const Site& site, Stmt stmt) {
  for (auto step = site.path.rbegin(); step != site.path.rend(); ++step) {
    size_t number = 0;
    stmt = map_children(step->stmt, [&](const Stmt& child) {
      const size_t at = number++;
      if (at == step->child) return stmt;
      return at < step->child && child.is<Let>() ? child : Stmt();
    });
  }
  return without_unused_lets(stmt);
}

/// Whether `part` uses nothing that is declared in `nest` but not in itself.
bool stands_alone(const Stmt& part, const Stmt& nest) {
  const FreeSymbols outer = free_symbols(nest);
  const FreeSymbols used = free_symbols(part);
  return std::ranges::includes(outer.vars, used.vars) &&
         std::ranges::includes(outer.buffers, used.buffers);
}

/// The site in `nest` of the very statement.
Site site_of(const Stmt& stmt, const Stmt& nest) {
  const std::vector<Site> sites = sites_in(nest);
  return *std::ranges::find_if(sites, [&](const Site& site) { return site.stmt.same_as(stmt); });
}

}  // namespace

std::optional<SplitNest> split_ahead_of(const Site& site, const analysis::Memory& memory) {
  if (!is_three_deep(site)) return std::nullopt;
  const analysis::Dependences dependences(memory);
  Stmts first;
  Site rest = site;
  for (size_t depth = 0; depth < site.path.size(); ++depth) {
    const auto& [stmt, child] = site.path[depth];
    if (const auto* loop = stmt.as<Loop>()) {
      if (contains<Check>(stmt) || dependences.carried({loop->axis}, loop->body)) break;
    }
    if (const auto* branch = stmt.as<If>(); branch != nullptr && branch->condition.reads_memory())
      break;
    if (!stmt.is<Seq>()) continue;
    const Stmts& all = stmt.as<Seq>()->stmts;
    Stmts kept;
    for (size_t at = 0; at < all.size(); ++at) {
      if (at >= child || (all[at].is<Let>() && !all[at].as<Let>()->value.reads_memory()))
        kept.push_back(all[at]);
    }
    if (!stands_alone(seq(kept), stmt)) break;
    const Stmts ahead(all.begin(), all.begin() + static_cast<ptrdiff_t>(child));
    first.push_back(duplicate(in_bare_loops(rest.above(depth), seq(ahead))));
    rest.path[depth] = {Seq{kept}, child - (all.size() - kept.size())};
  }
  if (seq(first).empty()) return std::nullopt;
  return SplitNest{seq(first), site_of(site.stmt, rest.with(site.stmt))};
}

std::optional<SplitNest> split_off(const Site& site, const analysis::Memory& memory) {
  const auto update = is_three_deep(site) ? Update::at(site) : std::nullopt;
  if (!update || contains<Check>(site.nest())) return std::nullopt;
  const Stmt others = without_unused_lets(site.with({}));
  const Stmt own = in_bare_loops(site, site.stmt);
  const Buffer& array = *update->element.loaded();
  const Expr condition = site.condition();
  analysis::Buffers reads = analysis::loaded_buffers(update->step);
  for (const Expr& index : update->element.operands()) reads.merge(analysis::loaded_buffers(index));
  if (others.empty() || !stands_alone(own, site.nest()) || condition.reads_memory() ||
      memory.may_overlap(reads, analysis::effects_of(site.nest()).writes)) {
    return std::nullopt;
  }
  const Store write{array, update->element.operands(), constant(array.type(), 0)};
  if (analysis::Dependences(memory).between(If{condition, write, {}},
                                            without_unused_lets(site.later({}))))
    return std::nullopt;
  return SplitNest{duplicate(others), site_of(site.stmt, own)};
}

}  // namespace treadle::passes
