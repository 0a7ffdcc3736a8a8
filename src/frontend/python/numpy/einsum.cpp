// The einsum of contraction.h.

#include <algorithm>
#include <map>
#include <stdexcept>

#include "frontend/python/core/program.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/contraction.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/shapes.h"
#include "frontend/python/numpy/subscripts.h"
#include "frontend/python/numpy/ufuncs.h"

namespace treadle::python {
namespace {

/// The operands with the labels that `text` gives them, and those of the result.
std::pair<std::vector<Labelled>, std::string> labelled_by(std::string_view text,
                                                          const Values& arrays) {
  std::vector<Labelled> operands;
  std::vector<int> ranks;
  for (const Value& value : arrays) {
    operands.push_back({to_array(value)});
    ranks.push_back(operands.back().array.rank());
  }
  try {
    const Subscripts subscripts = parse_subscripts(text, ranks);
    for (size_t k = 0; k < operands.size(); ++k) operands[k].labels = subscripts.inputs[k];
    return {operands, subscripts.output};
  } catch (const std::invalid_argument& error) {
    fail("ValueError", {"{}", {error.what()}});
  }
}

/// Takes the diagonals, and broadcasts the axes of one label to agree.
void align_operands(std::vector<Labelled>& operands) {
  std::map<char, Expr> extents;
  for (const auto& [array, labels] : operands) {
    for (int d = 0; d < array.rank(); ++d) {
      const Expr first = array.extent(static_cast<int>(labels.find(labels[d])));
      check(eq(first, array.extent(d)), "ValueError",
            "the dimensions of a repeated subscript do not match");
      Expr& extent = extents.try_emplace(labels[d], 1).first->second;
      extent = broadcast_shape({{extent}, {array.extent(d)}})[0];
    }
  }
  for (Labelled& x : operands) {
    Exprs shape;
    for (const char label : x.labels) shape.push_back(extents[label]);
    x.array = stretched(x.array, shape);
    const std::string distinct = labels_where(x.labels, [](char) { return true; });
    x = {arranged(x, distinct), distinct};
  }
}

/// The subscripts that a list of integers and ellipses stands for.
std::string sublist_labels(const Value& sublist) {
  constexpr int64_t alphabet = 26;
  std::string labels;
  for (const Value& item : items_of(sublist)) {
    if (const auto* object = item.as<Object>();
        object != nullptr && object->object.is(nb::ellipsis())) {
      labels += "...";
      continue;
    }
    const int64_t k = constant_of(to_index(item), "a subscript");
    if (k < 0 || k >= 2 * alphabet)
      fail("ValueError", "subscript is not within the valid range [0, 52)");
    labels += static_cast<char>(k < alphabet ? 'A' + k : 'a' + k - alphabet);
  }
  return labels;
}

/// The subscripts and the operands, from either form of the call.
std::pair<std::string, Values> einsum_arguments(const Call& c) {
  Values given = items_of(c["operands"]);
  if (given.empty() || text_of(c[0])) return {to_text(c[0]), given};
  given.insert(given.begin(), c[0]);
  std::string text;
  Values arrays;
  for (size_t k = 0; k + 1 < given.size(); k += 2) {
    arrays.push_back(given[k]);
    if (k > 0) text += ',';
    text += sublist_labels(given[k + 1]);
  }
  if (given.size() % 2 == 1) text.append("->").append(sublist_labels(given.back()));
  return {text, arrays};
}

}  // namespace

Value einsum(const Call& c) {
  const auto [text, arrays] = einsum_arguments(c);
  auto [operands, out] = labelled_by(text, arrays);
  align_operands(operands);
  Type type = operands[0].array.type();
  std::string all;
  for (const Labelled& x : operands) {
    type = promote(type, x.array.type());
    all += x.labels;
  }
  type = to_type(c["dtype"], type);
  if (operands.size() == 1 && out.size() == all.size() && !c.has("dtype")) {
    return deliver(from_array(arranged(operands[0], out)), c["out"], "einsum");
  }
  // Two at a time from the left, where that sums something away.
  while (operands.size() > 2) {
    std::string needed = out;
    for (size_t k = 2; k < operands.size(); ++k) needed += operands[k].labels;
    const std::string kept = labels_where(operands[0].labels + operands[1].labels,
                                          [&](char x) { return has_label(needed, x); });
    if (kept.size() > std::max({operands[0].labels.size(), operands[1].labels.size(), out.size()}))
      break;
    operands[1] = {contract({operands[0], operands[1]}, kept, type), kept};
    operands.erase(operands.begin());
  }
  return deliver(from_array(contract(operands, out, type)), c["out"], "einsum");
}

}  // namespace treadle::python
