#include "passes/sweeps/shifts.h"

#include "ir/linear.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// An expression that is congruent to `index` modulo `extent`, with as little choice in it as can
/// be found.
Expr unwrapped(const Expr& index, const Expr& extent) {
  const Linear sum = Linear::of(index);
  Expr result = sum.constant;
  for (auto [atom, factor] : sum.terms) {
    if (atom.is(Op::Mod) && atom[1] == extent) {
      atom = unwrapped(atom[0], extent);
    } else if (atom.is(Op::Select) || atom.is(Op::IfElse)) {
      const Expr first = unwrapped(atom[1], extent);
      const Expr gap = first - unwrapped(atom[2], extent);
      if (gap == extent || gap == -extent) atom = first;
    }
    result = result + factor * atom;
  }
  return result;
}

}  // namespace

std::optional<Shift> shift_between(const Expr& index, const Expr& position, const Expr& extent,
                                   const analysis::Facts& facts, int64_t reach) {
  if (index.reads_memory()) return std::nullopt;
  const Expr plain = unwrapped(index, extent);
  std::optional<Shift> nearest;
  for (const int laps : {0, -1, 1, -2, 2}) {
    const auto offset = (plain - position + laps * extent).integer();
    if (offset && std::abs(*offset) <= (nearest ? std::abs(nearest->least) - 1 : reach))
      nearest = {*offset, *offset, laps != 0 || plain != index};
  }
  if (nearest) return nearest;
  const analysis::Range range = facts.range(index - position);
  if (range.low < -reach || range.high > reach || range.low > range.high) return std::nullopt;
  return Shift{range.low, range.high, false};
}

}  // namespace treadle::passes
