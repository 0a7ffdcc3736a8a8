#include "frontend/python/numpy/broadcast.h"

#include <algorithm>

#include "frontend/python/core/program.h"
#include "frontend/python/numpy/convert.h"

namespace treadle::python {
namespace {

bool is_one(const Expr& extent) { return decide(eq(extent, 1)) == true; }

/// The extent that two broadcast to, and whether they do.
std::pair<Expr, Expr> broadcast_extent(const Expr& a, const Expr& b) {
  const Expr yes = ir::boolean(true);
  if (a == b || b.integer() == 1) return {a, yes};
  if (a.integer() == 1) return {b, yes};
  if (expect(eq(a, b))) return {b.constant() != nullptr ? b : a, yes};
  if (is_one(b)) return {a, yes};
  if (is_one(a)) return {b, yes};
  return {simplified(proves(ne(b, 1)) ? b : select(eq(a, 1), b, a)),
          either(eq(a, b), either(eq(a, 1), eq(b, 1)))};
}

/// The operand whose mask all those of full rank share, if there is one.
const Array* shared_selection(const Arrays& operands, int rank) {
  const Array* first = nullptr;
  for (const Array& operand : operands) {
    if (operand.rank() < rank || rank == 0) continue;
    if (!operand.is_selected() || (first && first->shape() != operand.shape())) return nullptr;
    first = &operand;
  }
  return first;
}

Element combined(std::vector<Element> readers, std::function<Expr(const Exprs&)> function) {
  return [readers = std::move(readers), function = std::move(function)](const Index& i) {
    Exprs elements;
    for (const Element& read : readers) elements.push_back(read(i));
    return function(elements);
  };
}

}  // namespace

Axes common_order(const Arrays& operands, int rank) {
  const auto is_long = [](const Expr& extent) { return extent.integer() != 1; };
  Axes order;
  for (const Array& operand : operands) {
    if (rank < 2 || std::ranges::count_if(operand.shape(), is_long) < 2) continue;
    if (operand.rank() != rank || (!order.empty() && operand.order() != order)) return {};
    order = operand.order();
  }
  return order;
}

Exprs broadcast_shape(const std::vector<Exprs>& shapes, const char* exception) {
  Exprs result;
  Expr fits = ir::boolean(true);
  for (const Exprs& shape : shapes) {
    if (shape.size() > result.size())
      result.insert(result.begin(), shape.size() - result.size(), 1);
    for (size_t d = 0; d < shape.size(); ++d) {
      Expr& extent = result[result.size() - shape.size() + d];
      const auto [common, agrees] = broadcast_extent(extent, shape[d]);
      extent = common;
      fits = both(fits, agrees);
    }
  }
  if (fits.is_true()) return result;
  Message message = "operands could not be broadcast together with shapes";
  for (const Exprs& shape : shapes) {
    message.append(" ");
    message.append(shape);
  }
  check(fits, exception, message);
  for (const Expr& extent : result) assume_extent(extent);
  return result;
}

Element broadcast_reader(const Array& array, const Exprs& shape) {
  if (array.shape() == shape) return array.reader();
  const size_t lead = shape.size() - array.rank();
  // Where an extent may or may not be 1, the last index along it.
  Exprs last(array.rank());
  bool repeats =
      std::ranges::any_of(part(shape, 0, lead), [](const Expr& n) { return n.integer() != 1; });
  for (int d = 0; d < array.rank(); ++d) {
    const Expr& extent = array.extent(d);
    if (proves(eq(extent, shape[lead + d])) || proves(ne(extent, 1))) continue;
    last[d] = simplified(extent - 1);
    if (proves(eq(extent, 1))) last[d] = 0;
    repeats |= last[d].integer() == 0;
  }
  if (array.rank() == 0) return [value = only_element(array).expr](const Index&) { return value; };
  if (repeats) array.stored("tmp");
  return [read = array.reader(), lead, last](const Index& i) {
    Index own = part(i, lead);
    for (size_t d = 0; d < own.size(); ++d) {
      if (last[d]) own[d] = last[d].integer() == 0 ? 0 : min(own[d], last[d]);
    }
    return read(own);
  };
}

Array fitted(const Array& array, const Exprs& shape) {
  const int extra = array.rank() - static_cast<int>(shape.size());
  Expr fits = ir::boolean(true);
  for (int d = 0; d < array.rank(); ++d) {
    const Expr& extent = array.extent(d);
    const Expr wanted = d < extra ? 1 : shape[d - extra];
    if (expect(eq(extent, wanted)) || is_one(extent)) continue;
    fits = both(fits, either(eq(extent, wanted), eq(extent, 1)));
  }
  check(fits, "ValueError",
        {"could not broadcast input array from shape {} into shape {}", {array.shape(), shape}});
  if (extra <= 0) return array;
  return array.view(part(array.shape(), extra),
                    [&](const Index& i) { return joined(Index(extra, 0), i); });
}

Array elementwise(Type type, const Arrays& operands, std::function<Expr(const Exprs&)> function) {
  std::vector<Exprs> shapes;
  for (const Array& operand : operands) shapes.push_back(operand.shape());
  const Exprs shape = broadcast_shape(shapes);
  const int rank = static_cast<int>(shape.size());
  std::vector<Element> readers;
  const Array* masked = shared_selection(operands, rank);
  if (masked == nullptr || masked->shape() != shape) {
    const Axes order = common_order(operands, rank);
    for (const Array& operand : operands) readers.push_back(broadcast_reader(operand, shape));
    return Array::lazy(type, shape, combined(readers, std::move(function)), order);
  }
  Selection rows = *masked->selection();
  const Exprs unpacked = joined(rows.shape, part(shape, 1));
  for (const Array& operand : operands) {
    readers.push_back(operand.rank() == rank ? operand.selection()->element
                                             : broadcast_reader(operand, unpacked));
  }
  rows.element = combined(readers, std::move(function));
  return Array::selected(type, shape, rows);
}

Path path_through_memory(const Arrays& operands, int rank) {
  Path path{common_order(operands, rank)};
  for (int axis = 0; axis < rank; ++axis) {
    const auto falls = [&](const Array& operand) {
      const int own = axis - (rank - operand.rank());
      if (own < 0 || operand.extent(own).integer() == 1) return true;
      return operand.is_stored() && decide(le(operand.strided().layout.strides[own], 0)) == true;
    };
    if (std::ranges::all_of(operands, falls)) path.backwards.push_back(axis);
  }
  return path;
}

void check_all(const Array& holds, const std::string& exception, const Message& message) {
  if (holds.rank() == 0) return check(only_element(holds).expr, exception, message);
  const Element read = holds.reader();
  code().map(holds.shape(), [&](const Index& i) { code().add(message.check(read(i), exception)); });
}

void assign(const Array& target, const Array& source) {
  Array value = fitted(source, target.shape()).cast(target.type());
  if (value.rank() != 0)
    value = value.copy(value.rank() == target.rank() ? target.order() : Axes()).stored("tmp");
  const Element read = broadcast_reader(value, target.shape());
  const Expr scalar = value.rank() == 0 ? let("tmp", read(Index(target.rank(), 0))) : Expr();
  target.prepare_write();
  code().map(target.shape(), [&](const Index& i) { target.put(i, scalar ? scalar : read(i)); });
}

}  // namespace treadle::python
