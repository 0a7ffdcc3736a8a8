#include "passes/cleanup/reuse_values.h"

#include <algorithm>
#include <deque>

#include "analysis/memory.h"
#include "ir/visit.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// Older values are forgotten, which keeps the pass linear and registers free.
constexpr size_t most_remembered = 64;
constexpr ptrdiff_t farthest_overwritten = 8;

struct Held {
  Expr value;
  Expr holder;  ///< A constant or a variable.
  analysis::Buffers read_from;
};

using AllHeld = std::deque<Held>;

class Reuser {
 public:
  explicit Reuser(const Function& function) : memory_(function) {}

  Stmt reuse_in(const Stmt& body, AllHeld held) {
    Stmts result;
    for (Stmt stmt : statements(body)) {
      const analysis::Buffers written = analysis::effects_of(stmt).writes;
      const auto forget_written = [&] {
        std::erase_if(
            held, [&](const Held& each) { return memory_.may_overlap(each.read_from, written); });
      };
      const bool reads_first = stmt.is<If>() || stmt.is<Block>() || stmt.is<Store>();
      if (!reads_first) forget_written();
      stmt = map_exprs(stmt, [&](const Expr& expr) { return with_holders(expr, held); });
      stmt = map_children(stmt, [&](const Stmt& child) { return reuse_in(child, held); });
      forget_written();
      if (const auto* store = stmt.as<Store>()) drop_overwritten(result, *store);
      for (const Stmt& each : statements(remembered(stmt, held))) result.push_back(each);
    }
    return seq(result);
  }

 private:
  static Expr holder_of(const Expr& value, const AllHeld& held) {
    for (const Held& each : held) {
      if (each.value == value) return each.holder;
    }
    return {};
  }

  static void remember(const Expr& value, const Expr& holder, AllHeld& held) {
    if (held.size() == most_remembered) held.pop_front();
    held.push_back({value, holder, analysis::loaded_buffers(value)});
  }

  /// Drops a recent store to the same element, if nothing can have seen it.
  void drop_overwritten(Stmts& earlier, const Store& store) const {
    const Expr element = load(store.buffer, store.indices);
    if (store.atomic || store.indices.empty() ||
        std::ranges::any_of(store.indices, &Expr::reads_memory))
      return;
    analysis::Buffers read = analysis::loaded_buffers(store.value);
    const auto last = earlier.rbegin() + std::min(std::ssize(earlier), farthest_overwritten);
    for (auto stmt = earlier.rbegin(); stmt != last; ++stmt) {
      if (memory_.may_overlap({store.buffer}, read) || may_jump_out(*stmt)) return;
      const auto* other = stmt->as<Store>();
      if (other != nullptr && load(other->buffer, other->indices) == element) {
        earlier.erase(std::next(stmt).base());
        return;
      }
      read = analysis::effects_of(*stmt).reads;
    }
  }

  Expr with_holders(const Expr& expr, const AllHeld& held) const {
    return rewrite(substitute(expr, copies_), [&](const Expr& part) {
      const Expr holder = part.reads_memory() ? holder_of(part, held) : Expr();
      return holder ? holder : part;
    });
  }

  /// An expression that is equal for equal reductions. It is never evaluated.
  Expr fingerprint(const Reduce& reduce) {
    Substitution counters;
    Exprs parts;
    for (const Axis& axis : reduce.axes) {
      if (counters.size() == counters_.size()) counters_.emplace_back("counter");
      counters.emplace(axis.var, counters_[counters.size()]);
      parts.insert(parts.end(), {axis.begin, axis.end});
    }
    parts.push_back(substitute(reduce.reductions[0].value, counters));
    return {parts.back().type(), reduce.reductions[0].op, parts};
  }

  Stmt remembered(const Stmt& stmt, AllHeld& held) {
    if (const auto* let = stmt.as<Let>()) {
      if (let->value.var() != nullptr || let->value.constant() != nullptr) {
        copies_[let->var] = let->value;
      } else if (let->value.reads_memory()) {
        remember(let->value, let->var, held);
      }
    }
    if (const auto* reduce = stmt.as<Reduce>();
        reduce != nullptr && reduce->body.empty() && reduce->reductions.size() == 1) {
      const Expr key = fingerprint(*reduce);
      const Var& result = reduce->reductions[0].result;
      if (const Expr holder = holder_of(key, held))
        return remembered(Stmt(Let{result, holder}, stmt.where()), held);
      remember(key, result, held);
    }
    const auto* store = stmt.as<Store>();
    if (store == nullptr || store->atomic ||
        std::ranges::any_of(store->indices, &Expr::reads_memory))
      return stmt;
    if (store->value.constant() != nullptr || store->value.var() != nullptr) {
      remember(load(store->buffer, store->indices), store->value, held);
      return stmt;
    }
    if (store->buffer.rank() > 0) return stmt;
    const Var var(store->buffer.name(), store->value.type());
    remember(load(store->buffer), var, held);
    return seq({Stmt(Let{var, store->value}, stmt.where()),
                Stmt(Store{store->buffer, {}, var}, stmt.where())});
  }

  analysis::Memory memory_;
  Substitution copies_;
  std::vector<Var> counters_;
};

}  // namespace

Function reuse_values(const Function& function, Remarks& /*remarks*/) {
  return function.with_body(Reuser(function).reuse_in(function.body, {}));
}

}  // namespace treadle::passes
