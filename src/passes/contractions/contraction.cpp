#include "passes/contractions/contraction.h"

#include <algorithm>

#include "passes/common.h"

namespace treadle::passes {

using namespace ir;

namespace {

/// What `step` adds to `total`, as terms with their signs; false if it does anything else.
bool collect_increments(const Expr& step, const Var& total, Exprs& increments) {
  if (step == total) return true;
  if ((!step.is(Op::Add) && !step.is(Op::Sub)) || step.rule() == Rule::Exact) return false;
  const size_t side = uses(step[1], total) ? 1 : 0;
  if (side == 1 && (step.is(Op::Sub) || uses(step[0], total))) return false;
  increments.push_back(step.is(Op::Sub) ? apply(Op::Neg, {step[1]}, step.rule()) : step[1 - side]);
  return collect_increments(step[side], total, increments);
}

}  // namespace

std::optional<Update> Update::at(const Site& site) {
  const auto* store = site.stmt.as<Store>();
  if (store == nullptr || store->atomic) return std::nullopt;
  // The element must be read with nothing written since.
  const bool in_seq = !site.path.empty() && site.path.back().stmt.is<Seq>();
  const Stmts siblings = in_seq ? statements(site.path.back().stmt) : Stmts{};
  size_t first = in_seq ? site.path.back().child : 0;
  const size_t end = first;
  while (first > 0 && analysis::effects_of(siblings[first - 1]).writes.empty()) --first;
  Substitution recent;
  for (; first < end; ++first) {
    if (const auto* let = siblings[first].as<Let>())
      recent[let->var] = substitute(let->value, recent);
  }
  const Expr element = substitute(load(store->buffer, store->indices), recent);
  const Var total(store->buffer.name(), store->buffer.type());
  const Expr step = substitute(substitute(store->value, recent), element, total);
  if (!uses(step, total)) return std::nullopt;

  const Substitution lets = site.lets();
  Update update{substitute(element, lets), total, substitute(step, lets)};
  if (Exprs increments; collect_increments(update.step, total, increments)) {
    for (const Expr& each : increments)
      update.increment = update.increment ? combine(Op::Add, each, update.increment) : each;
  }
  return update;
}

Axes Contraction::free() const { return chained(chained(batch, rows), columns); }

Expr Contraction::counts() const {
  Expr all = boolean(true);
  for (const Expr& limit : limits) all = both(all, le(0, limit));
  return all;
}

Axes Contraction::exactly_summed() const {
  if (limits.empty()) return summed;
  analysis::Polytope terms;
  terms.add(summed[0]);
  terms.add(counts());
  return {terms.eliminate(summed[0].var).value()};
}

Expr Contraction::start() const { return op ? identity(*op, type()) : initial; }

Expr Contraction::next(const Expr& before, const Expr& term) const {
  if (!op) return substitute(term, {{total, before}});
  const bool negated = term.is(Op::Neg);
  const Expr& product = negated ? term[0] : term;
  if (op != Op::Add || !product.is(Op::Mul) || !is_inexact(type()) || is_complex(type()))
    return combine(*op, before, term);
  return apply(Op::Fma, {negated ? -product[0] : product[0], product[1], before});
}

analysis::Facts Contraction::inside(analysis::Facts facts) const {
  for (const Axis& axis : chained(free(), summed)) {
    facts.assume(lt(axis.begin, axis.end));
    facts.assume(axis);
  }
  return facts;
}

Expr Contraction::guarded(const Expr& expr, const analysis::Facts& facts,
                          const analysis::Memory& memory) const {
  const analysis::Facts in_boxes = inside(facts);
  return rewrite(expr, [&](const Expr& part) {
    if (part.loaded() == nullptr || part.operands().empty()) return part;
    Expr exists = boolean(true);
    for (size_t d = 0; d < part.operands().size(); ++d) {
      const Expr& extent = memory.layout(*part.loaded())->shape[d];
      for (const Expr& bound : {le(0, part[d]), lt(part[d], extent)}) {
        if (!in_boxes.proves(bound)) exists = both(exists, bound);
      }
    }
    return if_else(exists, part, constant(part.type(), 0));
  });
}

}  // namespace treadle::passes
