#include "passes/arrays/twins.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "ir/builder.h"
#include "passes/common.h"

namespace treadle::passes {

using namespace ir;

std::vector<size_t> outermost_first(const Layout& layout, const analysis::Sizes& sizes) {
  std::vector<size_t> order(layout.strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t d) {
    return std::pair(-sizes.count(max(layout.strides[d], -layout.strides[d])), d);
  });
  return order;
}

Layout packed(const Layout& layout, const analysis::Sizes& sizes) {
  Layout result = layout;
  Expr stride = 1;
  const std::vector<size_t> order = outermost_first(layout, sizes);
  for (const size_t d : order | std::views::reverse) {
    result.strides[d] = stride;
    stride = stride * layout.shape[d];
  }
  return result;
}

Stmt copy_array(const Buffer& target, const Buffer& source, const Layout& layout,
                const analysis::Sizes& sizes, const SourceLocation& where) {
  const Axes axes = axes_over(layout.shape);
  Axes ordered;
  for (const size_t d : outermost_first(layout, sizes)) ordered.push_back(axes[d]);
  const Exprs at = indices_of(axes);
  return map_over(ordered, Stmt(Store{target, at, load(source, at)}, where), where);
}

}  // namespace treadle::passes
