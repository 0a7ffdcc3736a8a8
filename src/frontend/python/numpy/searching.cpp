// Sorting and searching.

#include "frontend/python/core/program.h"
#include "frontend/python/language/containers.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/operators.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/indexing.h"
#include "frontend/python/numpy/reductions.h"
#include "frontend/python/numpy/shapes.h"
#include "frontend/python/numpy/ufuncs.h"
#include "library/pieces.h"
#include "library/routines.h"

namespace treadle::python {
namespace {

constexpr int longest_inline_sort = 8;

Array sorted(const Call& c, bool gives_places) {
  // Only argsort takes a 0-d array for a 1-D one.
  if (!gives_places && c.has("axis")) to_axis(c["axis"], to_array(c[0]).rank());
  const auto [a, axis] = along(c[0], c["axis"]);
  const Array lines = move_axis(a, axis, a.rank() - 1);
  const Exprs flat{product(without(a.shape(), axis)), a.extent(axis)};
  const Array result = Array::allocate(gives_places ? Type::Int64 : a.type(), flat);
  const ir::View given = reshape(lines, flat).in_memory();
  const ir::Stmt call(ir::Library{gives_places ? "argsort" : "sort", {result.strided()}, {given}},
                      code().location());
  // The CPU's sort may mix up zeros of two signs, its argsort takes no complex numbers, and both
  // take long to start on a row.
  const bool is_stable =
      to_flag(c["stable"]) || (c.has("kind") && to_text(c["kind"]) != "quicksort");
  const bool in_line = (gives_places ? is_complex(a.type()) : is_stable && is_inexact(a.type())) ||
                       le(flat[1], longest_inline_sort).is_true();
  code().add(in_line ? library::expansion(call) : call);
  const Array moved = move_axis(reshape(result, lines.shape()), a.rank() - 1, axis);
  const Axes order = gives_places ? first_axes(a.rank()) : a.order();
  return moved.order() == order ? moved : moved.copy(order);
}

Value search_sorted(const Call& c) {
  const Array given = to_array(c["v"]);
  const Type type = promote(to_array(c[0]).type(), given.type());
  const Array unsorted = to_array(c[0], type);
  const Array a =
      (c.has("sorter") ? to_array(read_index(unsorted, to_array(c["sorter"]))) : unsorted)
          .stored("sorted");
  if (a.rank() != 1) fail("ValueError", "object too deep for desired array");
  const std::string side = to_text(c["side"]);
  if (side != "left" && side != "right")
    fail("ValueError", "search side must be 'left' or 'right'");
  const Element read = given.cast(type).reader();
  const Expr steps = let("steps", library::doublings(a.extent(0) + 1));
  const Array result = Array::allocate(Type::Int64, given.shape());
  code().map(given.shape(), [&](const Index& i) {
    const Expr key = code().let("key", read(i));
    const auto is_ahead = [&](const Expr& k) {
      return side == "left" ? library::sorts_before(a.at({k}), key)
                            : negation(library::sorts_before(key, a.at({k})));
    };
    result.put(i, library::partition_point(a.extent(0), steps, is_ahead, code()));
  });
  return from_array(result);
}

Value digitize(const Call& c) {
  const Array bins = to_array(c["bins"]).stored("bins");
  const Array x = to_array(c[0]).stored("tmp");
  const Value side = text_value(to_flag(c["right"]) ? "left" : "right");
  if (bins.rank() != 1) fail("ValueError", "object of the wrong depth for desired array");
  const Expr steps = at_least_zero(bins.extent(0) - 1);
  const auto some_step = [&](const char* how) {
    return truth(
        np("any", {np(how, {slice_along(bins, 0, 0, steps), slice_along(bins, 0, 1, steps)})}));
  };
  const Expr rises = negation(some_step("greater"));
  check(either(rises, negation(some_step("less"))), "ValueError",
        "bins must be monotonically increasing or decreasing");
  const Value places = np("searchsorted", {np("where", {rises, bins, flip(bins, 0)}), x, side});
  return np("where", {rises, places, bins.extent(0) - places});
}

Value is_in(const Call& c) {
  const Array x = to_array(c[0]).stored("tmp");
  const Array pool = to_array(np("sort", {c[1], Value()})).stored("sorted");
  const Value found = np(
      "less", {np("searchsorted", {pool, x}), np("searchsorted", {pool, x, text_value("right")})});
  return to_array(np(to_flag(c["invert"]) ? "not_equal" : "equal",
                     {np("logical_and", {found, np("equal", {x, x})}), true}));
}

Value nonzero_indices(const Value& array) {
  const Array mask = to_array(array, Type::Bool);
  if (mask.rank() == 0) fail("ValueError", "Calling nonzero on 0d arrays is not allowed.");
  const Arrays indices = true_indices(mask);
  return Tuple{{indices.begin(), indices.end()}};
}

Value nonzero_places(const Call& c) {
  const Array a = to_array(c[0]);
  const Array places = to_array(np("stack", {nonzero_indices(at_least(a, 1)), 1}));
  return a.rank() == 0 ? slice_along(places, 1, 0, 0) : places;
}

Value unique(const Call& c) {
  const Array given = to_array(c[0]);
  if (c.has("axis")) {
    to_axis(c["axis"], given.rank());
    if (given.rank() > 1) unsupported("np.unique along an axis");
  }
  const Array a = flatten(given).stored("tmp");
  const bool needs_places = to_flag(c["return_index"]) || to_flag(c["return_inverse"]);
  const Array places = needs_places ? to_array(np("argsort", {a})).stored("places") : a;
  const Array keys =
      needs_places
          ? a.gather(a.shape(), [&](const Index& i) { return Index{places.at(i)}; }).stored("keys")
          : to_array(np("sort", {a})).stored("keys");
  const bool joins_nan = to_flag(c["equal_nan"]);
  const Array starts = Array::lazy(Type::Bool, a.shape(), [&](const Index& i) {
    const Expr earlier = keys.at({max(i[0] - 1, 0)});
    const Expr differs = ne(earlier, keys.at(i));
    return either(eq(i[0], 0), joins_nan ? both(differs, negation(is_nan(earlier))) : differs);
  });
  const Array first = true_indices(starts)[0];
  const auto of_first = [&](const Array& all) {
    return all.gather(first.shape(), [first](const Index& i) { return Index{first.at(i)}; });
  };
  Tuple results{{of_first(keys)}};
  if (to_flag(c["return_index"])) results.items.emplace_back(of_first(places));
  if (to_flag(c["return_inverse"])) {
    const Array groups = accumulate(Op::Add, starts.cast(Type::Int64), 0);
    const Array inverse = Array::allocate(Type::Int64, a.shape());
    code().map(a.shape(), [&](const Index& i) { inverse.put({places.at(i)}, groups.at(i) - 1); });
    results.items.emplace_back(reshape(inverse, given.shape()));
  }
  if (to_flag(c["return_counts"])) {
    results.items.emplace_back(Array::lazy(Type::Int64, first.shape(), [=](const Index& i) {
      const Expr next = i[0] + 1;
      return if_else(lt(next, first.extent(0)), first.at({next}), a.extent(0)) - first.at(i);
    }));
  }
  return results.items.size() == 1 ? results.items[0] : results;
}

}  // namespace

Builtins searching_builtins() {
  using C = const Call&;
  constexpr int method = Builtin::Method;
  const std::string sorting = "a, axis=-1, kind=None, *, stable=None";
  return {
      {"numpy.sort", sorting, [](C c) { return sorted(c, false); }},
      {"ndarray.sort", sorting,
       [](C c) {
         assign(to_array(c[0]).stored(), sorted(c, false));
         return Value();
       }},
      {"numpy.argsort", sorting, [](C c) { return sorted(c, true); }, method},
      {"numpy.searchsorted", "a, v, side='left', sorter=None", search_sorted, method},
      {"numpy.digitize", "x, bins, right=False", digitize},
      {"numpy.isin", "element, test_elements, *, invert=False", is_in},
      {"numpy.nonzero", "a", [](C c) { return nonzero_indices(c[0]); }, method},
      {"numpy.flatnonzero", "a",
       [](C c) { return true_indices(flatten(to_array(c[0], Type::Bool)))[0]; }},
      {"numpy.argwhere", "a", nonzero_places},
      {"numpy.unique",
       "ar, return_index=False, return_inverse=False, return_counts=False, axis=None, *, "
       "equal_nan=True",
       unique},
  };
}

}  // namespace treadle::python
