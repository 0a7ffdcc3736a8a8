#include "targets/emit/simd.h"

#include <algorithm>

#include "ir/visit.h"

namespace treadle::targets {
namespace {

using namespace ir;

bool needs_own_turn(const Stmt& stmt) {
  if (const auto* store = stmt.as<Store>()) return store->atomic.has_value();
  if (const auto* allocate = stmt.as<Allocate>()) return allocate->storage != Storage::Register;
  return stmt.is<Check>() || stmt.is<Map>() || stmt.is<Library>() || stmt.is<Transfer>() ||
         stmt.is<Slot>();
}

/// Each inner loop as its iterations, or as any two of them.
Stmt written_out(const Stmt& body) {
  return rewrite(body, [](const Stmt& stmt) {
    const auto* loop = stmt.as<Loop>();
    if (loop == nullptr) return stmt;
    const Axis& axis = loop->axis;
    const auto count = axis.schedule == Schedule::Unrolled ? axis.extent().integer() : std::nullopt;
    if (!count) return seq({stmt, duplicate(stmt)});
    Stmts iterations;
    for (int64_t k = 0; k < *count; ++k)
      iterations.push_back(duplicate(substitute(loop->body, {{axis.var, axis.begin + k}})));
    return seq(iterations);
  });
}

/// The pragma speaks only of different iterations. But under it, gcc and clang take any two
/// addresses that they cannot compare to differ, also within one iteration. They then load the
/// interleaved parts of a strided array together, ahead of the stores between, and store together.
class Reordering {
 public:
  Reordering(const Map& map, const analysis::Memory& memory, const analysis::Facts& facts)
      : lane_(map.axes.back().var), memory_(memory), facts_(facts) {}

  bool may_harm(const Stmt& body) && {
    bool harms = false;
    const auto meet = [&](const Expr& element) {
      if (element.loaded() == nullptr || element.loaded()->rank() == 0) return;
      harms = harms || std::ranges::any_of(stored_, [&](const Expr& earlier) {
                return may_coincide_unseen(earlier, element) &&
                       !(is_packed(earlier) && is_packed(element));
              });
    };
    walk(body, [&](const Stmt& stmt) {
      for_each_declared_var(stmt, [&](const Var& var) { inner_.insert(var); });
      if (!stored_.empty()) for_each_expr(stmt, [&](const Expr& expr) { walk(expr, meet); });
      if (const auto* store = stmt.as<Store>(); store != nullptr && store->buffer.rank() > 0) {
        const Expr element = load(store->buffer, store->indices);
        meet(element);
        stored_.push_back(element);
      }
    });
    return harms;
  }

 private:
  bool may_coincide_unseen(const Expr& a, const Expr& b) const {
    if (*a.loaded() != *b.loaded()) return memory_.may_overlap(*a.loaded(), *b.loaded());
    Expr apart = boolean(false);
    for (size_t d = 0; d < a.operands().size(); ++d) {
      const auto distance = (a[d] - b[d]).integer();
      if (distance.value_or(0) != 0) return false;
      if (!distance) apart = either(apart, ne(a[d], b[d]));
    }
    return a != b && !facts_.proves(apart);
  }

  /// Whether the lanes' elements lie side by side, and so are moved on their own.
  bool is_packed(const Expr& element) const {
    const Layout* layout = memory_.layout(*element.loaded());
    if (layout == nullptr || is_complex(element.type())) return false;
    const Expr start = layout->offset(element.operands()) - lane_;
    return std::ranges::none_of(
        vars_in(start), [&](const Var& var) { return var == lane_ || inner_.contains(var); });
  }

  Var lane_;
  const analysis::Memory& memory_;
  const analysis::Facts& facts_;
  std::set<Var> inner_;
  Exprs stored_;  ///< So far, each as a load.
};

}  // namespace

bool suits_simd(const Map& map, const analysis::Memory& memory, const analysis::Facts& facts) {
  return !contains(map.body, needs_own_turn) &&
         !Reordering(map, memory, facts).may_harm(written_out(map.body));
}

}  // namespace treadle::targets
