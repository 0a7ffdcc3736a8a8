#pragma once

#include <functional>
#include <memory>
#include <string>

#include "frontend/python/core/value.h"
#include "ir/stmt.h"

namespace treadle::python {

using Index = Exprs;
/// The element at an index. It emits nothing, so it may be called inside a Map.
using Element = std::function<Expr(const Index&)>;
using IndexMap = std::function<Index(const Index&)>;
/// Axes, or a permutation of them.
using Axes = std::vector<int>;

/// Where an array lies: its element `i` is the buffer's `origin + sum(i[d] * steps[d])`.
struct Place {
  ir::Buffer buffer;
  ir::Layout layout;  ///< The buffer's.
  Index origin;
  std::vector<Index> steps;
  bool read_only = false;
  /// Op::Real or Op::Imag, if it is that part of the buffer's complex elements.
  std::optional<Op> part;

  Index index(const Index& i) const;
};

/// The rows that a mask picks, before they are packed together. While all arrays of an expression
/// have one mask, it is a predicate and nothing is packed.
struct Selection {
  Exprs shape;  ///< The mask's.
  Element mask;
  /// Takes an index into the mask, followed by one into the array's other axes.
  Element element;
};

/// An array: a view of a buffer, or one that is lazy, whose elements are computed where they are
/// read. A lazy array is stored when it gets a name, and before memory changes.
class Array {
 public:
  static constexpr Kind kind = Kind::Array;
  struct Data;

  /// `order` lists the axes of its future buffer, outermost first; by default as in C.
  static Array lazy(Type type, Exprs shape, Element element, Axes order = {});
  /// Lazy, and its first extent is count_true() of the mask.
  static Array selected(Type type, Exprs shape, Selection selection);
  /// New and uninitialised.
  static Array allocate(Type type, Exprs shape, const Axes& order = {}, std::string name = {});
  static Array whole(const ir::Buffer& buffer, ir::Layout layout, bool read_only = false,
                     std::optional<Op> part = {});
  static Array placed(Exprs shape, Place place);

  Type type() const;
  const Exprs& shape() const;
  int rank() const { return static_cast<int>(shape().size()); }
  const Expr& extent(int axis) const { return shape()[axis]; }
  Expr size() const { return product(shape()); }
  /// Its axes by falling stride in this call: NumPy's order "K".
  Axes order() const;
  /// Whether both are one Python object.
  bool same_as(const Array& other) const { return data_ == other.data_; }

  /// For reading each element about once, before memory changes. Call it outside any Map.
  Element reader() const;
  /// As reader(), if the array is the unpacked choice of a mask.
  const Selection* selection() const;
  /// Its elements at an affine map of new indices. It shares memory, if it has any yet.
  Array view(Exprs shape, const IndexMap& map) const;
  /// A lazy array of its elements at any map of new indices.
  Array gather(Exprs shape, IndexMap map) const;
  /// A lazy array of `function` of each element.
  Array map(Type type, std::function<Expr(const Expr&)> function) const;
  Array cast(Type type) const;
  Array copy(Axes order = {}) const;

  bool is_stored() const;
  bool is_selected() const;
  /// Computes it now, unless it is stored.
  const Array& stored(const std::string& name = {}) const;
  /// These store it first.
  const Place& place() const;
  ir::View strided() const;
  /// As strided(), but of a copy if it is a part of complex elements, which no View can be.
  ir::View in_memory() const;
  Array read_only() const;
  /// A view of the real or the imaginary parts of a complex array.
  Array complex_part(Op which) const;

  /// These are for a stored array, and may stand in a Map.
  Expr at(const Index& i) const;
  void put(const Index& i, const Expr& value, std::optional<Op> atomic = {}) const;
  /// Stands ahead of each write that the user's program could see.
  void prepare_write() const;

  /// A view that stands for `whole.flat`, whose subscripts go by their own rules.
  Array as_flat_of(const Array& whole) const;
  /// Null unless it is such a view.
  const Array* flat_of() const;

  /// Whether a value that has no identity of its own may be this very object.
  bool has_unknown_aliases() const;
  void add_unknown_alias() const;

 private:
  explicit Array(std::shared_ptr<Data> data) : data_(std::move(data)) {}
  friend void store_pending();

  std::shared_ptr<Data> data_;
};

/// Computes the lazy arrays that nothing has read yet.
void store_pending();
/// How many elements of a mask are true. Equal masks give one expression.
Expr count_true(const Exprs& shape, const Element& mask);
/// Calls `body` in a Scan, with each index where the mask is true and its rank among those.
void for_each_true(const Exprs& shape, const Element& mask,
                   FunctionRef<void(const Index&, const Expr&)> body);

/// Small helpers for indices and shapes.
Index with(Index i, int axis, const Expr& value);
Index without(Index i, int axis);
Index inserted(Index i, int axis, const Expr& value);
Index joined(Index a, const Index& b);
/// The entries from `begin` up to `end`, or to the last.
Index part(const Index& i, size_t begin, size_t end = SIZE_MAX);
Index picked(const Index& i, const Axes& axes);
/// Row-major.
Index unravel(Expr position, const Exprs& shape);
Expr ravel(const Index& i, const Exprs& shape);
/// 0, 1, ..., count - 1.
Axes first_axes(int count);
/// rank - 1, ..., 1, 0: Fortran's order.
Axes reversed_axes(int rank);
/// Where each axis stands in a permutation.
Axes inverse(const Axes& permutation);

}  // namespace treadle::python
