#include "passes/contractions/merge_sums.h"

#include <algorithm>

#include "passes/common.h"
#include "passes/contractions/contraction.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// A sum that a statement makes, for each value of the counters of its Map, if it is one.
struct MadeSum {
  Axes lines;
  Axes terms;
  Expr term;
  Expr result;  ///< The variable, or a load of the element, that holds it.

  static std::optional<MadeSum> of(const Stmt& stmt) {
    const auto* map = stmt.as<Map>();
    const Stmts body = statements(map != nullptr ? map->body : stmt);
    const auto* reduce = body.empty() ? nullptr : body[0].as<Reduce>();
    if (reduce == nullptr || reduce->reductions.size() != 1 ||
        reduce->reductions[0].op != Op::Add || !reduce->body.empty()) {
      return std::nullopt;
    }
    MadeSum made{{}, reduce->axes, reduce->reductions[0].value, reduce->reductions[0].result};
    if (map == nullptr) return made;
    const auto* store = body.size() == 2 ? body[1].as<Store>() : nullptr;
    if (store == nullptr || store->atomic || store->value != made.result ||
        !std::ranges::is_permutation(store->indices, indices_of(map->axes))) {
      return std::nullopt;
    }
    made.lines = map->axes;
    made.result = load(store->buffer, store->indices);
    return made;
  }

  bool is_read_by(const Expr& expr) const {
    return lines.empty() ? expr == result
                         : expr.loaded() != nullptr && *expr.loaded() == *result.loaded();
  }

  bool is_used_in(const Stmt& stmt) const {
    const FreeSymbols used = free_symbols(stmt);
    return lines.empty() ? used.vars.contains(*result.var())
                         : used.buffers.contains(*result.loaded());
  }
};

/// `user`, whose one Store adds the sum to its element, with a loop that adds the terms. Else
/// empty.
Stmt adding_terms(const Stmt& user, const MadeSum& sum, const analysis::Memory& memory) {
  const std::vector<Site> sites = sites_in(user);
  const auto update = sites.size() == 1 ? Update::at(sites[0]) : std::nullopt;
  if (!update || !update->increment) return {};
  const bool negated = update->increment.is(Op::Neg);
  const Expr& read = negated ? update->increment[0] : update->increment;
  const Buffer& target = *update->element.loaded();
  if (!sum.is_read_by(read) ||
      memory.may_overlap(analysis::effects_of(user).writes, analysis::loaded_buffers(sum.term)))
    return {};
  Substitution line;
  for (size_t d = 0; d < sum.lines.size(); ++d) line[*sum.result[d].var()] = read[d];
  const SourceLocation& where = sites[0].stmt.where();
  const Stmt add(Store{target, update->element.operands(),
                       combine(negated ? Op::Sub : Op::Add, update->element, sum.term)},
                 where);
  return sites[0].with(duplicate(substitute(loops_over(sum.terms, add, where), line)));
}

Stmt merged_in(const Stmt& scope, const analysis::Memory& memory) {
  if (!scope.is<Seq>()) return scope;
  Stmts stmts = statements(scope);
  for (auto maker = stmts.begin(); maker != stmts.end(); ++maker) {
    const auto sum = MadeSum::of(*maker);
    if (!sum) continue;
    const auto declares_it = [&](const Stmt& stmt) {
      return stmt.is<Allocate>() && stmt.as<Allocate>()->buffer == *sum->result.loaded();
    };
    if (!sum->lines.empty() &&
        (std::none_of(stmts.begin(), maker, declares_it) ||
         std::any_of(stmts.begin(), maker,
                     [&](const Stmt& each) { return sum->is_used_in(each); }) ||
         !memory.is_alone(*sum->result.loaded()))) {
      continue;
    }
    // The next statement that is no Let, and the Lets on either side of the sum.
    auto first = maker;
    while (first != stmts.begin() && first[-1].is<Let>()) --first;
    const auto last =
        std::find_if_not(maker + 1, stmts.end(), [](const Stmt& each) { return each.is<Let>(); });
    if (last == stmts.end()) break;
    const Stmt user =
        adding_terms(seq({seq({first, maker}), seq({maker + 1, last + 1})}), *sum, memory);
    if (user.empty()) continue;
    const Stmt rest = without_unused_lets(seq({user, seq({last + 1, stmts.end()})}));
    if (!sum->is_used_in(rest)) return seq({seq({stmts.begin(), first}), merged_in(rest, memory)});
  }
  return scope;
}

}  // namespace

Stmt with_sums_merged(const Stmt& nest, const analysis::Memory& memory) {
  if (!nest.is<Loop>()) return nest;
  return rewrite(nest, [&](const Stmt& scope) { return merged_in(scope, memory); });
}

}  // namespace treadle::passes
