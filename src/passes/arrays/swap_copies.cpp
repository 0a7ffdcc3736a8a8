#include "passes/arrays/swap_copies.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "ir/builder.h"
#include "passes/arrays/twins.h"
#include "passes/axes.h"
#include "passes/common.h"

namespace treadle::passes {
namespace {

using namespace ir;

constexpr size_t most_turns = 3;
/// In a body with more sweeps, a copy counts for too little to be worth the longer code.
constexpr int most_sweeps = 24;

struct Copy {
  Buffer target;
  Buffer source;
};

/// For each array, the one whose memory holds its elements.
using Places = std::unordered_map<Buffer, Buffer>;

class Swapper {
 public:
  Swapper(const Stmt& loop, const analysis::Memory& memory, const analysis::Sizes& sizes)
      : loop_(loop), body_(statements(body_of(loop))), memory_(memory), sizes_(sizes) {}

  Stmt swapped(Remarks& remarks) {
    int sweeps = 0;
    walk(loop_, [&](const Stmt& each) { sweeps += is_parallel(each) ? 1 : 0; });
    if (sweeps > most_sweeps || contains<Return>(loop_)) return loop_;
    find_swaps();
    Stmts turns;
    while (!places_.empty() && (turns.empty() || !is_home())) {
      if (turns.size() == most_turns) return loop_;
      turns.push_back(next_turn());
    }
    if (turns.empty()) return loop_;
    remarks.done(loop_.where(),
                 fmt::format("runs {} iterations at a time, and so copies no array", turns.size()));
    return unrolled(turns);
  }

 private:
  /// All that `stmt` does, if that is to copy whole arrays.
  std::vector<Copy> copies_in(const Stmt& stmt) const {
    const auto* map = stmt.as<Map>();
    std::vector<Copy> copies;
    for (const Stmt& each : map != nullptr ? statements(map->body) : Stmts()) {
      const auto* store = each.as<Store>();
      const Buffer* source = store != nullptr ? store->value.loaded() : nullptr;
      if (source == nullptr || store->atomic || store->value.operands() != store->indices ||
          *memory_.layout(*source) != *memory_.layout(store->buffer) ||
          !covering_counters(map->axes, store->indices, memory_.layout(*source)->shape)) {
        return {};
      }
      copies.push_back({store->buffer, *source});
    }
    return copies;
  }

  bool has_one_name(const Buffer& array) const {
    const auto renames = [&](const Stmt& each) {
      return (each.is<Alias>() && each.as<Alias>()->source.buffer == array) ||
             (each.is<Bind>() && each.as<Bind>()->source == array);
    };
    analysis::Buffers others = free_symbols(loop_).buffers;
    others.erase(array);
    return !contains(loop_, renames) && !memory_.may_overlap({array}, others) &&
           memory_.storage(array) == Storage::Host;
  }

  /// Backwards, so as to know which sources are never read again.
  void find_swaps() {
    const analysis::Buffers outer = free_symbols(loop_).buffers;
    analysis::Buffers dead;
    for (const Stmt& stmt : body_) {
      const auto* array = stmt.as<Allocate>();
      if (array != nullptr && is_invariant(product(array->layout.shape), loop_))
        dead.insert(array->buffer);
    }
    for (size_t at = body_.size(); at-- > 0;) {
      const std::vector<Copy> copies = copies_in(body_[at]);
      analysis::Buffers dead_before = dead;
      const bool swaps = std::all_of(copies.rbegin(), copies.rend(), [&](const Copy& copy) {
        return dead_before.erase(copy.source) != 0 && outer.contains(copy.target) &&
               dead_before.insert(copy.target).second && has_one_name(copy.source) &&
               has_one_name(copy.target);
      });
      if (swaps && !copies.empty()) {
        dead = dead_before;
        swaps_[at] = copies;
        for (const auto& [target, source] : copies) {
          places_.insert({{target, target}, {source, source}});
          lasting_.insert(target);
        }
        continue;
      }
      for (const Buffer& buffer : free_symbols(body_[at]).buffers) dead.erase(buffer);
      if (!may_jump_out(body_[at])) continue;
      for (const Buffer& buffer : outer) dead.erase(buffer);
    }
  }

  bool is_home() const {
    return std::ranges::all_of(places_, [](const auto& each) { return each.first == each.second; });
  }

  /// Copies each lasting array to its own memory, once no other is there.
  Stmt copies_home() const {
    std::map<Buffer, Buffer> away;
    for (const Buffer& array : lasting_) {
      if (places_.at(array) != array) away[array] = places_.at(array);
    }
    Stmts copies;
    while (!away.empty()) {
      const auto next = std::ranges::find_if(away, [&](const auto& each) {
        return std::ranges::none_of(away,
                                    [&](const auto& other) { return other.second == each.first; });
      });
      copies.push_back(copy_array(next->first, next->second, *memory_.layout(next->first), sizes_,
                                  loop_.where()));
      away.erase(next);
    }
    return seq(copies);
  }

  bool is_hoisted(const Stmt& stmt) const {
    return stmt.is<Allocate>() && places_.contains(stmt.as<Allocate>()->buffer);
  }

  Stmt next_turn() {
    Stmts turn;
    for (size_t at = 0; at < body_.size(); ++at) {
      if (swaps_.contains(at)) {
        for (const Copy& copy : swaps_[at]) std::swap(places_[copy.target], places_[copy.source]);
      } else if (!is_hoisted(body_[at])) {
        turn.push_back(rewrite(substitute(body_[at], places_), [&](const Stmt& each) {
          const auto is_target = [&](const Stmt& block) {
            return block.is<Block>() && block.as<Block>()->label == each.as<Leave>()->label;
          };
          return each.is<Leave>() && !contains(loop_, is_target) ? seq({copies_home(), each})
                                                                 : each;
        }));
      }
    }
    return duplicate(seq(turn));
  }

  Stmt unrolled(const Stmts& turns) const {
    Builder builder(loop_.where());
    for (const Stmt& stmt : body_) {
      if (is_hoisted(stmt)) builder.add(stmt);
    }
    if (loop_.is<While>()) {
      builder.add(While{seq(turns)});
      return builder.finish();
    }
    const Axis& axis = loop_.as<Loop>()->axis;
    const auto period = std::ssize(turns);
    const Expr rounds = builder.let("rounds", floor_div(max(axis.extent(), 0), period));
    builder.loop("round", 0, rounds, [&](const Expr& round) {
      for (int64_t turn = 0; turn < period; ++turn)
        builder.add(substitute(turns[turn], {{axis.var, axis.begin + round * period + turn}}));
    });
    Stmts rest = body_;
    std::erase_if(rest, [&](const Stmt& stmt) { return is_hoisted(stmt); });
    const Expr first = axis.begin + rounds * period;
    builder.add(Loop{{axis.var, first, min(axis.end, first + (period - 1))}, seq(rest)});
    return builder.finish();
  }

  const Stmt& loop_;
  Stmts body_;
  const analysis::Memory& memory_;
  const analysis::Sizes& sizes_;
  std::map<size_t, std::vector<Copy>> swaps_;
  Places places_;
  analysis::Buffers lasting_;
};

}  // namespace

Function swap_copies(const Function& function, Remarks& remarks) {
  const analysis::Memory memory(function);
  const analysis::Sizes sizes(function);
  const auto visit = [&](const auto& self, const Stmt& stmt) -> Stmt {
    if (is_parallel(stmt)) return stmt;
    const Stmt inner = map_children(stmt, [&](const Stmt& child) { return self(self, child); });
    const bool is_plain =
        stmt.is<While>() || (stmt.is<Loop>() && !stmt.as<Loop>()->axis.extent().reads_memory());
    return is_plain ? Swapper(inner, memory, sizes).swapped(remarks) : inner;
  };
  return function.with_body(visit(visit, function.body));
}

}  // namespace treadle::passes
