#include "targets/cuda/schedule/products/product.h"

#include <algorithm>

#include "ir/visit.h"

namespace treadle::cuda {
namespace {

using namespace ir;

/// The number of the row that holds the element at `indices`, counting through all matrices.
Expr row_number(Exprs shape, Exprs indices) {
  shape.pop_back();
  indices.pop_back();
  return Layout::dense(shape).offset(indices);
}

/// Whether the iterations of `axes` meet the elements of an array of `shape` one each, in order.
bool walks_through(const Axes& axes, const Exprs& shape, const Exprs& indices) {
  Exprs extents;
  Exprs steps;
  for (const Axis& axis : axes) {
    extents.push_back(axis.extent());
    steps.push_back(axis.var - axis.begin);
  }
  return extents.back() == shape.back() && steps.back() == indices.back() &&
         product({extents.begin(), extents.end() - 1}) ==
             product({shape.begin(), shape.end() - 1}) &&
         row_number(extents, steps) == row_number(shape, indices);
}

/// `axes` in an order in which they do, if they are few and there is one.
std::optional<Axes> in_order_of(Axes axes, const Exprs& shape, const Exprs& indices) {
  constexpr size_t most_axes = 5;
  if (axes.size() > most_axes) return std::nullopt;
  std::ranges::sort(axes, {}, &Axis::var);
  for (bool more = true; more; more = std::ranges::next_permutation(axes, {}, &Axis::var).found) {
    if (walks_through(axes, shape, indices)) return axes;
  }
  return std::nullopt;
}

/// The one element of `buffer` that `body` loads or stores, as a load; nothing if there are more.
std::optional<Expr> only_element(const Stmt& body, const Buffer& buffer) {
  Exprs elements;
  walk_exprs(body, [&](const Expr& expr) {
    if (expr.loaded() != nullptr && *expr.loaded() == buffer) elements.push_back(expr);
  });
  walk(body, [&](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    if (store != nullptr && store->buffer == buffer)
      elements.push_back(load(buffer, store->indices));
  });
  if (elements.empty() || std::ranges::count(elements, elements[0]) != std::ssize(elements)) {
    return std::nullopt;
  }
  return elements[0];
}

bool is_element_wise(const Stmt& body) {
  return !contains(body, [](const Stmt& stmt) {
    return !stmt.is<Seq>() && !stmt.is<Let>() && !stmt.is<Store>() && !stmt.is<If>() &&
           !stmt.is<Check>();
  });
}

}  // namespace

std::optional<Product> Product::of(const Stmt& stmt) {
  const auto* call = stmt.as<Library>();
  if (call == nullptr || call->name != "gemm" || call->outputs.size() != 1 ||
      call->inputs.size() != 2) {
    return std::nullopt;
  }
  const View& c = call->outputs[0];
  const size_t rank = c.layout.shape.size();
  for (const Operand& input : call->inputs) {
    const auto* view = std::get_if<View>(&input);
    if (rank < 2 || view == nullptr || view->layout.shape.size() != rank ||
        view->buffer.type() != c.buffer.type()) {
      return std::nullopt;
    }
  }
  return Product{c, std::get<View>(call->inputs[0]), std::get<View>(call->inputs[1])};
}

bool Product::take_consumer(const Stmt& stmt, const analysis::Memory& memory) {
  const auto* map = stmt.as<Map>();
  const Layout* whole = memory.layout(c.buffer);
  if (map == nullptr || map->axes[0].schedule != Schedule::Unset || !is_element_wise(map->body) ||
      whole == nullptr || *whole != c.layout || c.offset != 0) {
    return false;
  }
  analysis::Effects effects = analysis::effects_of(stmt);
  const bool writes_c = effects.writes.erase(c.buffer) != 0;
  effects.reads.erase(c.buffer);
  const analysis::Effects own = analysis::effects_of(Library{"gemm", {c}, {a, b}});
  const std::optional<Expr> touched = only_element(map->body, c.buffer);
  if (!touched || memory.conflict(effects, own)) return false;

  const std::optional<Axes> axes = in_order_of(map->axes, c.layout.shape, touched->operands());
  if (!axes) return false;
  consumer = Map{*axes, map->body};
  if (!writes_c) element = touched;
  return true;
}

}  // namespace treadle::cuda
