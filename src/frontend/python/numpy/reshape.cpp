// The reshape of shapes.h: an index map where one is affine, else an Alias, else a copy.

#include <algorithm>
#include <cctype>

#include "frontend/python/core/program.h"
#include "frontend/python/core/state.h"
#include "frontend/python/flow/join.h"
#include "frontend/python/flow/run_time_loop.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/shapes.h"
#include "ir/visit.h"

namespace treadle::python {
namespace {

/// Neighbouring axes of the old and of the new shape that hold the same elements.
struct Group {
  Axes from;
  Axes to;
};

Axes long_axes(const Exprs& shape) {
  Axes axes = first_axes(static_cast<int>(shape.size()));
  std::erase_if(axes, [&](int d) { return shape[d].integer() == 1; });
  return axes;
}

/// Takes from the front of both lists the smallest group that can be found, or else all. Where
/// there are gaps, the groups decide between a view and a copy, and so are worth guards.
Group take_group(Axes& from, Axes& to, const Exprs& old_shape, const Exprs& new_shape,
                 bool has_gaps) {
  for (auto a = from.begin(); a != from.end(); ++a) {
    for (auto b = to.begin(); b != to.end(); ++b) {
      Group group{{from.begin(), a + 1}, {to.begin(), b + 1}};
      if (a + 1 == from.end() || b + 1 == to.end()) continue;
      const Expr match =
          eq(product(picked(old_shape, group.from)), product(picked(new_shape, group.to)));
      if (has_gaps ? decide(match) != true : !proves(match)) continue;
      from.erase(from.begin(), a + 1);
      to.erase(to.begin(), b + 1);
      return group;
    }
  }
  return {std::exchange(from, {}), std::exchange(to, {})};
}

std::vector<Group> groups_of(const Array& array, const Exprs& new_shape) {
  const Exprs& old_shape = array.shape();
  const bool has_gaps = array.is_stored() && array.strided().layout != ir::Layout::dense(old_shape);
  Axes from = long_axes(old_shape);
  Axes to = long_axes(new_shape);
  std::vector<Group> groups;
  while (!from.empty() || !to.empty())
    groups.push_back(take_group(from, to, old_shape, new_shape, has_gaps));
  return groups;
}

/// Whether the axes step through memory as one, and the stride of that one.
std::pair<Expr, Expr> as_one_axis(const ir::Layout& layout, const Axes& axes) {
  Expr chained = ir::boolean(true);
  Expr stride = 1;
  Expr count = 1;
  for (size_t k = axes.size(); k-- > 0;) {
    const Expr& own = layout.strides[axes[k]];
    const Expr& extent = layout.shape[axes[k]];
    const Expr is_first = simplified(eq(count, 1));
    chained = both(chained, either(either(is_first, eq(extent, 1)), eq(own, stride * count)));
    stride = select(is_first, own, stride);
    count = count * extent;
  }
  return {simplified(chained), stride};
}

Array alias(const Array& array, const ir::Layout& layout) {
  ir::View source = array.strided();
  const ir::Buffer buffer(source.buffer.name(), source.buffer.type(),
                          static_cast<int>(layout.shape.size()));
  source.layout = layout;
  code().add(ir::Alias{buffer, source});
  state().snapshots.alias(buffer, source.buffer);
  return Array::whole(buffer, layout, array.place().read_only, array.place().part);
}

Array dense_copy(const Array& array, const Exprs& shape) {
  return alias(array.copy().stored(), ir::Layout::dense(shape));
}

/// Whether one shape is made in a different way in each of a few iterations, as in the levels of a
/// transform.
bool changes_with_each_level(const Exprs& shape, const Expr& is_view) {
  constexpr int64_t most_levels = 24;
  if (state().counters.empty() || simplified(product(shape)).constant() == nullptr) return false;
  const ir::Axis& level = state().counters.back();
  const auto is_of_level = [&](const ir::Var& var) { return var >= level.var; };
  return std::ranges::any_of(ir::vars_in(is_view), is_of_level) &&
         simplified(level.extent()).integer().value_or(INT64_MAX) <= most_levels;
}

}  // namespace

Exprs resolved_shape(const Array& array, const Value& shape) {
  Exprs given = to_integers(shape);
  const Message misfit{"cannot reshape array of size {} into shape {}", {array.size(), given}};
  const auto is_unknown = [](const Expr& extent) { return decide(lt(extent, 0)) == true; };
  const int unknown = static_cast<int>(std::ranges::find_if(given, is_unknown) - given.begin());
  const Exprs known = unknown == std::ssize(given) ? given : without(given, unknown);
  for (const Expr& extent : known)
    check(le(0, extent), "ValueError", "can only specify one unknown dimension");
  if (unknown == std::ssize(given)) {
    insist(eq(array.size(), product(given)), "ValueError", misfit);
    return given;
  }
  check(ne(product(known), 0), "ValueError", misfit);
  // Cancelling equal extents keeps the result a product.
  Exprs left = array.shape();
  Expr divisor = 1;
  for (const Expr& extent : known) {
    const auto same = std::ranges::find(left, extent);
    if (same == left.end()) {
      divisor = divisor * extent;
    } else {
      left.erase(same);
    }
  }
  check(eq(mod(product(left), divisor), 0), "ValueError", misfit);
  const Expr extent = simplified(floor_div(product(left), divisor));
  assume_extent(extent);
  return with(given, unknown, extent);
}

Array reshape(const Array& array, const Exprs& shape, Copying copying) {
  if (array.size().integer() == 0) return Array::allocate(array.type(), shape);
  const std::vector<Group> groups = groups_of(array, shape);
  const auto only_splits = [&](const Group& group) {
    return group.from.size() <= 1 &&
           (group.to.size() <= 1 ||
            product(part(picked(shape, group.to), 1)).constant() != nullptr);
  };
  if (std::ranges::all_of(groups, only_splits)) {
    return array.view(shape, [&](const Index& i) {
      Index at(array.rank(), 0);
      for (const Group& group : groups) {
        if (!group.from.empty())
          at[group.from[0]] = ravel(picked(i, group.to), picked(shape, group.to));
      }
      return at;
    });
  }
  if (!array.is_stored()) return dense_copy(array, shape);

  const ir::Layout old = array.strided().layout;
  if (old == ir::Layout::dense(array.shape())) return alias(array, ir::Layout::dense(shape));
  ir::Layout layout{shape, Exprs(shape.size(), 1)};
  Expr is_view = ir::boolean(true);
  for (const Group& group : groups) {
    const auto [chained, stride] = as_one_axis(old, group.from);
    is_view = both(is_view, chained);
    const Exprs dense = ir::Layout::dense(picked(shape, group.to)).strides;
    for (size_t k = 0; k < dense.size(); ++k) layout.strides[group.to[k]] = dense[k] * stride;
  }
  const auto copied = [&] {
    if (copying == Copying::Never) {
      fail("AttributeError",
           "Incompatible shape for in-place modification. Use `.reshape()` to "
           "make a copy with the desired shape.");
    }
    return dense_copy(array, shape);
  };
  if (const auto known = decide(is_view)) return *known ? alias(array, layout) : copied();
  if (changes_with_each_level(shape, is_view)) throw BetterUnrolled{};
  return to_array(branch(is_view, [&] { return alias(array, layout); }, copied));
}

Array flatten(const Array& array) {
  return array.rank() == 1 ? array : reshape(array, {array.size()});
}

Expr is_contiguous(const Array& array) {
  const auto [chained, stride] = as_one_axis(array.strided().layout, long_axes(array.shape()));
  return either(both(chained, eq(stride, 1)), le(array.size(), 1));
}

char order_letter(const Value& order, const Array* like) {
  const std::string text = order.is_none() ? "K" : to_text(order);
  const char letter = text.size() == 1 ? static_cast<char>(std::toupper(text[0])) : '?';
  if (letter == 'C' || letter == 'F' || letter == 'K') return letter;
  if (letter != 'A') fail("ValueError", "order must be one of 'C', 'F', 'A', or 'K'");
  if (like == nullptr) fail("ValueError", "only 'C' or 'F' order is permitted");
  if (like->rank() < 2 || like->order() == first_axes(like->rank())) return 'C';
  const auto is_fortran =
      decide(both(is_contiguous(transpose(like->stored(), reversed_axes(like->rank()))),
                  negation(is_contiguous(*like))));
  if (!is_fortran) unsupported("order='A' of an array whose layout is known only at run time");
  return *is_fortran ? 'F' : 'C';
}

}  // namespace treadle::python
