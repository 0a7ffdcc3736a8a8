// Random index spaces, against sets of their points.
#include <random>
#include <set>

#include "runtime/copy/cases.h"

namespace treadle::runtime::test {
namespace {

using Points = std::multiset<Point>;

Points points_in(std::span<const Rect> rects) {
  Points points;
  for (const Rect& rect : rects)
    std::ranges::copy(points_of(rect), std::inserter(points, points.end()));
  return points;
}

IndexSpace scattered(int rank, std::mt19937& random) {
  std::vector<Rect> rects(random() % 6, Rect{rank});
  for (Rect& rect : rects) {
    for (int d = 0; d < rank; ++d) {
      rect.lo[d] = std::int64_t(random() % 8) - 4;
      rect.hi[d] = rect.lo[d] + std::int64_t(random() % 4);
    }
  }
  return {rank, rects};
}

TEST(IndexSpaces, IntersectAndSubtractAsSetsDo) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const IndexSpace a = scattered(1 + trial % 4, random);
    const IndexSpace b = scattered(1 + trial % 4, random);
    Points both;
    Points only;
    for (const Point& point : points_in(a.rects())) (b.contains(point) ? both : only).insert(point);
    ASSERT_EQ(points_in(a.intersection(b).rects()), both) << trial;
    ASSERT_EQ(points_in(a.difference(b).rects()), only) << trial;
    ASSERT_EQ(points_in(a.within(b.bounds()).rects()),
              points_in(a.difference(a.difference(b.bounds())).rects()))
        << trial;
  }
}

TEST(IndexSpaces, RefuseWeightsWithoutASum) {
  const IndexSpace space = Rect::sized({100});
  EXPECT_THROW(space.split(std::array<std::size_t, 2>{0, 0}), InvalidArgument);
  EXPECT_THROW(space.split(std::array<std::size_t, 2>{SIZE_MAX, 2}), InvalidArgument);
}

TEST(IndexSpaces, SplitInProportionAndAreCoveredWithoutOverlap) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 200; ++trial) {
    const IndexSpace space = scattered(1 + trial % 4, random);
    const Points all = points_in(space.rects());
    const std::vector<IndexSpace> parts = space.split(std::array<std::size_t, 3>{1, 0, 2});
    ASSERT_EQ(parts[0].volume(), space.volume() / 3);
    ASSERT_EQ(parts[1].volume(), 0);
    Points joined = points_in(parts[0].rects());
    joined.merge(points_in(parts[2].rects()));
    ASSERT_EQ(joined, all) << trial;

    const std::vector<Rect> hulls = covering({space.rects().begin(), space.rects().end()}, 3);
    const Points covered = points_in(hulls);
    ASSERT_LE(hulls.size(), 3U);
    ASSERT_TRUE(std::ranges::includes(covered, all)) << trial;
    ASSERT_EQ(std::ranges::adjacent_find(covered), covered.end()) << trial;
  }
}

TEST(IndexSpaces, MayHavePointsAtBothEndsOf64Bits) {
  const Rect low{1, {INT64_MIN + 1}, {INT64_MIN + 2}};
  const Rect high{1, {INT64_MAX - 9}, {INT64_MAX - 1}};
  const IndexSpace space(1, {low, {1, {INT64_MIN + 5}, {INT64_MIN + 5}}, high});
  EXPECT_EQ(space.volume(), 12);
  EXPECT_EQ(space.within({1, {0}, {INT64_MAX}}).bounds(), high);
  EXPECT_EQ(covering({space.rects().begin(), space.rects().end()}, 2).back(), high);
}

}  // namespace
}  // namespace treadle::runtime::test
