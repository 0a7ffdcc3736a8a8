#include "treadle/runtime/index_space.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "runtime/data/sparsity.h"
#include "treadle/runtime/errors.h"

namespace treadle::runtime {
namespace {

/// A rectangle of a set, or one that is cut out of it.
struct SignedRect : Rect {
  bool is_hole = false;
};

/// The union along dimension 0 of those of one sign, which are sorted.
std::vector<Rect> joined_runs(std::span<const SignedRect> rects, bool holes) {
  std::vector<Rect> runs;
  for (const SignedRect& rect : rects) {
    if (rect.is_hole != holes) continue;
    if (runs.empty() || (rect.lo[0] > runs.back().hi[0] && rect.lo[0] - 1 > runs.back().hi[0])) {
      runs.push_back({rect.rank, {rect.lo[0]}, {rect.hi[0]}});
    }
    runs.back().hi[0] = std::max(runs.back().hi[0], rect.hi[0]);
  }
  return runs;
}

std::vector<Rect> runs_less_holes(std::vector<Rect> runs, std::span<const Rect> holes) {
  if (holes.empty()) return runs;
  std::vector<Rect> left;
  auto hole = holes.begin();
  for (Rect run : runs) {
    for (; hole != holes.end() && hole->lo[0] <= run.hi[0]; ++hole) {
      if (hole->lo[0] > run.lo[0]) left.push_back({run.rank, run.lo, {hole->lo[0] - 1}});
      run.lo[0] = std::max(run.lo[0], hole->hi[0] + 1);
      if (hole->hi[0] > run.hi[0]) break;
    }
    if (!run.empty()) left.push_back(run);
  }
  return left;
}

/// The union of rectangles less the holes, in dimensions 0 to `dim`, as rectangles that do not
/// overlap. They are sorted, the highest dimension first, and as long as can be, the lowest first.
std::vector<Rect> disjoint_union(std::vector<SignedRect> rects, int dim) {
  std::ranges::sort(rects, {}, [&](const Rect& rect) { return rect.lo[dim]; });
  if (dim == 0) return runs_less_holes(joined_runs(rects, false), joined_runs(rects, true));

  // Sweep along `dim`. Between two ends of rectangles, the cross-section stays the same.
  std::vector<Rect> result;
  std::vector<SignedRect> active;
  std::vector<Rect> last_section;
  std::int64_t start = 0;
  for (auto next = rects.begin(); next != rects.end() || !active.empty();) {
    if (active.empty() && next->lo[dim] != start) {
      start = next->lo[dim];
      last_section.clear();
    }
    for (; next != rects.end() && next->lo[dim] == start; ++next) active.push_back(*next);
    std::int64_t end = next != rects.end() ? next->lo[dim] - 1 : INT64_MAX;
    for (const Rect& rect : active) end = std::min(end, rect.hi[dim]);

    std::vector<Rect> section = disjoint_union(active, dim - 1);
    const bool continues = section == last_section;
    if (!continues) result.insert(result.end(), section.begin(), section.end());
    for (Rect& rect : std::span(result).last(section.size())) {
      if (!continues) rect.lo[dim] = start;
      rect.hi[dim] = end;
    }
    last_section = std::move(section);
    std::erase_if(active, [&](const Rect& rect) { return rect.hi[dim] == end; });
    if (end < INT64_MAX) start = end + 1;
  }
  return result;
}

std::vector<Rect> union_less(int rank, std::span<const Rect> rects, std::span<const Rect> holes) {
  std::vector<SignedRect> all;
  all.reserve(rects.size() + holes.size());
  for (const bool is_hole : {false, true}) {
    for (const Rect& rect : is_hole ? holes : rects) {
      rect.validate();
      if (rect.rank != rank) {
        throw InvalidArgument(fmt::format("the rectangle {} is not of rank {}", rect.text(), rank));
      }
      if (rect.volume() > 0) all.push_back({rect, is_hole});
    }
  }
  return disjoint_union(std::move(all), rank - 1);
}

/// Those that reach between `lo` and `hi` along `dim`. A space's rectangles that share the higher
/// dimensions are equal or apart in it, and in order.
std::span<const Rect> meeting(std::span<const Rect> rects, int dim, const Point& lo,
                              const Point& hi) {
  const auto first =
      std::ranges::partition_point(rects, [&](const Rect& r) { return r.hi[dim] < lo[dim]; });
  return {first, std::partition_point(first, rects.end(),
                                      [&](const Rect& r) { return r.lo[dim] <= hi[dim]; })};
}

}  // namespace

std::vector<Rect> disjoint_rects(int rank, std::span<const Rect> rects) {
  std::vector<SignedRect> all;
  for (const Rect& rect : rects) {
    if (!rect.empty()) all.push_back({rect});
  }
  return disjoint_union(std::move(all), rank - 1);
}

Rect Rect::sized(std::initializer_list<std::int64_t> extents) {
  Rect rect{static_cast<int>(extents.size())};
  for (int d = 0; d < std::min(rect.rank, max_dimensions); ++d) rect.hi[d] = extents.begin()[d] - 1;
  rect.validate();
  return rect;
}

bool Rect::contains(const Point& point) const {
  for (int d = 0; d < max_dimensions; ++d) {
    if (point[d] < lo[d] || point[d] > hi[d]) return false;
  }
  return true;
}

bool Rect::contains(const Rect& other) const {
  return rank == other.rank && (other.empty() || (contains(other.lo) && contains(other.hi)));
}

double Rect::rough_volume() const {
  double points = empty() ? 0 : 1;
  for (int d = 0; d < rank; ++d) points *= double(std::uint64_t(hi[d]) - std::uint64_t(lo[d])) + 1;
  return points;
}

Rect Rect::intersection(const Rect& other) const {
  Rect both{rank};
  for (int d = 0; d < max_dimensions; ++d) {
    both.lo[d] = std::max(lo[d], other.lo[d]);
    both.hi[d] = std::min(hi[d], other.hi[d]);
  }
  return both;
}

Rect Rect::hull(const Rect& other) const {
  Rect either{rank};
  for (int d = 0; d < max_dimensions; ++d) {
    either.lo[d] = std::min(lo[d], other.lo[d]);
    either.hi[d] = std::max(hi[d], other.hi[d]);
  }
  return either;
}

std::string Rect::text() const {
  const auto dims = static_cast<std::size_t>(std::clamp(rank, 1, max_dimensions));
  return fmt::format("({}) to ({})", fmt::join(std::span(lo).first(dims), ", "),
                     fmt::join(std::span(hi).first(dims), ", "));
}

void Rect::validate() const {
  constexpr std::int64_t limit = (std::int64_t{1} << 62) - 1;
  if (rank < 1 || rank > max_dimensions) {
    throw InvalidArgument(
        fmt::format("a rectangle has 1 to {} dimensions, not {}", max_dimensions, rank));
  }
  std::int64_t points = 1;
  for (int d = 0; d < max_dimensions; ++d) {
    if (d >= rank && (lo[d] != 0 || hi[d] != 0)) {
      throw InvalidArgument(fmt::format("a rectangle of rank {} has a coordinate {}", rank, d));
    }
    if (std::min(lo[d], hi[d]) == INT64_MIN || std::max(lo[d], hi[d]) == INT64_MAX ||
        (lo[d] < hi[d] && std::uint64_t(hi[d]) - std::uint64_t(lo[d]) >= limit) ||
        __builtin_mul_overflow(points, extent(d), &points) || points > limit) {
      throw InvalidArgument(fmt::format("the rectangle {} is too large", text()));
    }
  }
}

IndexSpace::IndexSpace(const Rect& rect) : bounds_(rect) { rect.validate(); }

IndexSpace::IndexSpace(int rank, std::vector<Rect> rects) : IndexSpace(Rect{rank, {}, {-1}}) {
  rects = union_less(rank, rects, {});
  if (rects.empty()) return;
  bounds_ = rects[0];
  for (const Rect& rect : rects) bounds_ = bounds_.hull(rect);
  if (rects.size() == 1) return;
  auto sparsity = std::make_shared<Sparsity>();
  for (const Rect& rect : rects) {
    sparsity->volume += rect.volume();
    if (sparsity->volume >> 62 != 0) throw InvalidArgument("the index space is too large");
  }
  sparsity->rects = std::move(rects);
  sparsity_ = std::move(sparsity);
}

std::span<const Rect> IndexSpace::rects() const {
  return sparsity_ ? std::span(sparsity_->rects)
                   : std::span(&bounds_, bounds_.volume() > 0 ? 1 : 0);
}

std::int64_t IndexSpace::volume() const { return sparsity_ ? sparsity_->volume : bounds_.volume(); }

IndexSpace IndexSpace::difference(const IndexSpace& other) const {
  return {bounds_.rank, union_less(bounds_.rank, rects(), other.rects())};
}

IndexSpace IndexSpace::intersection(const IndexSpace& other) const {
  if (bounds_.rank != other.bounds_.rank) throw InvalidArgument("the index spaces differ in rank");
  if (!other.dense()) return dense() ? other.intersection(*this) : difference(difference(other));
  return within(other.bounds_);
}

IndexSpace IndexSpace::within(const Rect& rect) const {
  if (rect.contains(bounds_)) return *this;
  if (const Rect both = bounds_.intersection(rect); dense() && !both.empty()) return both;
  std::vector<Rect> clipped;
  for (const Rect& own : meeting(rects(), bounds_.rank - 1, rect.lo, rect.hi)) {
    if (const Rect part = own.intersection(rect); !part.empty()) clipped.push_back(part);
  }
  return {bounds_.rank, std::move(clipped)};
}

bool IndexSpace::contains(const Point& point) const {
  std::span<const Rect> left = rects();
  for (int d = max_dimensions - 1; d >= 0; --d) left = meeting(left, d, point, point);
  return !left.empty();
}

}  // namespace treadle::runtime
