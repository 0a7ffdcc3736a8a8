#include "passes/arrays/carry_in_place.h"

#include <algorithm>

#include "ir/builder.h"
#include "passes/arrays/twins.h"
#include "passes/common.h"
#include "passes/scopes.h"

namespace treadle::passes {
namespace {

using namespace ir;

bool names(const Stmt& stmt, const Buffer& buffer) {
  return buffer && free_symbols(stmt).buffers.contains(buffer);
}

bool binds_slot(const Stmt& stmt, const Buffer& slot) {
  return stmt.is<Bind>() && stmt.as<Bind>()->slot == slot;
}

bool is_alias_of(const Stmt& stmt, const Buffer& source) {
  return stmt.is<Alias>() && stmt.as<Alias>()->source.buffer == source;
}

/// By the names that the stores use, and without the slots that are bound.
analysis::Buffers arrays_written_in(const Stmt& stmt) {
  analysis::Buffers written;
  walk(stmt, [&](const Stmt& each) {
    if (each.is<Store>() || each.is<Library>() || each.is<Transfer>())
      written.merge(analysis::effects_of(each).writes);
  });
  return written;
}

/// Whether it only hands values on to what follows the Block that it leaves.
bool is_exit(const Stmt& stmt) {
  const Stmts stmts = statements(stmt);
  return !stmts.empty() && stmts.back().is<Leave>() &&
         std::ranges::all_of(stmts, [](const Stmt& each) {
           return each.is<Bind>() || each.is<Store>() || each.is<Leave>();
         });
}

/// Whether `array` gets another name in `stmt`. If that is a loop's body, which `rebind` ends,
/// neither that counts nor what happens as the loop is left.
bool is_kept_by(const Stmt& stmt, const Buffer& array, const Stmt& rebind) {
  if (!rebind.empty() && (stmt.same_as(rebind) || is_exit(stmt))) return false;
  bool kept = is_alias_of(stmt, array) || (stmt.is<Bind>() && stmt.as<Bind>()->source == array);
  for_each_child(stmt, [&](const Stmt& child) { kept = kept || is_kept_by(child, array, rebind); });
  return kept;
}

/// One slot, which is bound once ahead of a loop and once at the end of its body.
class Carrier {
 public:
  Carrier(const Stmts& scope, size_t first_bind, const analysis::Memory& memory,
          const analysis::Sizes& sizes)
      : ahead_(scope.begin(), scope.begin() + static_cast<ptrdiff_t>(first_bind)),
        first_(scope[first_bind]),
        rest_(seq({scope.begin() + static_cast<ptrdiff_t>(first_bind) + 1, scope.end()})),
        slot_(first_.as<Bind>()->slot),
        initial_(first_.as<Bind>()->source),
        memory_(memory),
        sizes_(sizes) {}

  std::optional<Stmt> carry() {
    if (!find_loop(rest_) || !is_legal()) return std::nullopt;
    Builder builder(loop_.where());
    builder.add(seq(ahead_));
    if (owns_initial_) {
      own_ = initial_;
    } else {
      own_ = Buffer(slot_.name(), new_.type(), new_.rank());
      builder.add(first_);
      builder.add(Allocate{own_, layout_});
      if (old_) builder.add(copy_array(own_, initial_, layout_, sizes_, loop_.where()));
      if (!loop_.is<Loop>() || contains(body(), [&](const Stmt& each) { return shows_old(each); }))
        rebound_ = builder.cell("rebound", boolean(false));
    }
    builder.add(with_new_loop());
    return builder.finish();
  }

  const SourceLocation& where() const { return loop_.where(); }

 private:
  Stmt body() const { return body_of(loop_); }

  bool find_loop(const Stmt& scope) {
    for (const Stmt& stmt : statements(scope)) {
      if (!names(stmt, slot_)) continue;
      if (const auto* block = stmt.as<Block>()) {
        if (count_aliases(stmt) == count_aliases(rest_)) past_all_aliases_.insert(block->label);
        return find_loop(block->body);
      }
      loop_ = stmt;
      return stmt.is<Loop>() || stmt.is<While>();
    }
    return false;
  }

  int count_aliases(const Stmt& stmt) const {
    int count = 0;
    walk(stmt, [&](const Stmt& each) { count += is_alias_of(each, slot_) ? 1 : 0; });
    return count;
  }

  bool is_legal() {
    for (const Stmt& stmt : statements(body())) {
      if (is_alias_of(stmt, slot_)) old_ = stmt.as<Alias>()->buffer;
      if (binds_slot(stmt, slot_)) rebind_ = stmt;
    }
    if (rebind_.empty() || rebind_.as<Bind>()->offset != 0 ||
        count_aliases(loop_) != (old_ ? 1 : 0))
      return false;
    new_ = rebind_.as<Bind>()->source;
    layout_ = *memory_.layout(new_);
    const auto is_irregular = [&](const Stmt& stmt) {
      if (!is_alias_of(stmt, slot_)) return binds_slot(stmt, slot_) && !stmt.same_as(rebind_);
      return stmt.as<Alias>()->source.offset != 0 || stmt.as<Alias>()->source.layout != layout_;
    };
    const auto is_fixed = [&](const Expr& expr) { return is_invariant(expr, rest_); };
    if (new_ == old_ || contains(rest_, is_irregular) ||
        !std::ranges::all_of(layout_.shape, is_fixed) || layout_ != packed(layout_, sizes_) ||
        (old_ && is_kept_by(body(), old_, rebind_)) || !leaves_only_outwards()) {
      return false;
    }
    const auto is_made_in = [](const Stmts& scope, const Buffer& array) {
      return std::ranges::any_of(scope, [&](const Stmt& each) { return allocates(each, array); });
    };
    const analysis::Buffers written = arrays_written_in(loop_);
    is_fresh_ = is_made_in(statements(body()), new_);
    if (is_fresh_ ? is_kept_by(body(), new_, rebind_) : !is_passed_on(written)) return false;
    if (!old_) return is_fresh_;
    if (first_.as<Bind>()->offset != 0 || *memory_.layout(initial_) != layout_) return false;
    owns_initial_ = is_fresh_ && is_made_in(ahead_, initial_) && !names(rest_, initial_) &&
                    !is_kept_by(seq(ahead_), initial_, {});
    return owns_initial_ || !memory_.may_overlap({initial_}, written);
  }

  /// `older = x`, where nothing in the loop could tell a copy of `x` from `x`.
  bool is_passed_on(const analysis::Buffers& written) {
    const Stmts stmts = statements(body());
    const auto alias = std::ranges::find_if(stmts, [&](const Stmt& each) {
      return each.is<Alias>() && each.as<Alias>()->buffer == new_;
    });
    if (alias == stmts.end() || !loop_.is<Loop>() || may_jump_out(body()) ||
        memory_.may_overlap({new_, initial_}, written)) {
      return false;
    }
    const View& source = alias->as<Alias>()->source;
    Stmts binds;
    walk(seq({seq(ahead_), rest_}), [&](const Stmt& each) {
      if (binds_slot(each, source.buffer)) binds.push_back(each);
    });
    const auto is_among = [](const Stmts& scope, const Stmt& wanted) {
      return std::ranges::any_of(scope, [&](const Stmt& each) { return each.same_as(wanted); });
    };
    if (binds.size() != 2 || source.offset != 0 || !is_among(stmts, binds[1]) ||
        !is_among(statements(seq({seq(ahead_), rest_})), binds[0])) {
      return false;
    }
    after_one_ = Stmt(Bind{slot_, binds[0].as<Bind>()->source, binds[0].as<Bind>()->offset},
                      rebind_.where());
    const Buffer& made = binds[1].as<Bind>()->source;
    return memory_.origins(made) == analysis::Buffers{made} && !names(loop_, made) &&
           !is_kept_by(body(), made, binds[1]);
  }

  /// No `continue`, whose path would look like one that ends the loop.
  bool leaves_only_outwards() const {
    return !contains(body(), [&](const Stmt& block) {
      return block.is<Block>() && contains(block, [&](const Stmt& each) {
               return each.is<Bind>() &&
                      (each.as<Bind>()->source == old_ || each.as<Bind>()->source == new_);
             });
    });
  }

  /// Whether the statement ends the loop in a way after which the old array may still be seen.
  bool shows_old(const Stmt& stmt) const {
    if (const auto* bind = stmt.as<Bind>()) return bind->source == old_;
    if (stmt.is<Return>()) return names(stmt, old_);
    const auto* leave = stmt.as<Leave>();
    return leave != nullptr && !past_all_aliases_.contains(leave->label) &&
           !contains(body(), [&](const Stmt& each) {
             return each.is<Block>() && each.as<Block>()->label == leave->label;
           });
  }

  Stmt new_body() const {
    Stmts stmts = statements(body());
    size_t copied_at = 0;
    size_t first_use = stmts.size();
    size_t after_last_write = 0;
    for (size_t at = 0; at < stmts.size(); ++at) {
      Stmt& stmt = stmts[at];
      if (is_alias_of(stmt, slot_)) stmt = {};
      if (stmt.same_as(rebind_))
        stmt = rebound_ ? Stmt(Store{rebound_, {}, boolean(true)}, stmt.where()) : Stmt();
      if (names(stmt, old_) || contains(stmt, [&](const Stmt& each) { return shows_old(each); }))
        copied_at = at + 1;
      if (names(stmt, new_)) first_use = std::min(first_use, at);
      if (analysis::effects_of(stmt).writes.contains(new_)) after_last_write = at + 1;
      if (declared_buffer(stmt) != nullptr && *declared_buffer(stmt) == new_)
        after_last_write = at + 1;
    }
    const bool needs_copy = !is_fresh_ || first_use < copied_at;
    if (needs_copy) copied_at = std::max(copied_at, after_last_write);
    Stmts result;
    for (size_t at = 0; at < stmts.size(); ++at) {
      if (needs_copy && at == copied_at)
        result.push_back(copy_array(own_, new_, layout_, sizes_, rebind_.where()));
      const bool renames = is_fresh_ && (!needs_copy || at >= copied_at);
      if (renames && allocates(stmts[at], new_)) continue;
      result.push_back(renames ? substitute(stmts[at], {{new_, own_}}) : stmts[at]);
    }
    return old_ ? substitute(with_first_exits(seq(result)), {{old_, own_}}) : seq(result);
  }

  /// In the first iteration, the old array is not this loop's own.
  Stmt with_first_exits(const Stmt& stmt) const {
    return rewrite(stmt, [&](const Stmt& each) {
      if (!rebound_ || each.is<Leave>() || !shows_old(each)) return each;
      return Stmt(If{load(rebound_), each, substitute(each, {{old_, initial_}})}, each.where());
    });
  }

  Stmt with_new_loop() const {
    const Stmt rebind(Bind{slot_, own_, 0}, rebind_.where());
    std::unordered_map<Buffer, Buffer> aliases;
    const auto replace = [&](const auto& self, const Stmt& stmt) -> Stmt {
      if (stmt.same_as(loop_)) {
        Stmt loop = map_children(stmt, [&](const Stmt& /*body*/) { return new_body(); });
        if (owns_initial_ || rebound_) return loop;
        const Axis& axis = stmt.as<Loop>()->axis;
        const Stmt last =
            is_fresh_ ? rebind : Stmt(If{eq(axis.extent(), 1), after_one_, rebind}, stmt.where());
        return seq({loop, Stmt(If{lt(axis.begin, axis.end), last, {}}, stmt.where())});
      }
      if (!is_alias_of(stmt, slot_))
        return map_children(stmt, [&](const Stmt& child) { return self(self, child); });
      if (rebound_) return seq({Stmt(If{load(rebound_), rebind, {}}, stmt.where()), stmt});
      if (!owns_initial_) return stmt;
      aliases[stmt.as<Alias>()->buffer] = own_;
      return {};
    };
    const Stmt replaced = replace(replace, rest_);
    return substitute(replaced, aliases);
  }

  Stmts ahead_;
  Stmt first_;
  Stmt rest_;
  Buffer slot_;
  Buffer initial_;
  const analysis::Memory& memory_;
  const analysis::Sizes& sizes_;

  Stmt loop_;
  std::set<Label> past_all_aliases_;
  Stmt rebind_;
  Buffer old_;  ///< What an iteration starts with, if it looks at that.
  Buffer new_;
  Layout layout_;
  bool is_fresh_ = false;      ///< The iteration allocates the new array.
  bool owns_initial_ = false;  ///< Nothing else knows the first array, so it can be overwritten.
  Stmt after_one_;  ///< After one iteration, a name that was passed on has the other's first array.
  Buffer own_;
  Buffer rebound_;  ///< A cell that says whether an iteration has reached its end, if one must.
};

/// `stmt` with one more of its slots carried in place.
std::optional<Stmt> carry_one(const Stmt& stmt, const analysis::Memory& memory,
                              const analysis::Sizes& sizes, Remarks& remarks) {
  std::optional<Stmt> changed;
  Stmt rebuilt = map_children(stmt, [&](const Stmt& child) {
    if (changed || !contains<Slot>(child)) return child;
    changed = carry_one(child, memory, sizes, remarks);
    return changed.value_or(child);
  });
  if (changed) return rebuilt;
  const Stmts stmts = stmt.is<Seq>() ? statements(stmt) : Stmts();
  analysis::Buffers unbound;
  for (size_t at = 0; at < stmts.size(); ++at) {
    if (const auto* slot = stmts[at].as<Slot>()) unbound.insert(slot->buffer);
    const auto* bind = stmts[at].as<Bind>();
    if (bind == nullptr || unbound.erase(bind->slot) == 0) continue;
    Carrier carrier(stmts, at, memory, sizes);
    if (auto carried = carrier.carry()) {
      remarks.done(carrier.where(), "keeps " + describe(bind->slot) + " in one array");
      return carried;
    }
  }
  return std::nullopt;
}

}  // namespace

Function carry_in_place(const Function& function, Remarks& remarks) {
  constexpr int most_slots = 64;
  Function result = function;
  for (int done = 0; done < most_slots && contains<Slot>(result.body); ++done) {
    const auto body =
        carry_one(result.body, analysis::Memory(result), analysis::Sizes(result), remarks);
    if (!body) break;
    result.body = *body;
  }
  return result;
}

}  // namespace treadle::passes
