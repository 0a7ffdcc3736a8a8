#include "mesh/partition/prepare.h"

#include <treadle/abi.h>

#include <algorithm>

#include "analysis/memory.h"
#include "ir/visit.h"
#include "passes/cleanup/remove_dead_code.h"

namespace treadle::mesh {
namespace {

using namespace ir;

/// Unless they write distant parts of one array.
bool are_near(const Store& a, const Store& b) {
  constexpr int64_t farthest = 8;
  for (size_t d = 0; a.buffer == b.buffer && d < a.indices.size(); ++d) {
    if (std::abs((a.indices[d] - b.indices[d]).integer().value_or(0)) > farthest) return false;
  }
  return true;
}

Stmt with_edges_apart(const Stmt& stmt) {
  const auto* map = stmt.as<Map>();
  const Stmts body = map != nullptr ? statements(map->body) : Stmts{};
  if (body.size() < 2 || !std::ranges::all_of(body, &Stmt::is<Store>)) return stmt;
  const auto fixed_indices = [](const Stmt& store) {
    Exprs fixed = store.as<Store>()->indices;
    std::erase_if(fixed, [](const Expr& index) { return !index.integer(); });
    return fixed;
  };
  const Exprs first = fixed_indices(body[0]);
  const auto is_alike = [&](const Stmt& store) {
    const auto lies_near = [&](const Stmt& other) {
      return are_near(*store.as<Store>(), *other.as<Store>());
    };
    return fixed_indices(store) == first && std::ranges::all_of(body, lies_near);
  };
  if (std::ranges::all_of(body, is_alike)) return stmt;
  Stmts apart;
  for (const Stmt& store : body) {
    apart.push_back(duplicate(Stmt(Map{map->axes, store}, store.where())));
  }
  return seq(apart);
}

/// A load from the lower triangle, as a choice between two loads whose indices are affine.
Expr with_mirror_apart(const Expr& expr) {
  if (expr.loaded() == nullptr || expr.operands().size() != 2 || !expr[0].is(Op::Max)) return expr;
  const Expr& i = expr[0][0];
  const Expr& j = expr[0][1];
  if (expr[1] != min(i, j)) return expr;
  return if_else(lt(i, j), load(*expr.loaded(), {j, i}), load(*expr.loaded(), {i, j}));
}

/// The extent of the buffer's dimension that the view's first one runs along and beyond, or 0.
int64_t merged_extent(const View& view, const analysis::Memory& memory) {
  const Layout& layout = *memory.layout(view.buffer);
  const int64_t rows = view.layout.shape[0].integer().value_or(0);
  for (size_t d = 0; d < layout.shape.size(); ++d) {
    const int64_t extent = layout.shape[d].integer().value_or(0);
    if (layout.strides[d] != view.layout.strides[0] || extent <= 1) continue;
    if (rows > extent && rows % extent == 0) return extent;
  }
  return 0;
}

void unmerge_rows(Library& product, const analysis::Memory& memory) {
  View& c = product.outputs[0];
  View& a = std::get<View>(product.inputs[0]);
  View& b = std::get<View>(product.inputs[1]);
  while (const int64_t inner = std::max(merged_extent(a, memory), merged_extent(c, memory))) {
    const Expr outer = floor_div(c.layout.shape[0], inner);
    const bool is_batch = c.layout.shape.size() > 2;
    if (c.layout.shape.size() == TR_MAX_RANK) return;
    for (View* view : {&c, &a, &b}) {
      auto& [shape, strides] = view->layout;
      const bool has_it = view != &b || is_batch;
      if (has_it) shape[0] = inner;
      shape.insert(shape.begin(), outer);
      strides.insert(strides.begin(), has_it ? strides[0] * inner : 0);
    }
  }
}

}  // namespace

Function prepare(const Function& function) {
  const analysis::Memory memory(function);
  std::unordered_map<Buffer, View> sources;
  const auto see_through = [&](View& view) {
    for (auto found = sources.find(view.buffer); found != sources.end();
         found = sources.find(view.buffer)) {
      view = {found->second.buffer, view.offset + found->second.offset, view.layout};
    }
  };
  const Stmt body = rewrite(function.body, [&](const Stmt& stmt) {
    const auto* alias = stmt.as<Alias>();
    if (alias != nullptr && memory.layout(alias->source.buffer) != nullptr &&
        !alias->source.offset.reads_memory()) {
      sources.emplace(alias->buffer, alias->source);
    }
    if (!stmt.is<Library>()) return with_edges_apart(stmt);
    Library call = *stmt.as<Library>();
    std::ranges::for_each(call.outputs, see_through);
    for (Operand& input : call.inputs) {
      if (auto* view = std::get_if<View>(&input)) see_through(*view);
    }
    if (call.name == "gemmt") call.name = "gemm";
    if (call.name == "syrk") {
      View transposed = std::get<View>(call.inputs[0]);
      std::ranges::reverse(transposed.layout.shape);
      std::ranges::reverse(transposed.layout.strides);
      call = {"gemm", call.outputs, {call.inputs[0], transposed}};
    }
    if (call.name == "gemm") unmerge_rows(call, memory);
    return Stmt(call, stmt.where());
  });
  passes::Remarks unheard;
  return passes::remove_dead_code(function.with_body(rewrite_exprs(body, with_mirror_apart)),
                                  unheard);
}

}  // namespace treadle::mesh
