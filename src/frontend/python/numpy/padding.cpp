#include "frontend/python/numpy/padding.h"

#include <array>
#include <map>

#include "frontend/python/core/program.h"
#include "frontend/python/flow/join.h"
#include "frontend/python/language/containers.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/indexing.h"
#include "frontend/python/numpy/reductions.h"
#include "frontend/python/numpy/shapes.h"
#include "frontend/python/numpy/ufuncs.h"
#include "library/pieces.h"

namespace treadle::python {
namespace {

/// What a number, a pair, or one of either for each axis says of one side of one axis.
Value of_side(const Value& given, int axis, int side) {
  if (as_number(given)) return given;
  const Values outer = items_of(given);
  if (outer.empty()) fail("ValueError", "the padding cannot be empty");
  const bool is_flat = as_number(outer[0]).has_value();
  const size_t wanted = is_flat ? side : axis;
  if (outer.size() > 1 && (wanted >= outer.size() || (is_flat && outer.size() > 2))) {
    fail("ValueError", "the padding cannot be broadcast to a pair for each axis");
  }
  return of_side(outer[outer.size() == 1 ? 0 : wanted], 0, side);
}

/// The position among `n` elements that one outside them copies.
Expr padding_source(const std::string& mode, const Expr& k, const Expr& n, bool is_before) {
  if (mode == "edge") return is_before ? 0 : n - 1;
  if (mode == "wrap") return simplified(mod(k, n));
  const Expr period = mode == "reflect" ? max(2 * n - 2, 1) : 2 * n;
  return simplified(
      min(mod(k, period), (mode == "reflect" ? period : period - 1) - mod(k, period)));
}

/// The function that a mode pads with, if it is a statistic.
const char* statistic_of(const std::string& mode) {
  static const std::map<std::string, const char*> functions{
      {"mean", "mean"}, {"median", "median"}, {"maximum", "max"}, {"minimum", "min"}};
  return functions.contains(mode) ? functions.at(mode) : nullptr;
}

/// Fills both ends of one axis of `line`, whose `known` elements start at `before`.
struct AxisPadder {
  const Call& call;
  const std::string& mode;
  Array line;
  int axis;
  Expr before;
  Expr known;

  void pad() const {
    if (mode != "constant") {
      check(either(lt(0, known), eq(line.extent(axis), 0)), "ValueError",
            {"can't extend empty axis {} using modes other than 'constant' or 'empty'", {axis}});
    }
    const bool is_odd = to_text(call["reflect_type"]) == "odd";
    if (is_odd && !expect(lt(max(width(0), width(1)), known))) return reflect_repeatedly();
    const auto fill_both = [&] {
      for (const int side : {0, 1}) fill(start(side), width(side), border(side, is_odd));
      return Value();
    };
    // An empty axis has no statistic, and needs none.
    branch(statistic_of(mode) != nullptr ? lt(0, known) : ir::boolean(true), fill_both,
           [] { return Value(); });
  }

  Element border(int side, bool is_odd) const {
    if (mode == "constant") return given(side);
    if (mode == "linear_ramp") return ramp(side);
    return statistic_of(mode) != nullptr ? statistic(side) : copy(side, is_odd);
  }

  Expr start(int side) const { return side == 0 ? 0 : before + known; }
  Expr width(int side) const { return side == 0 ? before : line.extent(axis) - start(side); }
  Expr edge(int side) const { return side == 0 ? before : before + known - 1; }
  Expr at(const Index& i, const Expr& position) const { return line.at(with(i, axis, position)); }

  void fill(const Expr& first, const Expr& count, const Element& element) const {
    code().map(with(line.shape(), axis, count),
               [&](const Index& i) { line.put(with(i, axis, first + i[axis]), element(i)); });
  }

  static Expr odd_image(const Expr& centre, const Expr& x) {
    const Type type = x.type() == Type::Bool ? Type::Int64 : x.type();
    return cast(x.type(), minus(plus(cast(type, centre), cast(type, centre)), cast(type, x)));
  }

  Element given(int side) const {
    Expr value = to_number(of_side(call["constant_values"], axis, side)).cast(line.type());
    return [value = std::move(value)](const Index&) { return value; };
  }

  Element copy(int side, bool is_odd) const {
    return [=, this](const Index& i) {
      const Expr outside = start(side) + i[axis] - before;
      const Expr source = at(i, before + padding_source(mode, outside, known, side == 0));
      return is_odd ? odd_image(at(i, edge(side)), source) : source;
    };
  }

  Element statistic(int side) const {
    const Expr length = call.has("stat_length")
                            ? min(to_shape(of_side(call["stat_length"], axis, side))[0], known)
                            : known;
    const Array sample = slice_along(line, axis, side == 0 ? before : start(1) - length, length);
    Value found = np(statistic_of(mode), {sample}, {{"axis", axis}, {"keepdims", true}});
    if (is_integer(line.type()) && is_float(to_array(found).type())) found = np("rint", {found});
    return [this, values = to_array(found).cast(line.type()).stored("statistic")](const Index& i) {
      return values.at(with(i, axis, 0));
    };
  }

  /// As np.linspace rounds, which shows once integers are rounded down.
  Element ramp(int side) const {
    const Type wide = promote(line.type(), Type::Float64);
    const Expr end = to_number(of_side(call["end_values"], axis, side)).cast(wide);
    const Array flat =
        slice_along(line, axis, edge(side), min(known, 1)).map(Type::Bool, [&](const Expr& x) {
          return eq(cast(wide, x), end);
        });
    const Expr any_flat = only_element(reduce(Op::Or, flat, first_axes(flat.rank()))).expr;
    return [=, this](const Index& i) {
      const Expr rise = cast(wide, at(i, edge(side))) - end;
      const Expr k = cast(wide, side == 0 ? i[axis] : width(side) - 1 - i[axis]);
      const Expr steps = cast(wide, width(side));
      const Expr value = select(any_flat, divided(k, steps) * rise, k * divided(rise, steps)) + end;
      return cast(line.type(), is_integer(line.type()) ? ir::apply(Op::Floor, {value}) : value);
    };
  }

  /// An odd reflection that is wider than the array reflects its own results, in whole periods.
  void reflect_repeatedly() const {
    const int skipped = mode == "reflect" ? 1 : 0;
    const Expr period = max(known - skipped, 1);
    const Expr total = line.extent(axis);
    const std::array open{code().cell("open", width(0)), code().cell("open", width(1))};
    code().loop("round", 0, library::doublings(total) + 1, [&](const Expr&) {
      const Exprs left{code().let("open", load(open[0])), code().let("open", load(open[1]))};
      const Expr most = max(floor_div(total - left[0] - left[1] - skipped, period) * period, 1);
      for (const int side : {0, 1}) {
        const Expr count = code().let("count", min(most, left[side]));
        const Expr centre = side == 0 ? left[0] : total - left[1] - 1;
        fill(side == 0 ? centre - count : centre + 1, count, [&](const Index& i) {
          const Expr inwards = side == 0 ? count - 1 - i[axis] + skipped : -i[axis] - skipped;
          return odd_image(at(i, centre), at(i, select(eq(known, 1), centre, centre + inwards)));
        });
        code().store(open[side], {}, left[side] - count);
      }
    });
  }
};

}  // namespace

Value padded(const Call& c) {
  const Array a = to_array(c[0]);
  if (!text_of(c["mode"])) unsupported("np.pad with a function for its mode");
  const std::string mode = to_text(c["mode"]);
  const bool reflects = mode == "reflect" || mode == "symmetric";
  if (!reflects && statistic_of(mode) == nullptr && mode != "constant" && mode != "edge" &&
      mode != "wrap" && mode != "linear_ramp" && mode != "empty") {
    fail("ValueError", {"mode '{}' is not supported", {mode}});
  }
  if ((to_text(c["reflect_type"]) == "odd" && !reflects) ||
      (c.has("stat_length") && statistic_of(mode) == nullptr)) {
    fail("ValueError", {"unsupported keyword arguments for mode '{}'", {mode}});
  }
  Exprs before;
  Exprs shape;
  for (int d = 0; d < a.rank(); ++d) {
    const Exprs widths = to_shape(Tuple{{of_side(c[1], d, 0), of_side(c[1], d, 1)}});
    before.push_back(widths[0]);
    shape.push_back(widths[0] + a.extent(d) + widths[1]);
  }
  // NumPy keeps Fortran's order, of an array that has no gaps.
  const Axes order = reversed_axes(a.rank());
  const bool keeps = a.rank() > 1 && a.order() == order &&
                     (!a.is_stored() || expect(is_contiguous(transpose(a, order))));
  const Array result = Array::allocate(a.type(), shape, keeps ? order : Axes());
  // The result's part that is filled so far: all along the axes before `axis`.
  const auto filled_up_to = [&](int axis) {
    Array known = result;
    for (int d = axis; d < a.rank(); ++d) known = slice_along(known, d, before[d], a.extent(d));
    return known;
  };
  const Element read = a.reader();
  code().map(a.shape(), [&, inner = filled_up_to(0)](const Index& i) { inner.put(i, read(i)); });
  for (int d = 0; d < a.rank() && mode != "empty"; ++d)
    AxisPadder{c, mode, filled_up_to(d + 1), d, before[d], a.extent(d)}.pad();
  return result;
}

}  // namespace treadle::python
