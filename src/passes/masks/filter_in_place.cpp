#include "passes/masks/filter_in_place.h"

#include <algorithm>
#include <span>

#include "analysis/sizes.h"
#include "passes/cleanup/remove_dead_code.h"
#include "passes/cleanup/reuse_values.h"
#include "passes/cleanup/simplify.h"
#include "passes/common.h"
#include "passes/masks/marked_rows.h"
#include "passes/scopes.h"

namespace treadle::passes {
namespace {

using namespace ir;
using analysis::Buffers;

/// A GPU reads this many marks in about the time that it takes the host to learn a length.
constexpr double most_marked_rows = 1 << 23;

struct FilterAnalyses {
  analysis::Memory memory;
  analysis::Sizes sizes;
  Packings packings;
};

Buffers named_in(std::span<const Stmt> stmts) {
  return free_symbols(seq({stmts.begin(), stmts.end()})).buffers;
}

/// A loop whose body begins by reading a length from a cell and arrays of that length from slots,
/// and ends by setting them all.
class FilteringLoop {
 public:
  /// The loop is `scope[at]`, or is all of a Block that is.
  FilteringLoop(const Stmts& scope, size_t at, const FilterAnalyses& known)
      : before_(std::span(scope).first(at)),
        after_(std::span(scope).subspan(at + 1)),
        whole_(scope[at]),
        loop_(whole_.is<Block>() ? whole_.as<Block>()->body : whole_),
        memory_(known.memory),
        known_(known),
        builder_(loop_.where()) {
    if (!loop_.is<Loop>() && !loop_.is<While>()) return;
    for_each_child(loop_, [&](const Stmt& body) { body_ = statements(body); });
  }

  /// Empty if it is no such loop, or must pack.
  Stmt in_place() {
    if (!find_length() || known_.sizes.count(length_) > most_marked_rows) return {};
    const Expr capacity = builder_.let("rows", load(cell_));
    MarkedRows rows(capacity, memory_);
    rows.add_length(length_, builder_);
    rows.mark_all(length_, builder_);
    for (Stmt& stmt : body_) {
      const auto* alias = stmt.as<Alias>();
      if (alias == nullptr || memory_.layout(alias->source.buffer) != nullptr ||
          alias->buffer.rank() == 0 || alias->source.layout.shape[0] != length_) {
        continue;
      }
      if (!can_leave_behind(*alias)) return {};
      carried_[alias->source.buffer] = alias->buffer;
      rows.add_array(alias->buffer, builder_);
      const Buffer given(alias->buffer.name(), alias->buffer.type(), alias->buffer.rank());
      builder_.add(substitute(Stmt(Alias{given, alias->source}, stmt.where()),
                              {{*length_.var(), capacity}}));
      rows.copy(alias->buffer, given, length_, builder_);
      stmt = {};
    }
    const Stmt body = builder_.nested([&] { add_body(rows, capacity); });
    if (!is_right_ || !rows.is_right() || carried_.empty()) return {};
    Stmt loop = map_children(loop_, [&](const Stmt&) { return substitute(body, same_); });
    builder_.add(whole_.is<Block>() ? map_children(whole_, [&](const Stmt&) { return loop; })
                                    : loop);
    Stmt result = builder_.finish();
    // Nothing else may need the slots, and the rows must be of one size throughout.
    const Buffers elsewhere = named_in(after_);
    const Buffers inside = free_symbols(body).buffers;
    for (const auto& [slot, array] : carried_) {
      if (elsewhere.contains(slot) || inside.contains(slot)) return {};
      for (const Expr& extent : std::span(memory_.layout(array)->shape).subspan(1)) {
        if (!is_invariant(extent, loop_)) return {};
      }
    }
    return result;
  }

 private:
  bool find_length() {
    for (const Stmt& stmt : body_) {
      const Packing* packing = known_.packings.of(stmt);
      if (packing == nullptr || packing->axes.size() != 1) continue;
      for (const Stmt& first : body_) {
        const auto* let = first.as<Let>();
        if (let == nullptr || let->value.loaded() == nullptr || !let->value.operands().empty() ||
            packing->axes[0].end != let->var) {
          continue;
        }
        length_ = let->var;
        cell_ = *let->value.loaded();
        return memory_.is_alone(cell_) && free_symbols(loop_).buffers.contains(cell_);
      }
    }
    return false;
  }

  /// Whether the loop may work on a copy of what a slot holds at first.
  bool can_leave_behind(const Alias& alias) const {
    const Buffer& slot = alias.source.buffer;
    const auto declares = [](const Buffer& buffer) {
      return [buffer](const Stmt& s) {
        return declared_buffer(s) != nullptr && *declared_buffer(s) == buffer;
      };
    };
    const auto bind = std::ranges::find_if(
        before_, [&](const Stmt& s) { return s.is<Bind>() && s.as<Bind>()->slot == slot; });
    if (alias.source.offset != 0 || bind == before_.end() || carried_.contains(slot) ||
        std::ranges::none_of(before_, declares(slot)) ||
        named_in({bind + 1, before_.end()}).contains(slot)) {
      return false;
    }
    const Buffers first = memory_.origins(bind->as<Bind>()->source);
    const Buffers written = analysis::effects_of(rewrite(loop_, [](const Stmt& s) {
                              return s.is<Bind>() ? Stmt() : s;
                            })).writes;
    if (!memory_.may_overlap(first, written)) return true;
    Buffers others = named_in(after_);
    others.merge(free_symbols(loop_).buffers);
    others.erase(slot);
    walk(seq({before_.begin(), before_.end()}), [&](const Stmt& s) {
      if (s.is<Bind>() && s.as<Bind>()->slot != slot) others.insert(s.as<Bind>()->source);
    });
    return !memory_.may_overlap(first, others) &&
           std::ranges::all_of(first, [&](const Buffer& origin) {
             return std::ranges::any_of(before_, declares(origin));
           });
  }

  Buffer memory_of(const Buffer& array) const {
    return same_.contains(array) ? same_.at(array) : array;
  }

  /// A column that merely copies an array which is then no longer needed can be that array.
  Packing without_copies(Packing packing, size_t at) {
    Buffers needed = named_in(std::span(body_).subspan(at + 1));
    std::erase_if(packing.columns, [&](const Packing::Column& column) {
      const Buffer* source = column.value.loaded();
      Exprs place(column.inner.begin(), column.inner.end());
      place.insert(place.begin(), packing.axes[0].var);
      if (source == nullptr || column.value.operands() != place || !is_own(*source)) return false;
      Exprs shape = memory_.layout(column.target)->shape;
      shape[0] = packing.axes[0].end;
      if (memory_.layout(*source)->shape != shape || !needed.insert(*source).second) return false;
      same_[column.target] = memory_of(*source);
      return true;
    });
    return packing;
  }

  bool is_own(const Buffer& array) const {
    return std::ranges::count(carried_, array, &std::pair<const Buffer, Buffer>::second) > 0 ||
           allocation_of(array) != nullptr;
  }

  const Stmt* allocation_of(const Buffer& array) const {
    const auto found =
        std::ranges::find_if(body_, [&](const Stmt& s) { return allocates(s, array); });
    return found == body_.end() ? nullptr : &*found;
  }

  void add_body(MarkedRows& rows, const Expr& capacity) {
    for (const Stmt& stmt : body_) {
      const Packing* packing = known_.packings.of(stmt);
      if (packing == nullptr || packing->axes.size() != 1 ||
          rows.marks(packing->axes[0].end) == nullptr)
        continue;
      if (rows.marks(packing->count) == nullptr) rows.add_length(packing->count, builder_);
    }
    Stmts stmts;
    Expr next;
    Stmts binds;
    for (size_t at = 0; at < body_.size(); ++at) {
      const Stmt& stmt = body_[at];
      const Packing* packing = known_.packings.of(stmt);
      if (stmt.is<Bind>() && carried_.contains(stmt.as<Bind>()->slot)) {
        binds.push_back(stmt);
      } else if (stmt.is<Store>() && stmt.as<Store>()->buffer == cell_) {
        next = stmt.as<Store>()->value;
      } else if (packing != nullptr && rows.marks(packing->count) != nullptr) {
        stmts.push_back(
            builder_.nested([&] { rows.add_packing(without_copies(*packing, at), builder_); }));
      } else {
        // The slots and the cell change together, and last.
        is_right_ &= !analysis::effects_of(stmt).writes.contains(cell_) &&
                     ((binds.empty() && !next) || stmt.is<Bind>() || stmt.is<Store>()) &&
                     !(next && analysis::effects_of(stmt).reads.contains(cell_));
        stmts.push_back(rows.rewritten(stmt));
      }
    }
    std::erase_if(stmts, [&](const Stmt& s) {
      return s.is<Allocate>() && same_.contains(s.as<Allocate>()->buffer);
    });
    builder_.add(seq(stmts));
    is_right_ &=
        next && next != length_ && rows.marks(next) != nullptr && binds.size() == carried_.size();
    if (!is_right_) return;
    for (const Stmt& stmt : binds) {
      const auto& [slot, source, offset] = *stmt.as<Bind>();
      const Buffer& array = carried_.at(slot);
      is_right_ &=
          offset == 0 && allocation_of(source) != nullptr && source.rank() == array.rank() &&
          std::ranges::count(binds, source, [](const Stmt& s) { return s.as<Bind>()->source; }) ==
              1;
      if (!is_right_) return;
      Exprs shape = memory_.layout(array)->shape;
      shape[0] = next;
      is_right_ &= memory_.layout(source)->shape == shape;
      if (memory_of(source) == array) continue;
      is_right_ &= allocation_of(memory_of(source)) != nullptr;
      rows.copy(array, source, next, builder_);
    }
    builder_.map({capacity}, [&](const Exprs& i) {
      builder_.store(*rows.marks(length_), i, load(*rows.marks(next), i));
    });
    // Counted anew, since a count further up would part Maps that can be one.
    builder_.store(cell_, {}, builder_.reduce(Op::Add, {capacity}, [&](const Exprs& i) {
      return cast(Type::Int64, load(*rows.marks(length_), i));
    }));
  }

  std::span<const Stmt> before_;
  std::span<const Stmt> after_;
  Stmt whole_;
  Stmt loop_;
  Stmts body_;
  const analysis::Memory& memory_;
  const FilterAnalyses& known_;
  Builder builder_;
  Expr length_;
  Buffer cell_;
  std::map<Buffer, Buffer> carried_;         ///< By their slots.
  std::unordered_map<Buffer, Buffer> same_;  ///< Packed arrays that stay where their sources are.
  bool is_right_ = true;
};

}  // namespace

Function filter_in_place(const Function& function, Remarks& remarks) {
  if (!contains<Scan>(function.body) || !contains<Slot>(function.body)) return function;
  const analysis::Memory memory(function);
  const auto facts = analysis::Facts::throughout(function);
  const FilterAnalyses known{memory, analysis::Sizes(function), Packings(function, memory, facts)};
  bool changed = false;
  const Stmt body = rewrite(function.body, [&](const Stmt& scope) {
    if (!scope.is<Seq>()) return scope;
    Stmts stmts = statements(scope);
    for (size_t at = 0; at < stmts.size(); ++at) {
      const Stmt in_place = FilteringLoop(stmts, at, known).in_place();
      if (in_place.empty()) continue;
      remarks.done(stmts[at].where(), "marks the rows that it drops, and packs none");
      stmts[at] = in_place;
      changed = true;
    }
    return seq(stmts);
  });
  if (!changed) return function;
  return remove_dead_code(simplify(reuse_values(function.with_body(body), remarks), remarks),
                          remarks);
}

}  // namespace treadle::passes
