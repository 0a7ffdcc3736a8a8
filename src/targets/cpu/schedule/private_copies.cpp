#include "targets/cpu/schedule/private_copies.h"

#include "analysis/dependences.h"
#include "passes/common.h"
#include "passes/masks/privatize.h"
#include "passes/masks/scatters.h"
#include "passes/reductions/totals.h"
#include "passes/scopes.h"
#include "targets/cpu/schedule/staging.h"

namespace treadle::cpu {
namespace {

using namespace ir;
using passes::combine;
using passes::Scatter;

/// Keeps the threads' copies on cache lines of their own.
constexpr int64_t gap_bytes = 128;

/// Without atomic stores, for one thread. Maps that are still independent can use its vectors.
Stmt for_one_thread(const Stmt& body, const analysis::Buffers& copies,
                    const analysis::Memory& memory) {
  return rewrite(body, [&](const Stmt& stmt) {
    if (!is_parallel(stmt) || !memory.may_overlap(copies, analysis::effects_of(stmt).writes))
      return stmt;
    const auto* map = stmt.as<Map>();
    return map != nullptr && !analysis::Dependences(memory).carried(map->axes, map->body)
               ? stmt
               : passes::in_order(stmt);
  });
}

void add_for_threads(const Scatter& scatter, const Expr& count, const analysis::Memory& memory,
                     Builder& builder) {
  std::map<Buffer, Buffer> copy_of;
  analysis::Buffers copies;
  // They have one dimension, so that no later pass lays those of two pieces side by side.
  const auto spacing = [&](const Buffer& target) {
    return product(scatter.targets.at(target).shape) + gap_bytes / size_of(target.type());
  };
  for (const auto& [buffer, target] : scatter.targets) {
    copy_of[buffer] = builder.allocate(buffer.name(), buffer.type(), {count * spacing(buffer)});
    copies.insert(copy_of[buffer]);
  }
  const auto element = [&](const Buffer& target, const Expr& piece, const Expr& i) {
    return load(copy_of[target], {piece * spacing(target) + i});
  };
  builder.map("piece", 0, count, [&](const Expr& piece) {
    for (const auto& entry : scatter.targets) {
      builder.map("i", 0, product(entry.second.shape), [&](const Expr& i) {
        builder.store(copy_of[entry.first], element(entry.first, piece, i).operands(),
                      identity(entry.second.op, entry.first.type()));
      });
    }
    const Stmt loops = staged_in_order({scatter.axes_of_piece(piece, count), scatter.map.body},
                                       memory, builder.location());
    const Stmt body = scatter.with_stores(loops, [&](const Store& store, const Expr& i) {
      const Expr own = element(store.buffer, piece, i);
      return Store{*own.loaded(), own.operands(),
                   combine(scatter.targets.at(store.buffer).op, own, store.value)};
    });
    builder.add(duplicate(for_one_thread(body, copies, memory)));
  });
  for (const auto& entry : scatter.targets) {
    const Op op = entry.second.op;
    builder.map(entry.second.shape, [&](const Exprs& at) {
      const Expr i = Layout::dense(entry.second.shape).offset(at);
      const Expr total = builder.reduce(
          op, {count}, [&](const Exprs& piece) { return element(entry.first, piece[0], i); });
      builder.store(entry.first, at, combine(op, load(entry.first, at), total));
    });
  }
}

}  // namespace

Function scatter_to_copies(const Function& function, passes::Remarks& remarks) {
  if (!contains(function.body, passes::is_atomic_store)) return function;
  const analysis::Memory memory(function);
  const passes::Copying copying{
      .shortest = 1 << 15,
      .per_element = 8,
      .most_pieces = 32,
      .remark = "scatters into a copy for each piece of the data",
      .condition = [](const Scatter&) { return boolean(true); },
      .add = [&](const Scatter& scatter, const Expr& count,
                 Builder& builder) { add_for_threads(scatter, count, memory, builder); },
  };
  const Function copied = passes::privatize(function, copying, remarks);
  return copied.with_body(passes::rewrite_outer(copied.body, [&](const Stmt& stmt) {
    if (!stmt.is<Map>() || !contains(stmt, passes::is_atomic_store)) return Stmt();
    return on_one_thread(staged_in_order(*stmt.as<Map>(), memory, stmt.where()));
  }));
}

}  // namespace treadle::cpu
