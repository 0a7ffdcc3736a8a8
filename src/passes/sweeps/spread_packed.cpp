#include "passes/sweeps/spread_packed.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "analysis/sizes.h"
#include "passes/common.h"
#include "passes/masks/packings.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// A spread array may have so many elements, or as many as the largest that its loop uses anyway.
constexpr double spare_spread_elements = 1 << 16;

/// The arrays of one scope that have a row for each element under one mask.
class Spreader {
 public:
  Spreader(const Packing& packing, const Packings& packings, const analysis::Memory& memory,
           const analysis::Sizes& sizes)
      : first_(packing), packings_(packings), memory_(memory), sizes_(sizes) {}

  std::optional<Stmt> spread(const Stmt& scope) {
    const analysis::Buffers written = analysis::effects_of(scope).writes;
    const analysis::Buffers outer = free_symbols(scope).buffers;
    for (const Buffer& buffer : outer) {
      if (const Layout* layout = memory_.layout(buffer))
        room_ = std::max(room_, sizes_.count(product(layout->shape)));
    }
    Stmts result;
    for (const Stmt& stmt : statements(scope)) {
      const Packing* packing = packings_.of(stmt);
      if (packing == nullptr || packing->count != first_.count) {
        result.push_back(stmt.is<Allocate>() ? spread_array(stmt)
                         : stmt.is<Map>()    ? spread_map(stmt)
                                             : stmt);
        continue;
      }
      if (!std::ranges::includes(outer, packing->inputs()) ||
          memory_.may_overlap(packing->inputs(), written)) {
        return std::nullopt;
      }
      for (const Buffer& target : packing->targets()) {
        regular_ &= spread_.erase(target) != 0;
        packed_by_[target] = packing;
      }
    }
    Stmt spread = seq(result);
    const FreeSymbols left = free_symbols(spread);
    const auto is_gone = [&](const Buffer& buffer) { return gone_.contains(buffer); };
    if (!regular_ || spread_.empty() || std::ranges::any_of(left.buffers, is_gone))
      return std::nullopt;
    return spread;
  }

 private:
  struct Spread {
    Buffer array;
    size_t dimension;
  };

  static Exprs spliced(Exprs all, size_t dimension, const Exprs& parts) {
    const auto at = all.erase(all.begin() + static_cast<ptrdiff_t>(dimension));
    all.insert(at, parts.begin(), parts.end());
    return all;
  }

  Stmt spread_array(const Stmt& stmt) {
    const auto& [array, layout, storage] = *stmt.as<Allocate>();
    if (std::ranges::count(layout.shape, first_.count) != 1 || !memory_.is_alone(array))
      return stmt;
    const size_t d = std::ranges::find(layout.shape, first_.count) - layout.shape.begin();
    Exprs extents;
    for (const Axis& axis : first_.axes) extents.push_back(axis.end);
    const Exprs shape = spliced(layout.shape, d, extents);
    // A mask may pick next to nothing, so a row for each of its places may be far too much.
    regular_ &= sizes_.count(product(shape)) <= room_;
    const Buffer whole(array.name(), array.type(), static_cast<int>(shape.size()));
    spread_[array] = {whole, d};
    gone_.insert(array);
    return {Allocate{whole, Layout::dense(shape), storage}, stmt.where()};
  }

  Stmt spread_map(const Stmt& stmt) {
    Axes others = stmt.as<Map>()->axes;
    const auto rows = std::ranges::find_if(
        others, [&](const Axis& axis) { return axis.begin == 0 && axis.end == first_.count; });
    if (rows == others.end()) return stmt;
    const Var row = rows->var;
    others.erase(rows);
    Axes over_mask = first_.axes;
    Exprs place;
    for (Axis& axis : over_mask) place.emplace_back(axis.var = Var(axis.var.name()));
    const auto at_place = [&](const Packing& packing, const Expr& value) {
      Substitution counters;
      for (size_t d = 0; d < place.size(); ++d) counters[packing.axes[d].var] = place[d];
      return substitute(value, counters);
    };
    const auto moved = [&](const Buffer& array, const Exprs& indices) {
      const auto& [whole, d] = spread_.at(array);
      regular_ &= indices[d] == row;
      return load(whole, spliced(indices, d, place));
    };
    Stmt body = rewrite_exprs(stmt.as<Map>()->body, [&](const Expr& part) {
      const Buffer* array = part.loaded();
      if (array != nullptr && spread_.contains(*array)) return moved(*array, part.operands());
      if (array == nullptr || !packed_by_.contains(*array) || part.operands() != Exprs{row})
        return part;
      const Packing& packing = *packed_by_[*array];
      return at_place(packing,
                      std::ranges::find(packing.columns, *array, &Packing::Column::target)->value);
    });
    body = rewrite(body, [&](const Stmt& each) {
      const auto* store = each.as<Store>();
      if (store == nullptr || !spread_.contains(store->buffer)) return each;
      const Expr element = moved(store->buffer, store->indices);
      return Stmt(Store{*element.loaded(), element.operands(), store->value, store->atomic},
                  each.where());
    });
    regular_ &= !free_symbols(body).vars.contains(row);
    const Stmt chosen(If{at_place(first_, first_.mask), map_over(others, body, stmt.where()), {}},
                      stmt.where());
    return map_over(over_mask, chosen, stmt.where());
  }

  const Packing& first_;
  const Packings& packings_;
  const analysis::Memory& memory_;
  const analysis::Sizes& sizes_;
  double room_ = spare_spread_elements;
  std::map<Buffer, Spread> spread_;
  std::map<Buffer, const Packing*> packed_by_;
  analysis::Buffers gone_;
  bool regular_ = true;
};

}  // namespace

Function spread_packed(const Function& function, Remarks& remarks) {
  if (!contains<Scan>(function.body)) return function;
  const analysis::Memory memory(function);
  const auto facts = analysis::Facts::throughout(function);
  const analysis::Sizes sizes(function);
  const Packings packings(function, memory, facts);
  const auto spread_in = [&](const Stmt& body) {
    Stmt result = body;
    std::unordered_set<Expr> tried;
    for (const Stmt& stmt : statements(body)) {
      const Packing* packing = packings.of(stmt);
      if (packing == nullptr || !tried.insert(packing->count).second) continue;
      const auto spread = Spreader(*packing, packings, memory, sizes).spread(result);
      if (spread) remarks.done(stmt.where(), "keeps what a mask picks in place, unpacked");
      result = spread.value_or(result);
    }
    return result;
  };
  return function.with_body(rewrite(function.body, [&](const Stmt& stmt) {
    return stmt.is<Loop>() || stmt.is<While>() ? map_children(stmt, spread_in) : stmt;
  }));
}

}  // namespace treadle::passes
