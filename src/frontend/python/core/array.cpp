#include "frontend/python/core/array.h"

#include <fmt/core.h>
#include <treadle/abi.h>

#include <algorithm>

#include "frontend/python/core/program.h"
#include "frontend/python/core/state.h"
#include "ir/evaluate.h"

namespace treadle::python {

struct Array::Data {
  Type type;
  Exprs shape;
  // It has one of these three.
  std::optional<Place> place;
  Element element;
  std::optional<Selection> selection;

  Axes order;
  SourceLocation where;
  bool read = false;  ///< Lazy, and now a part of something else.
  bool unknown_aliases = false;
  std::optional<Array> flat_of;
};

namespace {

std::shared_ptr<Array::Data> new_array_data(Type type, Exprs shape) {
  if (shape.size() > TR_MAX_RANK) {
    refuse(fmt::format("cannot compile an array of more than {} dimensions", int{TR_MAX_RANK}),
           "Merge some of its axes.");
  }
  auto data = std::make_shared<Array::Data>(Array::Data{type, std::move(shape)});
  data->where = code().location();
  return data;
}

Index unit_index(size_t rank, size_t axis) {
  return with(Index(rank, 0), static_cast<int>(axis), 1);
}

/// The axes by falling stride, as NumPy sorts them: one of extent 1 or stride 0 has no say.
Axes order_by_strides(const ir::Layout& layout) {
  std::vector<std::pair<int64_t, int>> ranked;
  Axes order = first_axes(static_cast<int>(layout.shape.size()));
  for (const int axis : order) {
    const auto stride = hinted_value(layout.strides[axis]);
    if (!stride) return order;
    if (*stride == 0 || hinted_value(layout.shape[axis]) == 1) continue;
    ranked.emplace_back(-std::abs(*stride), axis);
  }
  auto sorted = ranked;
  std::ranges::sort(sorted);
  for (size_t k = 0; k < ranked.size(); ++k) order[ranked[k].second] = sorted[k].second;
  return order;
}

}  // namespace

Index Place::index(const Index& i) const {
  Index result = origin;
  for (size_t d = 0; d < i.size(); ++d) {
    for (size_t k = 0; k < result.size(); ++k) {
      if (steps[d][k].integer() != 0) result[k] = result[k] + i[d] * steps[d][k];
    }
  }
  return result;
}

Array Array::lazy(Type type, Exprs shape, Element element, Axes order) {
  const auto data = new_array_data(type, std::move(shape));
  data->element = std::move(element);
  data->order = std::move(order);
  state().pending.push_back(data);
  return Array(data);
}

Array Array::selected(Type type, Exprs shape, Selection selection) {
  const Array array = lazy(type, std::move(shape), {});
  array.data_->selection = std::move(selection);
  return array;
}

Array Array::allocate(Type type, Exprs shape, const Axes& order, std::string name) {
  const ir::Buffer buffer(name.empty() ? state().target : std::move(name), type,
                          static_cast<int>(shape.size()));
  ir::Layout layout = ir::Layout::dense(order.empty() ? shape : picked(shape, order));
  if (!order.empty()) layout = {std::move(shape), picked(layout.strides, inverse(order))};
  emit({ir::Allocate{buffer, layout}, code().location()});
  return whole(buffer, std::move(layout));
}

Array Array::whole(const ir::Buffer& buffer, ir::Layout layout, bool read_only,
                   std::optional<Op> part) {
  const size_t rank = layout.shape.size();
  Place place{buffer, layout, Index(rank, 0), {}, read_only, part};
  for (size_t d = 0; d < rank; ++d) place.steps.push_back(unit_index(rank, d));
  return placed(std::move(layout.shape), std::move(place));
}

Array Array::placed(Exprs shape, Place place) {
  const auto data = new_array_data(
      place.part ? part_type(place.buffer.type()) : place.buffer.type(), std::move(shape));
  data->place = std::move(place);
  return Array(data);
}

Type Array::type() const { return data_->type; }
const Exprs& Array::shape() const { return data_->shape; }
bool Array::is_stored() const { return data_->place.has_value(); }
bool Array::is_selected() const { return data_->selection.has_value(); }
bool Array::has_unknown_aliases() const { return data_->unknown_aliases; }
void Array::add_unknown_alias() const { data_->unknown_aliases = true; }

Axes Array::order() const {
  if (rank() > 1 && is_stored()) return order_by_strides(strided().layout);
  return data_->order.empty() ? first_axes(rank()) : data_->order;
}

Element Array::reader() const {
  data_->read = true;
  if (data_->element) return data_->element;
  return [array = stored()](const Index& i) { return array.at(i); };
}

const Selection* Array::selection() const {
  if (!data_->selection) return nullptr;
  data_->read = true;
  return &*data_->selection;
}

Array Array::view(Exprs shape, const IndexMap& map) const {
  const size_t count = shape.size();
  Place moved{.origin = map(Index(count, 0))};
  for (size_t d = 0; d < count; ++d) {
    Index step = map(unit_index(count, d));
    for (size_t k = 0; k < step.size(); ++k) step[k] = step[k] - moved.origin[k];
    moved.steps.push_back(std::move(step));
  }
  if (data_->element) {
    // The strides that it would have give the view its order.
    const Axes own = order();
    const ir::Layout ranks{{},
                           picked(ir::Layout::dense(Exprs(rank(), 1024)).strides, inverse(own))};
    ir::Layout layout{shape, {}};
    for (const Index& step : moved.steps) layout.strides.push_back(ranks.offset(step));
    return lazy(
        type(), std::move(shape),
        [read = reader(), moved](const Index& i) { return read(moved.index(i)); },
        rank() <= 6 ? order_by_strides(layout) : Axes{});
  }
  Place place = this->place();
  Place linear = place;
  linear.origin.assign(place.origin.size(), 0);
  place.origin = place.index(moved.origin);
  place.steps.clear();
  for (const Index& step : moved.steps) place.steps.push_back(linear.index(step));
  return placed(std::move(shape), std::move(place));
}

Array Array::gather(Exprs shape, IndexMap map) const {
  return lazy(type(), std::move(shape),
              [read = reader(), map = std::move(map)](const Index& i) { return read(map(i)); });
}

Array Array::map(Type type, std::function<Expr(const Expr&)> function) const {
  const auto after = [&](Element read) -> Element {
    return [read = std::move(read), function](const Index& i) { return function(read(i)); };
  };
  if (const Selection* rows = selection()) {
    return selected(type, shape(), {rows->shape, rows->mask, after(rows->element)});
  }
  return lazy(type, shape(), after(reader()), order());
}

Array Array::cast(Type type) const {
  if (type == this->type()) return *this;
  return map(type, [type](const Expr& x) { return ir::cast(type, x); });
}

Array Array::copy(Axes order) const { return lazy(type(), shape(), reader(), std::move(order)); }

const Array& Array::stored(const std::string& name) const {
  if (is_stored()) return *this;
  const At at(data_->where);
  const Array result = allocate(type(), shape(), data_->order, name);
  if (const std::optional<Selection>& rows = data_->selection) {
    for_each_true(rows->shape, rows->mask, [&](const Index& i, const Expr& row) {
      code().map(part(shape(), 1), [&](const Index& j) {
        result.put(joined({row}, j), rows->element(joined(i, j)));
      });
    });
  } else {
    code().map(shape(), [&](const Index& i) { result.put(i, data_->element(i)); });
  }
  data_->place = result.place();
  data_->element = {};
  data_->selection.reset();
  return *this;
}

// NOLINTNEXTLINE(bugprone-unchecked-optional-access): stored() sets it.
const Place& Array::place() const { return *stored().data_->place; }

ir::View Array::strided() const {
  const Place& where = place();
  ir::View view{where.buffer, where.layout.offset(where.origin), {shape(), {}}};
  for (const Index& step : where.steps) view.layout.strides.push_back(where.layout.offset(step));
  return view;
}

ir::View Array::in_memory() const { return place().part ? copy().strided() : strided(); }

Array Array::complex_part(Op which) const {
  if (!is_stored())
    return map(part_type(type()), [which](const Expr& z) { return ir::apply(which, {z}); });
  Place where = place();
  where.part = which;
  return placed(shape(), std::move(where));
}

Array Array::read_only() const {
  Place where = place();
  where.read_only = true;
  return placed(shape(), std::move(where));
}

Array Array::as_flat_of(const Array& whole) const {
  Array flat = placed(shape(), place());
  flat.data_->flat_of = whole;
  return flat;
}

const Array* Array::flat_of() const { return data_->flat_of ? &*data_->flat_of : nullptr; }

Expr Array::at(const Index& i) const {
  ensure(is_stored(), "a lazy array has no elements to load");
  const Place& where = place();
  const Expr element = load(where.buffer, where.index(i));
  return where.part ? ir::apply(*where.part, {element}) : element;
}

void Array::put(const Index& i, const Expr& value, std::optional<Op> atomic) const {
  ensure(is_stored(), "a lazy array has no elements to store");
  const Place& where = place();
  const Index index = where.index(i);
  Expr whole = value;
  if (where.part) {
    const Expr other =
        ir::apply(where.part == Op::Real ? Op::Imag : Op::Real, {load(where.buffer, index)});
    whole = ir::apply(Op::MakeComplex,
                      where.part == Op::Real ? Exprs{value, other} : Exprs{other, value});
  }
  code().add(ir::Store{where.buffer, index, whole, atomic});
}

void Array::prepare_write() const {
  if (place().read_only) fail("ValueError", "assignment destination is read-only");
  store_pending();
  state().counted.clear();
  state().snapshots.write(place().buffer);
}

void store_pending() {
  for (const auto& weak : std::exchange(state().pending, {})) {
    if (const auto data = weak.lock(); data && !data->read) Array(data).stored("tmp");
  }
}

}  // namespace treadle::python
