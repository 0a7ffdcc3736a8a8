#include "passes/masks/skip_packing.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/cost.h"
#include "analysis/dependences.h"
#include "passes/common.h"
#include "passes/masks/packings.h"
#include "passes/scopes.h"
#include "passes/speculation.h"

namespace treadle::passes {
namespace {

using namespace ir;
using analysis::Buffers;

/// Packing costs about as much as this many passes over the mask.
constexpr double most_masked_passes = 4;
/// A term that is cheaper than this is computed for all elements, so that it needs no branch.
constexpr double costliest_unconditional = 64;

class Unpacker {
 public:
  Unpacker(const Function& function, Remarks& remarks)
      : memory_(function),
        facts_(analysis::Facts::throughout(function)),
        sizes_(function),
        dependences_(memory_),
        packings_(function, memory_, facts_),
        remarks_(remarks) {}

  Stmt unpack_in(const Stmt& scope) {
    if (!scope.is<Seq>() || packings_.empty()) return scope;
    Stmts stmts = statements(scope);
    // Backwards, since a packing that is skipped may leave its source with only plain readers.
    std::unordered_map<Expr, std::vector<size_t>> by_count;
    Exprs counts;
    for (size_t at = 0; at < stmts.size(); ++at) {
      const Packing* packing = packings_.of(stmts[at]);
      if (packing == nullptr) continue;
      if (!by_count.contains(packing->count)) counts.push_back(packing->count);
      by_count[packing->count].push_back(at);
    }
    for (auto count = counts.rbegin(); count != counts.rend(); ++count)
      skip(stmts, by_count[*count]);
    for (const Expr& count : counts) join(stmts, by_count[count]);
    return seq(stmts);
  }

 private:
  /// The packings that are being skipped, by their targets.
  using Skipped = std::map<Buffer, const Packing*>;

  /// Skips as many as can be of the packings at `places`, which have one count.
  void skip(Stmts& stmts, std::vector<size_t> places) {
    std::erase_if(places, [&](size_t at) { return !has_own_targets(stmts, at); });
    while (!places.empty()) {
      Skipped skipped;
      for (const size_t at : places) {
        for (const Buffer& target : packings_.of(stmts[at])->targets())
          skipped[target] = packings_.of(stmts[at]);
      }
      Stmts masked = stmts;
      for (size_t at = places[0]; at < stmts.size(); ++at)
        masked[at] = with_masks(stmts[at], skipped, 1);
      if (std::erase_if(places, [&](size_t at) { return !can_skip(stmts, masked, at); }) > 0)
        continue;
      for (const size_t at : places) {
        for (const Buffer& target : packings_.of(stmts[at])->targets()) {
          remarks_.done(stmts[at].where(),
                        fmt::format("reads {} through its mask, unpacked", describe(target)));
        }
        masked[at] = {};
      }
      stmts = masked;
      return;
    }
  }

  /// Whether the packing's targets are allocated in this scope, and used by nothing ahead of it.
  bool has_own_targets(const Stmts& stmts, size_t place) const {
    return std::ranges::all_of(packings_.of(stmts[place])->targets(), [&](const Buffer& target) {
      for (size_t at = place; at-- > 0 && memory_.is_alone(target);) {
        if (allocates(stmts[at], target)) return true;
        if (free_symbols(stmts[at]).buffers.contains(target)) break;
      }
      return false;
    });
  }

  bool can_skip(const Stmts& stmts, const Stmts& masked, size_t place) const {
    const Packing& packing = *packings_.of(stmts[place]);
    const Buffers inputs = packing.inputs();
    const Buffers targets = packing.targets();
    bool changed = false;
    for (size_t at = place + 1; at < stmts.size(); ++at) {
      const bool reads = memory_.may_overlap(targets, free_symbols(stmts[at]).buffers);
      if (reads && (changed || memory_.may_overlap(targets, free_symbols(masked[at]).buffers)))
        return false;
      if (!memory_.may_overlap(inputs, analysis::effects_of(stmts[at]).writes)) continue;
      if (reads && !updates_in_place(masked[at])) return false;
      changed = true;
    }
    return true;
  }

  /// Whether each iteration reads all that it needs, which no other writes, and then stores once.
  bool updates_in_place(const Stmt& stmt) const {
    const auto* map = stmt.as<Map>();
    const auto* chosen = map != nullptr ? map->body.as<If>() : nullptr;
    return chosen != nullptr && chosen->then.is<Store>() && !chosen->then.as<Store>()->atomic &&
           !dependences_.carried(map->axes, map->body);
  }

  Stmt with_masks(const Stmt& stmt, const Skipped& skipped, double passes) {
    const Packing& any = *skipped.begin()->second;
    if (stmt.is<While>() || stmt.is<Scan>()) return stmt;
    Axes others = axes_of(stmt);
    const auto rows = std::ranges::find_if(
        others, [&](const Axis& axis) { return axis.begin == 0 && axis.end == any.count; });
    if (rows == others.end()) {
      passes *= sizes_.planned_points(others);
      return map_children(stmt,
                          [&](const Stmt& body) { return with_masks(body, skipped, passes); });
    }
    const auto position = static_cast<size_t>(rows - others.begin());
    others.erase(rows);
    return through_mask(stmt, position, skipped, passes * sizes_.planned_points(others));
  }

  /// `stmt` over the mask in place of the axis at `position`; unchanged if that cannot be.
  Stmt through_mask(const Stmt& stmt, size_t position, const Skipped& skipped, double passes) {
    Axes axes = axes_of(stmt);
    const Var row = axes[position].var;
    Axes over_mask = skipped.begin()->second->axes;
    Substitution counters;
    for (Axis& axis : over_mask) {
      const Var own(axis.var.name());
      counters[std::exchange(axis.var, own)] = own;
      facts_.assume(axis);
    }
    Expr mask;
    double width = 1;
    const Stmt unpacked = rewrite_exprs(stmt, [&](const Expr& part) {
      if (part.loaded() == nullptr || !skipped.contains(*part.loaded()) || part[0] != row)
        return part;
      const Packing& packing = *skipped.at(*part.loaded());
      const auto column =
          std::ranges::find(packing.columns, *part.loaded(), &Packing::Column::target);
      const Exprs& shape = memory_.layout(column->target)->shape;
      width = std::max(width, sizes_.planned_count(product({shape.begin() + 1, shape.end()})));
      mask = substitute(packing.mask, counters);
      Substitution indices = counters;
      for (size_t d = 0; d < column->inner.size(); ++d) indices[column->inner[d]] = part[d + 1];
      return substitute(column->value, indices);
    });
    bool needs_row = false;
    walk_exprs(unpacked, [&](const Expr& part) { needs_row |= part == row; });
    if (!mask || needs_row || passes > most_masked_passes * width) return stmt;

    const auto at = axes.begin() + static_cast<ptrdiff_t>(position);
    axes.insert(axes.erase(at), over_mask.begin(), over_mask.end());
    const auto if_picked = [&](const Stmt& body) { return Stmt(If{mask, body, {}}, stmt.where()); };
    if (const auto* map = unpacked.as<Map>())
      return {Map{axes, if_picked(map->body)}, stmt.where()};
    if (const auto* loop = unpacked.as<Loop>())
      return loops_over(axes, if_picked(loop->body), stmt.where());
    Reduce reduce = *unpacked.as<Reduce>();
    if (!reduce.body.empty()) return stmt;
    reduce.axes = axes;
    for (auto& [result, op, value] : reduce.reductions) {
      const bool is_free = analysis::operation_count(value) <= costliest_unconditional &&
                           safe_anywhere(value, memory_, facts_) == value;
      value = apply(is_free ? Op::Select : Op::IfElse, {mask, value, identity(op, value.type())});
    }
    return {reduce, stmt.where()};
  }

  /// Moves each packing that remains down into the next. That way it passes no check backwards.
  void join(Stmts& stmts, std::vector<size_t> places) {
    std::erase_if(places, [&](size_t at) { return !stmts[at].is<Scan>(); });
    for (size_t k = 0; k + 1 < places.size(); ++k) {
      const Stmt& earlier = stmts[places[k]];
      const analysis::Effects own = analysis::effects_of(earlier);
      bool can_move = true;
      for (size_t at = places[k] + 1; at <= places[k + 1] && can_move; ++at) {
        can_move = !may_jump_out(stmts[at]) &&
                   !memory_.conflict(own, analysis::effects_of(stmts[at])) &&
                   !memory_.may_overlap(own.writes, free_symbols(stmts[at]).buffers);
      }
      if (!can_move) continue;
      const Scan& first = *earlier.as<Scan>();
      Scan joint = *stmts[places[k + 1]].as<Scan>();
      const If& second = *joint.body.as<If>();
      const Stmt moved = substitute(
          first.body.as<If>()->then,
          {{first.axis.var, joint.axis.var}, {first.prefix.result, joint.prefix.result}});
      const SourceLocation where = stmts[places[k + 1]].where();
      joint.body = Stmt(If{second.condition, seq({moved, second.then}), {}}, where);
      remarks_.done(earlier.where(), "is packed in one pass with other arrays of its mask");
      stmts[places[k + 1]] = Stmt(joint, where);
      stmts[places[k]] = {};
    }
  }

  analysis::Memory memory_;
  analysis::Facts facts_;
  analysis::Sizes sizes_;
  analysis::Dependences dependences_;
  Packings packings_;
  Remarks& remarks_;
};

}  // namespace

Function skip_packing(const Function& function, Remarks& remarks) {
  if (!contains<Scan>(function.body)) return function;
  Unpacker unpacker(function, remarks);
  return function.with_body(
      rewrite(function.body, [&](const Stmt& stmt) { return unpacker.unpack_in(stmt); }));
}

}  // namespace treadle::passes
