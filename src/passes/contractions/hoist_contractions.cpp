#include "passes/contractions/hoist_contractions.h"

#include <algorithm>

#include "analysis/dependences.h"
#include "passes/arrays/forward_producers.h"
#include "passes/cleanup/remove_dead_code.h"
#include "passes/cleanup/simplify.h"
#include "passes/common.h"
#include "passes/contractions/matrix_products.h"
#include "passes/contractions/merge_sums.h"
#include "passes/contractions/split_nest.h"
#include "passes/contractions/tileable.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// The sums may take so many elements, or as many as the largest array of the nest has.
constexpr double spare_elements = 1 << 20;

class ContractionHoister {
 public:
  ContractionHoister(const Function& function, Remarks& remarks)
      : memory_(function), facts_(function), sizes_(function), remarks_(remarks) {}

  Stmt hoist_in(const Stmt& stmt) {
    return rewrite_outer_nests(stmt, facts_, [&](const Stmt& nest, const analysis::Facts&) {
      return nest.is<Loop>() || nest.is<Map>() ? hoist_from(nest) : Stmt();
    });
  }

 private:
  /// The sums, and the nest that reads them.
  struct Hoisted {
    Stmt ahead;
    Stmt nest;
  };

  /// Empty if there is nothing to hoist.
  Stmt hoist_from(const Stmt& nest) {
    if (may_jump_out(nest) || contains<Bind, Slot>(nest)) return {};
    if (const Stmt merged = with_sums_merged(nest, memory_); !merged.same_as(nest)) {
      for (const Site& site : sites_in(merged)) {
        // It gains only if a loop of the nest is among the sums.
        if (const auto done = hoisted(site, /*fewest_summed=*/2))
          return seq({done->ahead, hoist_in(done->nest)});
      }
    }
    for (const Site& site : sites_in(nest)) {
      if (const auto done = hoisted(site)) return seq({done->ahead, hoist_in(done->nest)});
      if (site.stmt.is<Store>() && !Update::at(site)) continue;
      // What else the nest does may be all that stands in the way.
      for (const auto split : {split_ahead_of, split_off}) {
        const auto parts = split(site, memory_);
        if (const auto done = parts ? hoisted(parts->rest) : std::nullopt)
          return seq({hoist_in(parts->first), done->ahead, hoist_in(done->nest)});
      }
    }
    return {};
  }

  bool fits(const Contraction& contraction, const Stmt& nest) const {
    double room = spare_elements;
    for (const Buffer& buffer : free_symbols(nest).buffers) {
      if (const Layout* layout = memory_.layout(buffer))
        room = std::max(room, sizes_.count(product(layout->shape)));
    }
    return sizes_.points(contraction.free()) <= 2 * room;
  }

  /// Whether all terms of an Update can be taken at the end of its first summed loop.
  bool can_wait(const Contraction& contraction, const Site& site) const {
    const Site in_loop = site.below(contraction.depth);
    const Buffer& array = *contraction.element.loaded();
    Stmt others = contraction.op ? in_loop.later({}) : in_loop.with({});
    if (contraction.op) others = without_additions_to(array, others);
    others = without_unused_lets(others);
    Stmt own = Store{array, substitute(contraction.element, contraction.in_nest).operands(),
                     constant(array.type(), 0)};
    // A fold's result replaces its element, so nothing else in the loop may touch that at all.
    if (!contraction.op) others = duplicate(others);
    own = If{site.condition(), own, {}};
    return !memory_.conflict(analysis::effects_of(own), analysis::effects_of(others)) ||
           !analysis::Dependences(memory_).between(own, others);
  }

  /// Additions can be made in any order, so only what they add matters.
  static Stmt without_additions_to(const Buffer& array, const Stmt& stmt) {
    std::unordered_map<const StmtNode*, Stmt> reads;
    for (const Site& site : sites_in(stmt)) {
      const auto update = Update::at(site);
      if (update && update->increment && *update->element.loaded() == array) {
        const Buffer unseen("unseen", array.type(), 0);
        reads[&site.stmt.node()] = Store{unseen, {}, update->increment};
      }
    }
    return rewrite(stmt, [&](const Stmt& inner) {
      return reads.contains(&inner.node()) ? reads.at(&inner.node()) : inner;
    });
  }

  std::optional<Hoisted> hoisted(const Site& site, size_t fewest_summed = 1) {
    const auto contraction = Contraction::at(site, /*keeps_order=*/false, facts_, sizes_, memory_);
    if (!contraction || contraction->summed.size() < fewest_summed ||
        !fits(*contraction, site.nest()))
      return std::nullopt;
    if (contraction->element && !can_wait(*contraction, site)) return std::nullopt;
    Builder builder(site.stmt.where());
    Expr result = add_matrix_products(*contraction, facts_, sizes_, memory_, builder);
    if (!result && !suits_tiles(*contraction, sizes_)) return std::nullopt;
    remarks_.done(builder.location(), result
                                          ? "is a matrix product, which the library computes"
                                          : "has its sums computed together, ahead of the loops");
    if (!result) result = add_plain_sums(*contraction, builder);
    const Stmt ahead = builder.finish();
    sizes_.learn(ahead);
    if (const auto* reduce = site.stmt.as<Reduce>()) {
      const Let known{reduce->reductions[0].result, substitute(result, contraction->in_nest)};
      return Hoisted{ahead, without_unused_lets(site.with({known, site.stmt.where()}))};
    }
    const Stmt loop =
        seq({site.below(contraction->depth).with({}), final_updates(*contraction, site, result)});
    sizes_.learn(loop);
    return Hoisted{ahead, without_unused_lets(site.above(contraction->depth).with(loop))};
  }

  Expr add_plain_sums(const Contraction& c, Builder& builder) const {
    const Axes free = c.free();
    const Buffer sums = builder.allocate("sums", c.type(), shape_of(free));
    const Expr value = c.guarded(c.value, facts_, memory_);
    const auto add_sum = [&] {
      if (c.op) {
        const Var sum("sum", c.type());
        builder.add(Reduce{c.exactly_summed(), {}, {{sum, *c.op, value}}});
        return builder.store(sums, place_in(free), sum);
      }
      const Buffer total = builder.cell("total", c.guarded(c.initial, facts_, memory_));
      builder.add(loops_over(c.exactly_summed(),
                             {Store{total, {}, c.next(load(total), value)}, builder.location()},
                             builder.location()));
      builder.store(sums, place_in(free), load(total));
    };
    const Stmt body = builder.nested([&] { builder.when(c.wanted, add_sum); });
    builder.add(duplicate(map_over(free, body, builder.location())));
    return load(sums, place_in(free));
  }

  /// Gives each element that the summed loop updated its whole sum.
  static Stmt final_updates(const Contraction& c, const Site& site, const Expr& sum) {
    const SourceLocation& where = site.stmt.where();
    Axes outer;
    for (const Site::Step& step : site.above(c.depth).path)
      outer = chained(outer, axes_of(step.stmt));
    analysis::Polytope points = c.domain;
    for (const Axis& axis : c.summed) points.eliminate(axis.var).value();
    Stmt stmt(Store{*c.element.loaded(), c.element.operands(),
                    c.op ? combine(*c.op, c.element, sum) : sum},
              where);
    Substitution known;
    Axes inner;
    for (const Axis& axis : c.free()) {
      const Expr& place = c.in_nest.at(axis.var);
      const bool is_outer = std::ranges::all_of(vars_in(place), [&](const Var& var) {
        return std::ranges::count(outer, var, &Axis::var) != 0;
      });
      if (is_outer) known[axis.var] = place;
      if (!is_outer) inner.push_back(axis);
    }
    for (auto axis = inner.rbegin(); axis != inner.rend(); ++axis)
      stmt = Stmt(Map{{points.eliminate(axis->var).value()}, stmt}, where);
    return duplicate(substitute(Stmt(If{points.condition(), stmt, {}}, where), known));
  }

  analysis::Memory memory_;
  analysis::Facts facts_;
  analysis::Sizes sizes_;
  Remarks& remarks_;
};

}  // namespace

Function hoist_contractions(const Function& function, Remarks& remarks) {
  const Stmt body = ContractionHoister(function, remarks).hoist_in(function.body);
  if (body.same_as(function.body)) return function;
  // The nests are now little more than copies.
  const Function plain = remove_dead_code(simplify(function.with_body(body), remarks), remarks);
  return simplify(forward_producers(plain, remarks), remarks);
}

}  // namespace treadle::passes
