#include "runtime/copy/listed.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "runtime/data/instance.h"
#include "runtime/events/chain.h"
#include "runtime/handles.h"
#include "runtime/host/limits.h"
#include "treadle/runtime/block.h"
#include "treadle/runtime/errors.h"

namespace treadle::runtime {
namespace {

/// Calls `visit` with each point of a rectangle, dimension 0 fastest.
void for_each_point(const Rect& rect, FunctionRef<void(const Point&)> visit) {
  Point point = rect.lo;
  for (std::int64_t left = rect.volume(); left > 0; --left) {
    visit(point);
    for (int d = 0; d < rect.rank && point[d]++ == rect.hi[d]; ++d) point[d] = rect.lo[d];
  }
}

int rank_of_side(const IndexSpace& space, const CopySide& side) {
  return side.via ? side.via->rank : space.bounds().rank;
}

/// Calls `visit` with the rectangles of points that a side names, in order. `fetched` has its
/// indices.
void for_each_range(const IndexSpace& space, const CopySide& side, const CopySide& fetched,
                    FunctionRef<void(const Rect&)> visit) {
  if (!side.via) {
    for (const Rect& rect : space.rects()) visit(rect);
    return;
  }
  const int rank = side.via->rank;
  const FieldOf& field = fetched.elements[0];
  const Operand indices{static_cast<std::byte*>(field.instance.start()), field.view->field.strides,
                        fetched.size, space.bounds()};
  const int last = side.via->ranges ? rank : 0;
  const auto add_range = [&](const Point& point) {
    const auto coordinate = [&](int i) -> std::int64_t {
      return indices.size == 4L * (rank + last)
                 ? reinterpret_cast<const std::int32_t*>(indices.at(point))[i]
                 : reinterpret_cast<const std::int64_t*>(indices.at(point))[i];
    };
    Rect range{rank};
    for (int d = 0; d < rank; ++d) {
      range.lo[d] = coordinate(d);
      range.hi[d] = coordinate(last + d);
    }
    range.validate();
    visit(range);
  };
  for (const Rect& rect : space.rects()) for_each_point(rect, add_range);
}

/// Throws if the host could not hold the list of those points.
std::int64_t count_points(const IndexSpace& space, const CopySide& side, const CopySide& fetched) {
  const std::int64_t most = usable_memory() / (8L * rank_of_side(space, side));
  std::int64_t count = 0;
  for_each_range(space, side, fetched, [&](const Rect& range) {
    count += range.volume();
    if (count <= most) return;
    throw OutOfMemory(fmt::format(
        "with {}, a copy's ranges have more points than the host can list", range.text()));
  });
  return count;
}

/// The points of one side, each as `rank` coordinates.
struct PointList {
  int rank = 1;
  std::vector<std::int64_t> coordinates;

  std::int64_t count() const { return std::ssize(coordinates) / rank; }

  Point operator[](std::int64_t index) const {
    Point point{};
    std::copy_n(&coordinates[index * rank], rank, point.begin());
    return point;
  }
};

/// The leg as one through the list of each side.
Event issue_listed(CopyLeg leg, const std::array<PointList, 2>& points) {
  const Rect line = Rect::sized({points[0].count()});
  std::vector<CopySide> lists;
  for (const int i : {0, 1}) {
    if (i == 1 && !leg.pattern.empty()) break;
    CopySide& side = i == 0 ? leg.target : leg.source;
    const CopySide& list = lists.emplace_back(scratch_side(line, 8L * points[i].rank));
    std::ranges::copy(points[i].coordinates,
                      static_cast<std::int64_t*>(list.elements[0].instance.start()));
    side.via = {list.elements, points[i].rank, false, side.via && side.via->may_be_outside};
  }
  Event done = issue_leg(line, leg, {});
  for (const CopySide& list : lists) done = freed_after(done, list);
  return done;
}

/// Null if it has no such point, and may lack it.
const FieldOf* piece_with(const CopySide& side, const PointList& points, std::int64_t index) {
  const Point point = points[index];
  for (const FieldOf& piece : side.elements) {
    if (piece.view->bounds.contains(point)) return &piece;
  }
  if (side.via && side.via->may_be_outside) return nullptr;
  throw InvalidArgument(fmt::format("a copy needs the point ({}), which its instances lack",
                                    fmt::join(std::span(point).first(points.rank), ", ")));
}

/// Hands the mover the elements of each pair of instances.
Event move_listed(const CopyLeg& leg, const std::array<PointList, 2>& points) {
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::array<ElementList, 2>> by_instances;
  for (std::int64_t index = 0; index < points[0].count(); ++index) {
    const std::array pieces{piece_with(leg.target, points[0], index),
                            piece_with(leg.source, points[1], index)};
    if (pieces[0] == nullptr || pieces[1] == nullptr) continue;
    auto& lists = by_instances[{pieces[0]->instance.id, pieces[1]->instance.id}];
    for (const int i : {0, 1}) {
      const Point point = points[i][index];
      const auto& [bounds, field] = *pieces[i]->view;
      std::int64_t offset = field.offset;
      for (int d = 0; d < bounds.rank; ++d) offset += (point[d] - bounds.lo[d]) * field.strides[d];
      lists[i].instance = pieces[i]->instance;
      lists[i].offsets.push_back(offset);
    }
  }
  std::vector<Event> moves;
  moves.reserve(by_instances.size());
  for (auto& [ids, lists] : by_instances)
    moves.push_back(leg.mover(std::move(lists[0]), std::move(lists[1])));
  return Event::merge(moves);
}

/// The host has the leg's indices by now.
Event issue_fetched(const IndexSpace& space, const CopyLeg& leg,
                    const std::array<CopySide, 2>& fetched) {
  const std::int64_t written = count_points(space, leg.target, fetched[0]);
  const std::int64_t read =
      leg.pattern.empty() ? count_points(space, leg.source, fetched[1]) : written;
  if (written != read) {
    throw InvalidArgument(
        fmt::format("a copy's ranges have {} points to write and {} to read", written, read));
  }
  const auto list = [&](const CopySide& side, const CopySide& indices) {
    PointList points{rank_of_side(space, side)};
    points.coordinates.reserve(written * points.rank);
    for_each_range(space, side, indices, [&](const Rect& range) {
      for_each_point(range, [&](const Point& point) {
        std::copy_n(point.begin(), points.rank, std::back_inserter(points.coordinates));
      });
    });
    return points;
  };
  const std::array points{list(leg.target, fetched[0]),
                          leg.pattern.empty() ? list(leg.source, fetched[1]) : PointList{}};
  return leg.mover ? move_listed(leg, points) : issue_listed(leg, points);
}

}  // namespace

CopySide scratch_side(const Rect& bounds, std::int64_t size) {
  const Layout layout = Layout::arrays(bounds, {size});
  const std::shared_ptr<tr_block> block = allocate_host(layout.bytes());
  const Instance instance{fresh_instance_id(own_rank), {}};
  adopt_instance(instance.id, {make_id(own_rank, 1)}, {}, layout, {block, block->data});
  return {.elements = {{instance, 0, View{bounds, layout.fields[0]}}}, .size = size};
}

Event issue_through_lists(const IndexSpace& space, const CopyLeg& leg, Event after) {
  std::array<CopySide, 2> fetched;
  std::vector<Event> arrivals{after};
  for (const int i : {0, 1}) {
    const auto& [elements, via, unused] = i == 0 ? leg.target : leg.source;
    for (const FieldOf& piece : elements) arrivals.push_back(piece.instance.ready);
    if (!via) continue;
    const std::int64_t size = via->indices.empty() ? 1 : via->indices[0].view->field.size;
    fetched[i] = scratch_side(space.bounds(), size);
    arrivals.push_back(issue_leg(space, {fetched[i], {via->indices, {}, size}}, after));
  }
  Event done = events::when(Event::merge(arrivals), [=](const Failure& failure) {
    events::rethrow(failure);
    return issue_fetched(space, leg, fetched);
  });
  for (const CopySide& side : fetched) {
    if (!side.elements.empty()) done = freed_after(done, side);
  }
  return done;
}

}  // namespace treadle::runtime
