#include "targets/cpu/schedule/keep_room.h"

#include <algorithm>

#include "analysis/memory.h"
#include "ir/builder.h"
#include "passes/common.h"

namespace treadle::cpu {
namespace {

using namespace ir;

class RoomKeeper {
 public:
  explicit RoomKeeper(const Function& function) {
    const analysis::Memory memory(function);
    walk(function.body, [&](const Stmt& stmt) {
      if (stmt.is<Return>())
        for_each_buffer(stmt, [&](const Buffer& each) { returned_.merge(memory.origins(each)); });
    });
  }

  Stmt change(const Stmt& stmt) const {
    if (is_parallel(stmt) || !contains<Bind>(stmt)) return stmt;
    if (!stmt.is<Loop>() && !stmt.is<While>())
      return map_children(stmt, [&](const Stmt& child) { return change(child); });
    Builder ahead(stmt.where());
    ahead.add(in_loop(stmt, stmt, ahead));
    return ahead.finish();
  }

 private:
  Stmt in_loop(const Stmt& stmt, const Stmt& loop, Builder& ahead) const {
    if (is_parallel(stmt)) return stmt;
    const auto* array = stmt.as<Allocate>();
    if (array == nullptr)
      return map_children(stmt, [&](const Stmt& child) { return in_loop(child, loop, ahead); });
    Allocate roomy = *array;
    Exprs& shape = roomy.layout.shape;
    const auto changes = [&](const Expr& extent) { return !passes::is_invariant(extent, loop); };
    if (array->storage != Storage::Host || returned_.contains(array->buffer) ||
        std::ranges::count_if(shape, changes) != 1 ||
        std::ranges::any_of(roomy.layout.strides, changes)) {
      return stmt;
    }
    Expr& length = *std::ranges::find_if(shape, changes);
    const Buffer longest = ahead.cell("longest", 0);
    Builder builder(stmt.where());
    length = builder.let("room", max(load(longest), length));
    builder.store(longest, {}, length);
    builder.add(roomy);
    return builder.finish();
  }

  analysis::Buffers returned_;
};

}  // namespace

Function keep_room(const Function& function, passes::Remarks& /*remarks*/) {
  if (!contains<Bind>(function.body)) return function;
  return function.with_body(RoomKeeper(function).change(function.body));
}

}  // namespace treadle::cpu
