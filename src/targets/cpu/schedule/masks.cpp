#include "targets/cpu/schedule/masks.h"

#include "ir/builder.h"
#include "ir/visit.h"
#include "targets/cpu/schedule/predicate.h"

namespace treadle::cpu {
namespace {

using namespace ir;

/// The scalars that are set as soon as they are declared, and so can always be read.
std::set<Buffer> cells_of(const Stmt& body) {
  std::set<Buffer> cells;
  walk(body, [&](const Stmt& stmt) {
    std::set<Buffer> declared;
    for (const Stmt& inner : stmt.is<Seq>() ? statements(stmt) : Stmts()) {
      const auto* store = inner.as<Store>();
      if (inner.is<Allocate>() && declared_buffer(inner)->rank() == 0) {
        declared.insert(*declared_buffer(inner));
      } else if (store != nullptr && declared.contains(store->buffer)) {
        cells.insert(store->buffer);
      } else if (!inner.is<Let>()) {
        declared.clear();
      }
    }
  });
  return cells;
}

bool can_mask(const Block& block) {
  if (!block.body.is<Loop>() && !block.body.is<While>()) return false;
  return !contains(body_of(block.body), [&](const Stmt& stmt) {
    if (const auto* leave = stmt.as<Leave>()) return leave->label != block.label;
    return !stmt.is<Seq>() && !stmt.is<Let>() && !stmt.is<Store>() && !stmt.is<If>();
  });
}

}  // namespace

Masked with_masks(const Stmt& body) {
  if (!contains<Block>(body)) return {body};
  Masked result;
  std::set<Buffer> cells = cells_of(body);
  result.body = rewrite(body, [&](const Stmt& stmt) {
    const auto* block = stmt.as<Block>();
    if (block == nullptr || !can_mask(*block)) return stmt;
    Builder builder(stmt.where());
    const Buffer running = builder.cell("running", 1);
    cells.insert(running);
    const auto ending = [&](const Stmt& inner) {
      return inner.is<Leave>() ? Stmt(Store{running, {}, 0}, inner.where()) : inner;
    };
    const Stmt loop = map_children(block->body, [&](const Stmt& iteration) {
      return builder.nested([&] {
        // A lane that has ended may be out of any bounds.
        add_predicated(builder, rewrite(iteration, ending), ne(load(running), 0), cells,
                       Loads::Guarded);
        builder.when(eq(load(running), 0), [&] { builder.add(Leave{block->label}); });
      });
    });
    builder.add(Block{block->label, loop});
    result.loops.insert(block->label);
    return builder.finish();
  });
  return result;
}

}  // namespace treadle::cpu
