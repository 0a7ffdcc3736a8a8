// Programs lay external instances over their own arrays by these rules, so they are Realm's to the
// byte: groups follow one another, with only the padding that alignment needs.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "realm/inst_layout.h"
#include "realm/spaces.h"
#include "runtime/sizes.h"

namespace Realm {

using namespace detail;

namespace {

size_t checked_product(size_t a, size_t b) {
  size_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product >> 62 != 0)
    refuse("the layout is too large");
  return product;
}

std::vector<FieldID> ids_by_offset(const std::vector<size_t>& sizes) {
  std::vector<FieldID> ids(sizes.size());
  std::exclusive_scan(sizes.begin(), sizes.end(), ids.begin(), size_t{0});
  return ids;
}

void add_field(InstanceLayoutConstraints& constraints, FieldID id, size_t size, size_t block_size) {
  if (block_size != 1 || constraints.field_groups.empty()) constraints.field_groups.emplace_back();
  constraints.field_groups.back().push_back({id, false, 0, size, size});
}

void add_group(Shape& shape, const InstanceLayoutConstraints::FieldGroup& group,
               const std::vector<Box>& covering, std::span<const int> order) {
  size_t record = 0;
  size_t alignment = 1;
  for (const auto& field : group) {
    const size_t own = std::max<size_t>(field.alignment, 1);
    const size_t offset = field.fixed_offset ? field.offset : rt::round_up(record, own);
    shape.fields.push_back({field.field_id, int(shape.lists.size()), offset, int(field.size)});
    record = std::max(record, offset + field.size);
    alignment = std::lcm(alignment, own);
  }
  shape.alignment = std::lcm(shape.alignment, alignment);
  std::vector<Piece>& pieces = shape.lists.emplace_back();
  for (const Box& box : covering) {
    const size_t start = rt::round_up(shape.bytes, alignment);
    Piece& piece = pieces.emplace_back(Piece{box, PieceLayoutTypes::AffineLayoutType, start, {}});
    size_t stride = rt::round_up(record, alignment);
    for (const int dim : order) {
      piece.strides[dim] = stride;
      piece.origin -= size_t(box.lo[dim]) * stride;
      stride = checked_product(stride, native(box).extent(dim));
    }
    shape.bytes = checked_product(start + stride, 1);
  }
}

std::string text_of(const Piece& piece) {
  const bool affine = piece.type == PieceLayoutTypes::AffineLayoutType;
  return fmt::format("{} {} ({}){}", native(piece.bounds).text(),
                     affine ? "by" : "in a CUDA array at",
                     fmt::join(std::span(piece.strides).first(piece.bounds.rank), ", "),
                     affine ? fmt::format(" from {}", ptrdiff_t(piece.origin)) : "");
}

}  // namespace

Shape detail::lay_out(const Space& space, const std::vector<Box>* covering,
                      const InstanceLayoutConstraints& constraints, const int* dim_order) {
  const std::span order(dim_order, space.bounds.rank);
  if (!std::ranges::is_permutation(
          order, std::span<const int>(std::array{0, 1, 2, 3}).first(order.size())))
    refuse(fmt::format("the order ({}) does not list each dimension once", fmt::join(order, ", ")));
  std::vector<Box> boxes =
      covering != nullptr ? *covering : std::vector{wrapped(native(space).bounds())};
  std::erase_if(boxes, [](const Box& box) { return native(box).empty(); });

  Shape shape{.space = space, .alignment = 32};
  for (const auto& group : constraints.field_groups) add_group(shape, group, boxes, order);
  std::ranges::sort(shape.fields, {}, &FieldPlace::id);
  const auto twice = std::ranges::adjacent_find(shape.fields, {}, &FieldPlace::id);
  if (twice != shape.fields.end()) refuse(fmt::format("the layout has field {} twice", twice->id));
  return shape;
}

InstanceLayoutConstraints::InstanceLayoutConstraints(const std::vector<FieldID>& field_ids,
                                                     const std::vector<size_t>& field_sizes,
                                                     size_t block_size) {
  if (field_ids.size() != field_sizes.size()) refuse("a layout needs one size for each field");
  for (size_t i = 0; i < field_ids.size(); ++i)
    add_field(*this, field_ids[i], field_sizes[i], block_size);
}

InstanceLayoutConstraints::InstanceLayoutConstraints(const std::map<FieldID, size_t>& field_sizes,
                                                     size_t block_size) {
  for (const auto& [id, size] : field_sizes) add_field(*this, id, size, block_size);
}

InstanceLayoutConstraints::InstanceLayoutConstraints(const std::vector<size_t>& field_sizes,
                                                     size_t block_size)
    : InstanceLayoutConstraints(ids_by_offset(field_sizes), field_sizes, block_size) {}

InstanceLayoutGeneric::InstanceLayoutGeneric(const Shape& shape)
    : bytes_used(shape.bytes), alignment_reqd(shape.alignment) {
  for (const FieldPlace& field : shape.fields)
    fields[field.id] = {field.list, field.offset, field.size};
}

Shape InstanceLayoutGeneric::erased() const {
  Shape shape{.bytes = bytes_used, .alignment = alignment_reqd};
  for (const auto& [id, field] : fields)
    shape.fields.push_back({id, field.list_idx, field.rel_offset, field.size_in_bytes});
  return shape;
}

void InstanceLayoutGeneric::print(std::ostream& out) const {
  const Shape shape = erased();
  out << fmt::format("layout of {} bytes, aligned to {}", shape.bytes, shape.alignment);
  for (const FieldPlace& field : shape.fields)
    out << fmt::format("; field {}: {} bytes at {} in list {}", field.id, field.size, field.offset,
                       field.list);
  for (size_t i = 0; i < shape.lists.size(); ++i) {
    for (const Piece& piece : shape.lists[i])
      out << fmt::format("; list {}: {}", i, text_of(piece));
  }
}

std::ostream& operator<<(std::ostream& out, const InstanceLayoutGeneric& layout) {
  layout.print(out);
  return out;
}

std::ostream& operator<<(std::ostream& out, const InstanceLayoutPieceBase& piece) {
  return out << text_of(piece.erased());
}

}  // namespace Realm
