// Means, spreads and quantiles.

#include <cmath>

#include "frontend/python/core/program.h"
#include "frontend/python/language/containers.h"
#include "frontend/python/language/operators.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/indexing.h"
#include "frontend/python/numpy/reductions.h"
#include "frontend/python/numpy/shapes.h"
#include "frontend/python/numpy/ufuncs.h"

namespace treadle::python {
namespace {

/// The elements that a mean or a variance is about.
class Sample {
 public:
  Sample(const Call& c, bool skips_nan, bool read_twice) : values_(to_array(c[0])) {
    result_type_ = to_type(c["dtype"], inexact(values_.type()));
    axes_ = to_axes(c["axis"], values_.rank());
    const bool is_masked = c.has("where") && integer_of(c["where"]) != 1;
    if ((read_twice || skips_nan) && !values_.is_selected()) values_.stored("tmp");
    if (is_masked) counted_ = broadcast_to(to_array(c["where"], Type::Bool), values_.shape());
    if (skips_nan) {
      const Value numbers = np("logical_not", {np("isnan", {values_})});
      counted_ =
          to_array(counted_ ? np("logical_and", {*counted_, numbers}) : numbers).stored("tmp");
    }
    values_ = values_.cast(result_type_ == Type::Float16 ? Type::Float32 : inexact(result_type_));
  }

  Array mean() const { return average(values_, 0); }

  Array variance(const Value& lost) const {
    const Array mean = this->mean().stored("mean");
    // Without the kept axes, a centre broadcasts over the rows of a mask, which stay unpacked.
    const bool leads = axes_ == first_axes(static_cast<int>(axes_.size()));
    const Array squares = elementwise(
        part_type(values_.type()), {values_, leads ? mean : with_kept_axes(mean, axes_)},
        [](const Exprs& x) { return squared_size(minus(x[0], x[1])); });
    return average(squares, lost);
  }

  Value finish(const Array& result, const Call& c) const {
    const Type type = is_complex(result.type()) ? result_type_ : part_type(result_type_);
    return finish_reduction(result.cast(type), axes_, c);
  }

 private:
  Array average(const Array& terms, const Value& lost) const {
    const Array total =
        reduce(Op::Add, counted_ ? to_array(np("where", {*counted_, terms, 0})) : terms, axes_);
    Value count = counted_ ? Value(reduce(Op::Add, counted_->cast(Type::Int64), axes_))
                           : Value(product(picked(terms.shape(), axes_)));
    if (integer_of(lost) != 0) count = np("maximum", {count - lost, 0});
    const Array divisor = to_array(count).cast(terms.type());
    return elementwise(terms.type(), {total, divisor},
                       [](const Exprs& x) { return divided(x[0], x[1]); });
  }

  Array values_;
  std::optional<Array> counted_;
  Axes axes_;
  Type result_type_;
};

Builtin mean_row(const std::string& name) {
  const bool skips_nan = name.starts_with("nan");
  const auto run = [skips_nan](const Call& c) {
    const Sample sample(c, skips_nan, false);
    return sample.finish(sample.mean(), c);
  };
  return {"numpy." + name, "a, axis=None, dtype=None, out=None, keepdims=False, *, where=True", run,
          skips_nan ? 0 : Builtin::Method};
}

Builtin spread_row(const std::string& name) {
  const bool skips_nan = name.starts_with("nan");
  const auto run = [skips_nan, takes_root = name.ends_with("std")](const Call& c) {
    const Sample sample(c, skips_nan, true);
    Array result = sample.variance(c["ddof"]);
    // nanvar gives NaN where var gives infinity.
    if (skips_nan && integer_of(c["ddof"]) != 0) {
      result = result.map(result.type(), [](const Expr& x) {
        return select(is_infinite(x), constant(x.type(), NAN), x);
      });
    }
    return sample.finish(takes_root ? to_array(np("sqrt", {result})) : result, c);
  };
  return {"numpy." + name,
          "a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, where=True", run,
          skips_nan ? 0 : Builtin::Method};
}

Value weighted_mean(const Call& c) {
  const Keywords how{{"axis", c["axis"]}, {"keepdims", c["keepdims"]}};
  if (!c.has("weights")) return np("mean", {c[0]}, how);
  const Array a = to_array(c[0]);
  Array weights = to_array(c["weights"]);
  weights = weights.cast(inexact(promote(a.type(), weights.type()))).stored("weights");
  if (weights.rank() != a.rank()) {
    if (!c.has("axis"))
      fail("TypeError", "Axis must be specified when shapes of a and weights differ.");
    const Axes axes = to_axes(c["axis"], a.rank());
    if (std::ssize(axes) != weights.rank())
      fail("ValueError",
           "Shape of weights must be consistent with shape of a along specified axis.");
    Axes order = other_axes(axes, a.rank());
    order.insert(order.end(), axes.begin(), axes.end());
    weights = transpose(at_least(weights, a.rank()), inverse(order));
  }
  const Array total = to_array(np("sum", {weights}, how)).stored("total");
  check_all(total.cast(Type::Bool), "ZeroDivisionError",
            "Weights sum to zero, can't be normalized");
  return np("sum", {a * weights}, how) / total;
}

/// The call's "fweights" or "aweights", checked to suit `count` observations.
Array observation_weights(const Call& c, const char* keyword, const Expr& count) {
  const std::string name = keyword;
  const Array w = to_array(c[keyword]).cast(Type::Float64).stored("weights");
  if (name == "fweights") {
    check_all(to_array(np("equal", {w, np("rint", {w})})), "TypeError", "fweights must be integer");
  }
  if (w.rank() != 1) fail("RuntimeError", {"cannot handle multidimensional {}", {name}});
  check(eq(w.extent(0), count), "RuntimeError", {"incompatible numbers of samples and {}", {name}});
  check_all(to_array(np("logical_not", {np("less", {w, 0})})), "ValueError",
            {"{} cannot be negative", {name}});
  return w;
}

/// The products of the rows of both, over the degrees of freedom.
Value mean_products(const Array& centred, const Array& weighted, const Value& freedom) {
  const Array other = transpose(weighted, {1, 0});
  const Value products =
      np("matmul", {centred, is_complex(other.type()) ? np("conjugate", {other}) : other});
  return np("squeeze", {products * np("divide", {1, np("maximum", {freedom, 0})})});
}

/// Of the rows of `x`, with `lost` degrees of freedom.
Value weighted_covariance(const Call& c, const Array& x, const Value& lost) {
  const auto weights = [&](const char* keyword) {
    return c.has(keyword) ? observation_weights(c, keyword, x.extent(1))
                          : filled({x.extent(1)}, constant(Type::Float64, 1));
  };
  const Array frequency = weights("fweights");
  const Array importance = weights("aweights");
  const Array w = to_array(frequency * importance).stored("weights");
  const Value mean = np("average", {x, 1}, {{"weights", w}, {"keepdims", true}});
  const Array centred = to_array(x - mean).stored("centred");
  const Value total = np("sum", {w});
  const Value freedom = total - lost * np("sum", {w * importance}) / total;
  return mean_products(centred, to_array(centred * w), freedom);
}

Value covariance(const Call& c) {
  const auto variables = [&](const Value& given) {
    const Array a = to_array(given);
    if (a.rank() > 2) fail("ValueError", "m has more than 2 dimensions");
    return a.rank() == 2 && !to_flag(c["rowvar"]) ? transpose(a, {1, 0}) : at_least(a, 2);
  };
  Array x = variables(c[0]);
  if (c.has("y")) x = concatenate({x, variables(c["y"])}, 0);
  x = x.stored("tmp").cast(promote(x.type(), Type::Float64));
  const Value lost = c.has("ddof") ? c["ddof"] : to_flag(c["bias"]) ? 0 : 1;
  if (c.has("fweights") || c.has("aweights")) return weighted_covariance(c, x, lost);
  const Array centred = to_array(x - np("mean", {x, 1}, {{"keepdims", true}})).stored("centred");
  return mean_products(centred, centred, x.extent(1) - lost);
}

Value correlation(const Call& c) {
  const Array all = to_array(np("cov", {c[0], c["y"], c["rowvar"]})).stored("covariance");
  if (all.rank() == 0) return all / all;
  const Array spread =
      to_array(np("sqrt", {np("real", {diagonal(all, 0, 0, 1)})})).stored("spread");
  const Value scaled = all / expand_dims(spread, 1) / spread;
  return is_complex(all.type()) ? scaled : np("clip", {scaled, -1, 1});
}

/// The reduced axes as one, last and sorted.
Array sorted_along(const Array& a, const Axes& axes) {
  Axes order = other_axes(axes, a.rank());
  const Exprs shape = joined(picked(a.shape(), order), {product(picked(a.shape(), axes))});
  order.insert(order.end(), axes.begin(), axes.end());
  return to_array(np("sort", {reshape(transpose(a, order), shape)})).stored("sorted");
}

/// By linear interpolation, or for the median by the mean of the middle two.
Value quantiles(const Call& c, const Value& fractions, bool skips_nan) {
  const Array a = to_array(c[0]);
  const Axes axes = to_axes(c["axis"], a.rank());
  const bool is_median = fractions.is_none();
  const Type type = is_median ? inexact(a.type()) : inexact(promote({a, fractions}));
  const Array q = to_array(is_median ? 0.5 : fractions, Type::Float64).stored("q");
  const auto real = [](double x) { return constant(Type::Float64, x); };
  check_all(q.map(Type::Bool, [&](const Expr& x) { return both(le(real(0), x), le(x, real(1))); }),
            "ValueError", "Quantiles must be in the range [0, 1]");
  const Array sorted = sorted_along(a, axes);
  const Expr n = sorted.shape().back();
  if (!is_median && !skips_nan)
    check(lt(0, n), "IndexError", "index -1 is out of bounds for axis 0 with size 0");
  const Array numbers =
      sorted.map(Type::Int64, [](const Expr& x) { return cast(Type::Int64, negation(is_nan(x))); });
  const Element count = reduce(Op::Add, numbers, {sorted.rank() - 1}).reader();
  const auto element = [=](const Index& i) {
    const Index line = part(i, q.rank());
    const Expr last = count(line) - 1;
    const Expr position = q.at(part(i, 0, q.rank())) * cast(Type::Float64, last);
    const Expr below = cast(Type::Int64, position);
    const Expr low = cast(type, sorted.at(joined(line, {below})));
    const Expr t = cast(type, position - cast(Type::Float64, below));
    const Expr high = cast(type, sorted.at(joined(line, {min(below + 1, last)})));
    const Expr half = constant(type, 0.5);
    const Expr value = is_median ? select(nonzero(t), (low + high) * half, low)
                                 : select(lt(t, half), low + (high - low) * t,
                                          high - (high - low) * (constant(type, 1) - t));
    return if_else(both(le(0, last), skips_nan ? ir::boolean(true) : eq(last, n - 1)), value,
                   constant(type, NAN));
  };
  Axes lost = axes;
  for (int& axis : lost) axis += q.rank();
  return finish_reduction(
      Array::lazy(type, joined(q.shape(), without(sorted.shape(), sorted.rank() - 1)), element),
      lost, c);
}

}  // namespace

Builtins statistics_builtins() {
  using C = const Call&;
  Builtins rows{
      mean_row("mean"),
      mean_row("nanmean"),
      spread_row("var"),
      spread_row("nanvar"),
      spread_row("std"),
      spread_row("nanstd"),
      {"numpy.average", "a, axis=None, weights=None, *, keepdims=False", weighted_mean},
      {"numpy.ptp", "a, axis=None, *, keepdims=False",
       [](C c) {
         const Array a = to_array(c[0]).stored("tmp");
         const Keywords how{{"axis", c["axis"]}, {"keepdims", c["keepdims"]}};
         return np("max", {a}, how) - np("min", {a}, how);
       }},
      {"numpy.cov", "m, y=None, rowvar=True, bias=False, ddof=None, fweights=None, aweights=None",
       covariance},
      {"numpy.corrcoef", "x, y=None, rowvar=True", correlation},
  };
  for (const bool skips : {false, true}) {
    const std::string prefix = skips ? "numpy.nan" : "numpy.";
    const std::string rest = "axis=None, *, keepdims=False";
    rows.push_back({prefix + "median", "a, " + rest, [=](C c) { return quantiles(c, {}, skips); }});
    rows.push_back(
        {prefix + "quantile", "a, q, " + rest, [=](C c) { return quantiles(c, c[1], skips); }});
    rows.push_back({prefix + "percentile", "a, q, " + rest, [=](C c) {
                      return quantiles(c, (c[1].is<Number>() ? c[1] : to_array(c[1])) / 100, skips);
                    }});
  }
  return rows;
}

}  // namespace treadle::python
