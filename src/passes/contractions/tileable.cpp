#include "passes/contractions/tileable.h"

#include <algorithm>

#include "passes/common.h"

namespace treadle::passes {

using namespace ir;

namespace {

/// `expr` with a variable for each operand.
Expr with_operands_named(const Expr& expr, Tileable& tileable) {
  const Contraction& c = tileable.contraction;
  std::unordered_map<Expr, Expr> named;
  const auto visit = [&](const auto& self, const Expr& part) -> Expr {
    const bool on_columns = varies_along(part, c.columns);
    if (!part.reads_memory()) return part;
    if (const auto known = named.find(part); known != named.end()) return known->second;
    if ((!on_columns || !varies_along(part, c.rows)) && !(c.total && uses(part, c.total))) {
      auto& side = on_columns ? tileable.right : tileable.left;
      side.push_back({Var(on_columns ? "right" : "left", part.type()), part});
      return named[part] = side.back().var;
    }
    Exprs operands = part.operands();
    for (Expr& operand : operands) operand = self(self, operand);
    return named[part] = with_operands(part, operands);
  };
  return visit(visit, expr);
}

/// The Map's body with the result at hand; empty if the site's loops do anything else.
Stmt finished(const Contraction& c, const Site& site, const Var& result) {
  if (!c.element) {
    const Let known{site.stmt.as<Reduce>()->reductions[0].result, result};
    return without_unused_lets(site.below(1).with({known, site.stmt.where()}));
  }
  const bool only_folds = without_unused_lets(site.below(c.depth).with({})).empty();
  if (!only_folds || c.depth == 0) return {};
  const Stmt store(Store{*c.element.loaded(), c.element.operands(), result}, site.stmt.where());
  return without_unused_lets(
      site.above(c.depth).below(1).with({If{c.wanted, store, {}}, store.where()}));
}

/// Where `condition` holds for some row and column of a tile; nothing if that is not worth knowing.
std::optional<analysis::Polytope> met_in_tile(const Expr& condition, const Contraction& c,
                                              const Axis& rows, const Axis& columns) {
  if (condition.is_true() || c.rows.size() != 1 || c.columns.size() != 1) return std::nullopt;
  analysis::Polytope points;
  points.add(condition);
  for (const auto& [axis, part] : {std::pair(c.rows[0], rows), {c.columns[0], columns}}) {
    points.add(Axis{axis.var, axis.begin + part.begin, axis.begin + part.end});
    if (!points.eliminate(axis.var)) return std::nullopt;
  }
  return points;
}

}  // namespace

int64_t Tileable::longest_run() const {
  if (contraction.op != Op::Add || !is_inexact(contraction.type())) return 0;
  const int64_t run = contraction.type() == Type::Float32 ? 256 : 4096;
  return le(point_count(contraction.summed), run).is_true() ? 0 : run;
}

Axes Tileable::summed_in(const Axis& rows, const Axis& columns) const {
  Axes axes = contraction.summed;
  if (auto terms = met_in_tile(contraction.counts(), contraction, rows, columns)) {
    terms->add(axes[0]);
    axes[0] = terms->eliminate(axes[0].var).value_or(axes[0]);
  }
  return axes;
}

Expr Tileable::wants_any(const Axis& rows, const Axis& columns) const {
  const auto some = met_in_tile(contraction.wanted, contraction, rows, columns);
  return some ? some->condition() : boolean(true);
}

Expr Tileable::all_count(const Axis& rows, const Axis& columns, const Axis& terms) const {
  Expr all = boolean(true);
  for (const Expr& limit : contraction.limits) {
    auto broken = met_in_tile(lt(limit, 0), contraction, rows, columns);
    if (broken) broken->add(Axis{contraction.summed[0].var, terms.begin, terms.end});
    if (!broken || !broken->eliminate(contraction.summed[0].var)) return boolean(false);
    all = both(all, negation(broken->condition()));
  }
  return all;
}

Expr Tileable::next(const Expr& total, const Substitution& values, bool surely_counts) const {
  const Contraction& c = contraction;
  const Expr after = c.next(total, c.value);
  return substitute(surely_counts ? after : select(c.counts(), after, total), values);
}

bool suits_tiles(const Contraction& contraction, const analysis::Sizes& sizes) {
  // Shorter sums gain more by fusing with what reads them, and longer ones by being cut in pieces.
  const double terms = sizes.points(contraction.summed);
  return !is_complex(contraction.type()) && terms >= 16 && terms <= 1 << 16;
}

std::optional<Tileable> as_tileable(const Stmt& stmt, const analysis::Facts& facts,
                                    const analysis::Sizes& sizes, const analysis::Memory& memory) {
  const Map& map = *stmt.as<Map>();
  if (map.axes.size() < 2 || map.axes[0].schedule != Schedule::Unset) return std::nullopt;
  for (const Site& site : sites_in(stmt)) {
    // An Update that is still one may stand for steps whose values were read.
    const auto c = Contraction::at(site, /*keeps_order=*/true, facts, sizes, memory);
    if (!c || !suits_tiles(*c, sizes)) continue;
    const Axes free = c->free();
    Substitution renamed;
    for (const Axis& axis : free) {
      const auto own = std::ranges::find_if(map.axes, [&](const Axis& each) {
        return each.var == c->in_nest.at(axis.var) && facts.proves(le(axis.begin, each.begin)) &&
               facts.proves(le(each.end, axis.end)) && facts.proves(le(each.begin, axis.begin)) &&
               facts.proves(le(axis.end, each.end));
      });
      if (own != map.axes.end()) renamed[own->var] = axis.var;
    }
    if (renamed.size() != map.axes.size() || renamed.size() != free.size() ||
        memory.may_overlap(analysis::loaded_buffers(c->value), analysis::effects_of(stmt).writes)) {
      continue;
    }
    Tileable made{.contraction = *c, .result = Var("result", c->type())};
    made.finish = substitute(finished(*c, site, made.result), renamed);
    const auto is_more_than_a_step = [](const Stmt& inner) {
      if (const auto* array = inner.as<Allocate>()) return array->storage != Storage::Register;
      return !inner.is<Seq>() && !inner.is<Let>() && !inner.is<Store>() && !inner.is<If>();
    };
    if (made.finish.empty() || contains(made.finish, is_more_than_a_step)) continue;
    // Without conditions, the Map itself makes every load of the boxes.
    const bool whole = c->wanted.is_true() && c->limits.empty() && !contains<If>(stmt);
    const auto safe = [&](const Expr& expr) {
      return whole ? expr : c->guarded(expr, facts, memory);
    };
    made.contraction.value = with_operands_named(safe(c->value), made);
    if (!c->op)
      made.contraction.initial = if_else(c->wanted, safe(c->initial), constant(c->type(), 0));
    // A load that stays in the term may be one that only its condition keeps in bounds.
    bool conditional = false;
    walk(made.contraction.value, [&](const Expr& part) { conditional |= part.is(Op::IfElse); });
    if (!conditional) return made;
  }
  return std::nullopt;
}

Function tile_contractions(
    const Function& function,
    FunctionRef<Stmt(const Tileable&, const analysis::Sizes&, const analysis::Memory&)> tile) {
  const analysis::Memory memory(function);
  const analysis::Sizes sizes(function);
  return rewrite_outer_nests(function, [&](const Stmt& stmt, const analysis::Facts& facts) {
    const auto tileable = stmt.is<Map>() ? as_tileable(stmt, facts, sizes, memory) : std::nullopt;
    return tileable ? tile(*tileable, sizes, memory) : Stmt();
  });
}

}  // namespace treadle::passes
