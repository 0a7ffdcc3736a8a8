// Cutting an index space into parts, and covering it with few rectangles.
#include <algorithm>
#include <numeric>
#include <queue>

#include "runtime/data/sparsity.h"
#include "treadle/runtime/errors.h"
#include "treadle/runtime/index_space.h"

namespace treadle::runtime {
namespace {

/// Appends the points of `rect` that are numbered from `first` to before `end`, with dimension 0
/// the fastest. Above `dim`, it is one point thick.
void append_numbered(const Rect& rect, int dim, std::int64_t first, std::int64_t end,
                     std::vector<Rect>& parts) {
  const std::int64_t layer = rect.volume() / rect.extent(dim);
  while (first < end) {
    const std::int64_t whole = first % layer == 0 ? (end - first) / layer : 0;
    Rect slab = rect;
    slab.lo[dim] += first / layer;
    slab.hi[dim] = slab.lo[dim] + std::max<std::int64_t>(whole, 1) - 1;
    const std::int64_t start = first - first % layer;
    const std::int64_t stop = std::min(end, start + slab.volume());
    whole > 0 ? parts.push_back(slab)
              : append_numbered(slab, dim - 1, first - start, stop - start, parts);
    first = stop;
  }
}

/// Some of a space's rectangles, and the plane between them that sheds the most of their hull.
struct RectCluster {
  explicit RectCluster(std::span<Rect> members) : members(members) {
    std::vector<Rect> tails(members.size());
    for (int d = 0; d < members[0].rank; ++d) {
      sort_along(d);
      std::partial_sum(members.rbegin(), members.rend(), tails.rbegin(),
                       [](const Rect& a, const Rect& b) { return a.hull(b); });
      hull = tails[0];
      Rect head = members[0];
      for (std::size_t i = 1; i < members.size(); head = head.hull(members[i++])) {
        const double shed =
            std::max(0.0, hull.rough_volume() - head.rough_volume() - tails[i].rough_volume());
        // Among equals, the middle one keeps the work from growing with the square.
        if (head.hi[d] >= tails[i].lo[d] || shed < gain || (shed == gain && i > members.size() / 2))
          continue;
        gain = shed;
        dim = d;
        cut = i;
      }
    }
  }

  void sort_along(int d) const {
    std::ranges::sort(members, {}, [&](const Rect& rect) { return rect.lo[d]; });
  }

  bool operator<(const RectCluster& other) const { return gain < other.gain; }

  std::span<Rect> members;
  Rect hull;
  double gain = -1;  ///< Stays so if no plane parts them.
  int dim = 0;
  std::size_t cut = 0;
};

}  // namespace

std::size_t total_weight(std::span<const std::size_t> weights) {
  std::size_t total = 0;
  for (const std::size_t weight : weights) {
    if (__builtin_add_overflow(total, weight, &total))
      throw InvalidArgument("the weights of a split sum to 2^64 or more");
  }
  if (total == 0) throw InvalidArgument("a split needs a weight above 0");
  return total;
}

std::vector<IndexSpace> IndexSpace::split(std::span<const std::size_t> weights) const {
  __extension__ using Wide = unsigned __int128;
  const std::size_t total = total_weight(weights);
  std::vector<IndexSpace> parts;
  auto rect = rects().begin();
  std::int64_t rect_start = 0;
  std::int64_t taken = 0;
  std::size_t so_far = 0;
  for (const std::size_t weight : weights) {
    so_far += weight;
    const auto end = static_cast<std::int64_t>(Wide(volume()) * so_far / total);
    std::vector<Rect> part;
    while (taken < end) {
      const std::int64_t stop = std::min(end, rect_start + rect->volume());
      append_numbered(*rect, bounds_.rank - 1, taken - rect_start, stop - rect_start, part);
      taken = stop;
      if (taken == rect_start + rect->volume()) rect_start += rect++->volume();
    }
    parts.emplace_back(bounds_.rank, std::move(part));
  }
  return parts;
}

std::vector<Rect> covering(std::vector<Rect> rects, std::size_t most) {
  if (most == 0) throw InvalidArgument("a covering needs a rectangle");
  if (rects.size() <= most) return rects;
  std::priority_queue<RectCluster> clusters;
  clusters.emplace(rects);
  while (clusters.size() < most && clusters.top().gain >= 0) {
    const RectCluster best = clusters.top();
    clusters.pop();
    best.sort_along(best.dim);
    clusters.emplace(best.members.first(best.cut));
    clusters.emplace(best.members.subspan(best.cut));
  }
  std::vector<Rect> hulls;
  for (; !clusters.empty(); clusters.pop()) hulls.push_back(clusters.top().hull);
  std::ranges::sort(hulls, {},
                    [](const Rect& r) { return Point{r.lo[3], r.lo[2], r.lo[1], r.lo[0]}; });
  return hulls;
}

}  // namespace treadle::runtime
