// Sparsity maps are the runtime's index spaces under a number. Other processes keep a copy.
#include "realm/spaces.h"

#include <fmt/format.h>

#include <numeric>
#include <optional>

#include "realm/report.h"
#include "realm/shared_record.h"
#include "realm/state.h"
#include "runtime/data/sparsity.h"

namespace Realm::detail {

struct SparsityRecord {
  rt::IndexSpace points;
  Readers readers;
  std::atomic<int> references{1};
  std::vector<Box> given;  ///< The program's rectangles, if they are apart, and no more than those.
  bool is_vast = false;    ///< Whether it has only `given`, which an index space could not hold.
  std::once_flag listed;
  std::vector<Box> boxes;
  std::once_flag accompanied;
  std::shared_ptr<void> companion;

  static auto members(auto& self) { return std::tie(self.points, self.given, self.is_vast); }
  static auto& all() { return State::get().sparsities; }
  static std::uint64_t home(realm_id_t id) { return owner_of(id); }
};

namespace {

using Sparsities = SharedRecords<SparsityRecord>;

Space empty_space(int rank) {
  Space space{{rank, {}, {}}, 0};
  std::fill_n(space.bounds.lo, rank, 1);
  return space;
}

realm_id_t add_map(std::shared_ptr<SparsityRecord> record) {
  const realm_id_t id = ID::make_sparsity(rt::own_rank, 0, rt::fresh_id()).id;
  SparsityRecord::all().add(id, std::move(record));
  return id;
}

Space as_space(const rt::IndexSpace& points, bool always_sparse = false) {
  Space space =
      points.volume() > 0 ? Space{wrapped(points.bounds()), 0} : empty_space(points.bounds().rank);
  if (points.dense() && !always_sparse) return space;
  const auto record = std::make_shared<SparsityRecord>();
  record->points = points;
  return {space.bounds, add_map(record)};
}

Space vast_space(const std::vector<rt::Rect>& apart, bool always_sparse) {
  const auto record = std::make_shared<SparsityRecord>();
  record->is_vast = true;
  rt::Rect bounds = apart[0];
  for (const rt::Rect& rect : apart) {
    bounds = bounds.hull(rect);
    record->given.push_back(wrapped(rect));
  }
  return {wrapped(bounds), always_sparse ? add_map(record) : 0};
}

/// The parts of the rectangles that lie within the bounds.
std::vector<rt::Rect> clipped_boxes(std::span<const Box> boxes, const Box& bounds) {
  std::vector<rt::Rect> parts;
  for (const Box& box : boxes) {
    const rt::Rect part = native(box).intersection(native(bounds));
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

double rough_total(std::span<const rt::Rect> rects) {
  double points = 0;
  for (const rt::Rect& rect : rects) points += rect.rough_volume();
  return points;
}

/// The result of a set operation. As on Realm, it has an input's map if that serves.
Space result_from(std::span<const Space> inputs, const rt::IndexSpace& points,
                  bool always_sparse = false) {
  const auto is_result = [&](const Space& input) {
    return input.sparsity == 0 && native(input.bounds) == points.bounds();
  };
  if (points.volume() == 0 || (points.dense() && std::ranges::any_of(inputs, is_result)))
    return as_space(points);
  for (const Space& input : inputs) {
    const Space shared{wrapped(points.bounds()), input.sparsity};
    if (input.sparsity == 0 || !std::ranges::equal(native(shared).rects(), points.rects()))
      continue;
    count_references(input.sparsity, 1, Event::NO_EVENT).wait();
    return shared;
  }
  return as_space(points, always_sparse);
}

rt::IndexSpace union_of(int rank, std::span<const Space> spaces) {
  std::vector<rt::Rect> rects;
  for (const Space& space : spaces) {
    const rt::IndexSpace points = native(space);
    rects.insert(rects.end(), points.rects().begin(), points.rects().end());
  }
  return {rank, std::move(rects)};
}

rt::Event change_references(const rt::Failure& failure, realm_id_t id, int change) {
  // The parts of a partition have maps of their own, but on Realm they share one, so programs are
  // loose in what they destroy.
  const auto record = SparsityRecord::all().find(id);
  if (failure || !record) return {};
  const int left = record->references += change;
  return left > 0 ? rt::Event{} : Sparsities::forget(id);
}

/// Slabs of a rectangle. It does not go through the runtime, whose coordinates have 62 bits.
Space slab(Space space, int dim, size_t before, size_t through, size_t total) {
  __extension__ using Wide = __int128;
  const Wide start = space.bounds.lo[dim];
  const Wide extent = space.bounds.hi[dim] - start + 1;
  const Wide first = start + extent * before / total;
  const Wide last = start + extent * through / total - 1;
  if (last < first) return empty_space(space.bounds.rank);
  space.bounds.lo[dim] = static_cast<long long>(first);
  space.bounds.hi[dim] = static_cast<long long>(last);
  return space;
}

int longest_dimension(const Box& box) {
  const auto span = [&](int d) { return size_t(box.hi[d]) - size_t(box.lo[d]); };
  int longest = 0;
  for (int d = 1; d < box.rank; ++d) {
    if (span(d) > span(longest)) longest = d;
  }
  return longest;
}

}  // namespace

rt::IndexSpace native(const Space& space) {
  if (native(space.bounds).empty()) return native(empty_space(space.bounds.rank).bounds);
  if (space.sparsity == 0) return native(space.bounds);
  const auto record = Sparsities::get(space.sparsity);
  if (record->is_vast) return {space.bounds.rank, clipped_boxes(record->given, space.bounds)};
  return record->points.within(native(space.bounds));
}

Space make_space(int rank, std::vector<Box> boxes, bool always_sparse) {
  always_sparse |= boxes.size() > 1;
  std::erase_if(boxes, [](const Box& box) { return native(box).empty(); });
  std::vector<rt::Rect> rects(boxes.size());
  std::ranges::transform(boxes, rects.begin(), [](const Box& box) { return native(box); });
  if (rough_total(rects) >= 0x1p61)
    return vast_space(rt::disjoint_rects(rank, rects), always_sparse);
  const rt::IndexSpace points(rank, rects);
  const Space space = as_space(points, always_sparse);
  size_t total = 0;
  for (const rt::Rect& rect : rects) total += rect.volume();
  if (total == size_t(points.volume()) && rank > 1 && !points.dense() &&
      boxes.size() <= points.rects().size())
    Sparsities::get(space.sparsity)->given = std::move(boxes);
  return space;
}

Space tighten(const Space& space) {
  const rt::IndexSpace points = native(space);
  return points.dense() ? as_space(points) : Space{wrapped(points.bounds()), space.sparsity};
}

size_t volume(const Space& space) {
  const auto record = Sparsities::get(space.sparsity);
  if (!record->is_vast) return native(space).volume();
  size_t total = 0;  // It wraps, as that of a rectangle does.
  for (const rt::Rect& part : clipped_boxes(record->given, space.bounds)) {
    size_t points = 1;
    for (int d = 0; d < part.rank; ++d) points *= size_t(part.hi[d]) - size_t(part.lo[d]) + 1;
    total += points;
  }
  return total;
}

bool contains_point(const Space& space, const Box& point) {
  const auto record = Sparsities::get(space.sparsity);
  return record->is_vast ? !clipped_boxes(record->given, point).empty()
                         : record->points.contains(native(point).lo);
}

bool overlaps(const Space& a, const Space& b) {
  if (a.sparsity == 0) return native(b).within(native(a.bounds)).volume() > 0;
  return b.sparsity == 0 ? overlaps(b, a) : native(a).intersection(native(b)).volume() > 0;
}

std::shared_ptr<const std::vector<Box>> rectangles(realm_id_t sparsity) {
  const auto record = Sparsities::get(sparsity);
  if (!record->given.empty()) return {record, &record->given};
  std::call_once(record->listed, [&] {
    for (const rt::Rect& rect : record->points.rects()) record->boxes.push_back(wrapped(rect));
  });
  return {record, &record->boxes};
}

void* sparsity_companion(realm_id_t sparsity, std::shared_ptr<void> (*make)(realm_id_t)) {
  const auto record = Sparsities::get(sparsity);
  std::call_once(record->accompanied, [&] { record->companion = make(sparsity); });
  return record->companion.get();
}

bool cover(const Space& space, size_t max_rects, int max_overhead, std::vector<Box>& covering) {
  const auto boxes = space.sparsity != 0 ? rectangles(space.sparsity)
                                         : std::make_shared<std::vector<Box>>(1, space.bounds);
  const std::vector<rt::Rect> parts = clipped_boxes(*boxes, space.bounds);
  const bool exact = max_rects == 0 || parts.size() <= max_rects;
  const std::vector<rt::Rect> rects = exact ? parts : rt::covering(parts, max_rects);
  for (const rt::Rect& rect : rects) covering.push_back(wrapped(rect));
  return exact || max_overhead < 0 ||
         100 * rough_total(rects) <= (100.0 + max_overhead) * rough_total(parts);
}

Space combine(SetOperation operation, const Space& a, const Space& b) {
  const std::array inputs{a, b};
  if (operation == SetOperation::unite) return result_from(inputs, union_of(a.bounds.rank, inputs));
  if (operation == SetOperation::intersect) return combine_all(operation, a.bounds.rank, {a, b});
  const Space overlap{wrapped(native(a.bounds).intersection(native(b.bounds))), b.sparsity};
  return result_from({&a, 1}, native(a).difference(native(overlap)));
}

Space combine_all(SetOperation operation, int rank, const std::vector<Space>& spaces) {
  if (spaces.empty()) return empty_space(rank);
  // As on Realm, such a union is dense only if it is one of its inputs, until it is tightened.
  if (operation == SetOperation::unite) return result_from(spaces, union_of(rank, spaces), true);
  rt::Rect bounds = native(spaces[0].bounds);
  for (const Space& space : spaces) bounds = bounds.intersection(native(space.bounds));
  if (bounds.empty()) return empty_space(rank);
  std::optional<rt::IndexSpace> common;
  for (const Space& space : spaces) {
    if (space.sparsity == 0) continue;
    const rt::IndexSpace points = native(Space{wrapped(bounds), space.sparsity});
    common = common ? common->intersection(points) : points;
  }
  return common ? result_from(spaces, *common) : Space{wrapped(bounds), 0};
}

std::vector<Space> split(const Space& space, size_t count, const std::vector<size_t>& weights,
                         size_t first, size_t end) {
  if (count == 0 || end > count || (!weights.empty() && weights.size() != count))
    refuse(fmt::format("a partition into {} parts has no part {}, or {} weights", count, end - 1,
                       weights.size()));
  const auto weight = [&](size_t i) { return weights.empty() ? 1 : weights[i]; };
  const size_t total = weights.empty() ? count : rt::total_weight(weights);
  size_t before =
      weights.empty() ? first : std::reduce(weights.begin(), weights.begin() + ptrdiff_t(first));

  std::vector<Space> parts;
  if (space.sparsity == 0 && !native(space.bounds).empty()) {
    const int dim = weights.empty() ? longest_dimension(space.bounds) : 0;
    for (size_t i = first; i < end; before += weight(i++))
      parts.push_back(slab(space, dim, before, before + weight(i), total));
    return parts;
  }
  // What comes before and after the wanted parts is one part each.
  std::vector<size_t> shares{before};
  for (size_t i = first; i < end; ++i) shares.push_back(weight(i));
  shares.push_back(total - std::reduce(shares.begin(), shares.end()));
  const std::vector<rt::IndexSpace> all = native(space).split(shares);
  for (size_t i = 1; i + 1 < all.size(); ++i) parts.push_back(as_space(all[i]));
  return parts;
}

Event partition_done(const ProfilingRequestSet& requests, Event wait_on) {
  return requests.empty() ? wait_on : reported(requests, native(wait_on));
}

Event fetch_sparsity(realm_id_t sparsity) {
  return sparsity == 0 ? Event::NO_EVENT : wrapped(Sparsities::fetch(sparsity));
}

bool has_sparsity(realm_id_t sparsity) {
  return sparsity == 0 || SparsityRecord::all().find(sparsity);
}

Event count_references(realm_id_t sparsity, int change, Event wait_on) {
  if (sparsity == 0) return Event::NO_EVENT;
  return wrapped_unless_done(
      rt::at_owner<change_references>(owner_of(sparsity), native(wait_on), sparsity, change));
}

}  // namespace Realm::detail
