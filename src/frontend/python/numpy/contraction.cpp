#include "frontend/python/numpy/contraction.h"

#include <algorithm>

#include "frontend/python/core/program.h"
#include "frontend/python/core/state.h"
#include "frontend/python/numpy/indexing.h"
#include "frontend/python/numpy/reductions.h"
#include "frontend/python/numpy/shapes.h"
#include "frontend/python/numpy/ufuncs.h"
#include "ir/evaluate.h"

namespace treadle::python {
namespace {

/// The entries of `i`, which are labelled `known`, that `labels` name.
Index by_labels(const Index& i, const std::string& known, const std::string& labels) {
  Index result;
  for (const char label : labels) result.push_back(i[known.find(label)]);
  return result;
}

/// Extents that nothing is known of are taken as large.
double typical(const Expr& extent) {
  return static_cast<double>(hinted_value(extent).value_or(256));
}

/// Whether the library is worth its call.
bool wants_gemm(Type type, const Expr& m, const Expr& n, const Expr& k, bool batched) {
  if (!is_inexact(type)) return false;
  return std::min({typical(m), typical(n), typical(k)}) > 1 &&
         typical(m) * typical(n) * typical(k) > (batched ? 32768 : 4096);
}

/// In a loop, the compiler may find one large product in the sums of many small ones. If it does
/// not, it calls the library for each that is worth it.
bool is_small_in_loop(Type type, const Expr& m, const Expr& n, const Expr& k) {
  constexpr double small = 1 << 24;
  const double work = typical(m) * typical(n) * typical(k);
  return !state().loops.empty() && type != Type::Float16 && (work <= small || typical(k) <= 16);
}

/// Then their product may be one that the library makes exactly symmetric.
bool share_a_buffer(const Array& a, const Array& b) {
  return a.is_stored() && b.is_stored() && a.place().buffer == b.place().buffer;
}

bool is_transpose(const ir::View& a, const ir::View& b) {
  const auto reversed = [](const Exprs& entries) { return Exprs{entries[1], entries[0]}; };
  return a.layout.shape.size() == 2 && a.buffer == b.buffer && a.offset == b.offset &&
         b.layout == ir::Layout{reversed(a.layout.shape), reversed(a.layout.strides)};
}

/// As in NumPy, a matrix times its transpose is exactly symmetric, and costs half.
Array library_product(const Array& left, const Array& right) {
  const ir::View a = left.in_memory();
  const ir::View b = right.in_memory();
  Array c = Array::allocate(left.type(), with(left.shape(), left.rank() - 1, right.shape().back()));
  if (left.type() == Type::Float16 || !is_transpose(a, b)) {
    code().add(ir::Library{"gemm", {c.strided()}, {a, b}});
    return c;
  }
  code().add(ir::Library{"syrk", {c.strided()}, {a}});
  return c.gather(c.shape(), [](const Index& i) { return Index{max(i[0], i[1]), min(i[0], i[1])}; })
      .stored("symmetric");
}

}  // namespace

bool has_label(const std::string& labels, char label) {
  return labels.find(label) != std::string::npos;
}

std::string labels_where(const std::string& labels, FunctionRef<bool(char)> test) {
  std::string kept;
  for (const char label : labels) {
    if (test(label) && !has_label(kept, label)) kept += label;
  }
  return kept;
}

Array arranged(const Labelled& x, const std::string& labels) {
  if (labels == x.labels) return x.array;
  return x.array.view(by_labels(x.array.shape(), x.labels, labels),
                      [&](const Index& i) { return by_labels(i, labels, x.labels); });
}

Array contract(const std::vector<Labelled>& operands, const std::string& out, Type type) {
  std::string all;
  Exprs extents;
  for (const Labelled& x : operands) {
    all += x.labels;
    extents = joined(extents, x.array.shape());
  }
  const auto shape_of = [&](const std::string& labels) { return by_labels(extents, all, labels); };
  const std::string summed = labels_where(all, [&](char c) { return !has_label(out, c); });

  if (operands.size() == 2) {
    const std::string& a = operands[0].labels;
    const std::string& b = operands[1].labels;
    const auto in_both = [&](char c) { return has_label(a, c) && has_label(b, c); };
    const std::string batch = labels_where(out, in_both);
    const std::string rows = labels_where(out, [&](char c) { return !has_label(b, c); });
    const std::string columns = labels_where(out, [&](char c) { return !has_label(a, c); });
    const Expr m = product(shape_of(rows));
    const Expr n = product(shape_of(columns));
    const Expr k = product(shape_of(summed));
    if (std::ranges::all_of(summed, in_both) && wants_gemm(type, m, n, k, !batch.empty()) &&
        (!is_small_in_loop(type, m, n, k) ||
         share_a_buffer(operands[0].array, operands[1].array))) {
      const auto matrices = [&](const Labelled& x, const std::string& labels, const Exprs& shape) {
        return reshape(arranged({x.array.cast(type), x.labels}, batch + labels),
                       joined(shape_of(batch), shape))
            .stored("tmp");
      };
      const Array left = matrices(operands[0], rows + summed, {m, k});
      const Array right = matrices(operands[1], summed + columns, {k, n});
      const Array result = library_product(left, right);
      const std::string made = batch + rows + columns;
      return arranged({reshape(result, shape_of(made)), made}, out);
    }
  }

  const std::string known = out + summed;
  std::vector<std::pair<Element, std::string>> readers;
  for (const Labelled& x : operands) {
    const std::string lacked = labels_where(known, [&](char c) { return !has_label(x.labels, c); });
    if (product(shape_of(lacked)).integer() != 1 && x.array.rank() > 0) x.array.stored("tmp");
    // As in NumPy, a sum's products are not rounded to float16.
    const bool widens = type == Type::Float16 && !summed.empty();
    readers.emplace_back(x.array.cast(type).cast(widens ? Type::Float32 : type).reader(), x.labels);
  }
  const auto term = [readers, known](const Index& i) {
    Expr result;
    for (const auto& [read, labels] : readers) {
      const Expr factor = read(by_labels(i, known, labels));
      result = result ? times(result, factor) : factor;
    }
    return result;
  };
  if (summed.empty()) return Array::lazy(type, shape_of(out), term);
  return reduce_over(Op::Add, type, shape_of(out), shape_of(summed),
                     [&](const Index& i, const Index& k) { return term(joined(i, k)); });
}

std::string letters(char first, int count) {
  std::string labels;
  for (int k = 0; k < count; ++k) labels += static_cast<char>(first + k);
  return labels;
}

}  // namespace treadle::python
