#include "passes/contractions/plain_product.h"

#include "ir/visit.h"

namespace treadle::passes {

using namespace ir;

std::optional<PlainProduct> PlainProduct::of(const Stmt& stmt) {
  const auto* call = stmt.as<Library>();
  if (call == nullptr || call->name != "gemm" || call->outputs[0].layout.shape.size() != 2)
    return std::nullopt;
  PlainProduct made{call->outputs[0], std::get<View>(call->inputs[0]),
                    std::get<View>(call->inputs[1])};
  bool plain = made.c.buffer.type() != Type::Float16 &&
               made.a.layout.shape == Exprs{made.rows(), made.depth()} &&
               made.b.layout.shape == Exprs{made.depth(), made.columns()};
  for_each_expr(stmt, [&](const Expr& expr) { plain = plain && !expr.reads_memory(); });
  return plain ? std::optional(made) : std::nullopt;
}

PlainProduct PlainProduct::transposed() const {
  return {passes::transposed(c), passes::transposed(b), passes::transposed(a)};
}

View transposed(View view) {
  std::swap(view.layout.shape.back(), view.layout.shape.end()[-2]);
  std::swap(view.layout.strides.back(), view.layout.strides.end()[-2]);
  return view;
}

Matrix::Matrix(const View& view, const analysis::Memory& memory, Builder& builder) : view_(view) {
  const Layout* own = memory.layout(view.buffer);
  const auto is_all_of = [&](const View& other) {
    return own != nullptr && other.offset == 0 && other.layout == *own;
  };
  is_flat_ = own != nullptr && own->strides == Exprs{1};
  is_flipped_ = is_all_of(transposed(view));
  if (is_flat_ || is_flipped_ || is_all_of(view)) return;
  view_.buffer = Buffer(view.buffer.name(), view.buffer.type(), 2);
  builder.add(Alias{view_.buffer, view});
}

Expr Matrix::at(const Expr& i, const Expr& j) const {
  if (is_flat_) return load(view_.buffer, {view_.offset + view_.layout.offset({i, j})});
  return load(view_.buffer, is_flipped_ ? Exprs{j, i} : Exprs{i, j});
}

void Matrix::set(const Expr& i, const Expr& j, const Expr& value, Builder& builder) const {
  builder.store(view_.buffer, at(i, j).operands(), value);
}

}  // namespace treadle::passes
