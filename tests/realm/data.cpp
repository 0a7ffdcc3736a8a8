// Index spaces, instances and copies.
#include <filesystem>
#include <fstream>
#include <numeric>

#include "realm/program.h"

namespace Realm::test {
namespace {

using namespace ProfilingMeasurements;
using RealmData = Started;
using Line = IndexSpace<1>;

std::vector<Rect<1>> rects_of(const Line& space) {
  std::vector<Rect<1>> rects;
  space.foreach_subrect([&](const Rect<1>& rect) { rects.push_back(rect); });
  return rects;
}

TEST_F(RealmData, SetOperationsAndPartitionsGiveTheRightPoints) {
  const Line ends(std::vector<Rect<1>>{{0, 3}, {8, 9}});
  Line result;
  Line::compute_difference(Rect<1>(2, 12), ends, result, {});
  EXPECT_THAT(rects_of(result), ElementsAre(Rect<1>(4, 7), Rect<1>(10, 12)));
  Line::compute_union(result, ends, result, {});
  EXPECT_THAT(rects_of(result), ElementsAre(Rect<1>(0, 12)));
  Line::compute_intersection(ends, Rect<1>(3, 8), result, {});
  EXPECT_EQ(result.volume(), 2U);
  EXPECT_FALSE(result.contains_any(Rect<1>(4, 7)));

  std::vector<Line> parts;
  ends.create_weighted_subspaces(2, 1, std::vector<int>{1, 1}, parts, {});
  EXPECT_THAT(rects_of(parts[1]), ElementsAre(Rect<1>(3, 3), Rect<1>(8, 9)));
  IndexSpace<2> slab;
  IndexSpace<2>(Rect<2>({0, 0}, {1, 9})).create_equal_subspace(3, 1, 2, slab, {});
  EXPECT_EQ(slab.bounds, Rect<2>({0, 6}, {1, 9}));
}

TEST_F(RealmData, AMapLastsAsLongAsAResultThatSharesIt) {
  Line ends(std::vector<Point<1>>{0, 5, 9});
  Line part;
  Line::compute_intersection(ends, Rect<1>(0, 5), part, {});
  ends.destroy();
  EXPECT_EQ(part.volume(), 2U);
  part.destroy();
  EXPECT_FALSE(part.is_valid());
}

TEST_F(RealmData, ASparseSpaceMaySpanAllCoordinates) {
  using Wide = Rect<1, long long>;
  const IndexSpace<1, long long> vast(std::vector<Wide>{{5, LLONG_MAX}, {LLONG_MIN, 0}, {7, 9}});
  EXPECT_EQ(vast.volume(), SIZE_MAX - 3);
  EXPECT_TRUE(vast.contains(LLONG_MAX));
  EXPECT_FALSE(vast.contains(4));
  IndexSpace<1, long long> near;
  IndexSpace<1, long long>::compute_intersection(vast, Wide(-1, 6), near, {});
  EXPECT_EQ(near.volume(), 4U);
}

TEST_F(RealmData, RoomIsPromisedBeforeTheDestructionThatFreesIt) {
  const auto create = [&](RegionInstance& instance, bool expected) {
    InstanceAllocResult result{};
    ProfilingRequestSet requests;
    const Event stored = profile(requests, result);
    requests.add_request(Processor::NO_PROC, 0).add_measurement<InstanceStatus>();
    const Event ready = RegionInstance::create_instance(
        instance, system, InstanceLayoutOpaque(system.capacity(), 1), requests);
    stored.wait();
    EXPECT_EQ(result.success, expected);
    return ready;
  };
  std::array<RegionInstance, 4> instances{};
  create(instances[0], true);
  UserEvent gate = UserEvent::create_user_event();
  instances[0].destroy(gate);
  const Event broken = create(instances[1], true);
  EXPECT_TRUE(is_poisoned(create(instances[2], false)));
  gate.cancel();
  EXPECT_TRUE(is_poisoned(broken));

  gate = UserEvent::create_user_event();
  instances[0].destroy(gate);
  const Event kept = create(instances[3], true);
  EXPECT_FALSE(kept.has_triggered());
  gate.trigger();
  EXPECT_FALSE(is_poisoned(kept));
}

TEST_F(RealmData, ADeferredCreationCountsOnDestructionsUntilItIsDue) {
  const InstanceLayoutOpaque all(system.capacity(), 1);
  const UserEvent due = UserEvent::create_user_event();
  const UserEvent gate = UserEvent::create_user_event();
  std::array<RegionInstance, 3> instances{};
  RegionInstance::create_instance(instances[0], system, all, {});
  const Event second = RegionInstance::create_instance(instances[1], system, all, {}, due);
  const Event third = RegionInstance::create_instance(instances[2], system, all, {}, second);
  instances[1].destroy(second);
  instances[0].destroy(gate);
  due.trigger();
  EXPECT_FALSE(second.external_timedwait(10'000'000));
  gate.trigger();
  EXPECT_FALSE(is_poisoned(third));
}

TEST_F(RealmData, CopiesBetweenPiecesRecordsAndOrders) {
  const std::vector<Rect<2>> boxes{{{-2, 0}, {1, 2}}, {{4, 1}, {5, 5}}};
  const IndexSpace<2> space(boxes);
  const std::map<FieldID, size_t> sizes{{7, sizeof(short)}, {9, 2 * sizeof(int)}};
  RegionInstance pieces;
  RegionInstance records;
  RegionInstance::create_instance(pieces, system,
                                  InstanceLayoutGeneric::choose_instance_layout(
                                      space, boxes, {sizes, 0}, std::array{1, 0}.data()),
                                  {});
  RegionInstance::create_instance(records, system, space, sizes, 1, {});
  EXPECT_FALSE((AffineAccessor<short, 2>::is_compatible(pieces, 7)));
  MultiAffineAccessor<int, 2> second(pieces, 9, sizeof(int));
  const auto for_each_point = [&](const auto& visit) {
    for (const Rect<2>& box : boxes) {
      for (PointInRectIterator<2> i(box); i.valid; i.step()) visit(i.p);
    }
  };
  for_each_point([&](Point<2> p) { second[p] = 10 * p.x() + p.y(); });

  space
      .copy({CopySrcDstField().set_field(pieces, 9, sizeof(int), sizeof(int)),
             CopySrcDstField().set_fill<short>(-1)},
            {field_of(records, 9)[0], field_of(records, 7, sizeof(short))[0]}, {})
      .wait();
  const AffineAccessor<int, 2> first(records, 9);
  GenericAccessor<short, 2> filled(records, 7);
  EXPECT_EQ(first.strides[0], 16U);
  for_each_point([&](Point<2> p) {
    EXPECT_EQ(std::pair(first[p], filled.read(p)), std::pair(10 * p.x() + p.y(), short{-1}));
  });
  EXPECT_THAT([&] { space.bounds.copy(field_of(pieces, 9), field_of(records, 9), {}); },
              ThrowsMessage<std::exception>(HasSubstr("the source has 22 of the 48 points")));
}

TEST_F(RealmData, CopiesBetweenManyPiecesThatAreCutDifferently) {
  constexpr int count = 3000;
  const Line all(Rect<1>(0, count - 1));
  const auto in_pieces_of = [&](int length) {
    std::vector<Rect<1>> pieces;
    for (int end = count; end > 0; end -= length) pieces.emplace_back(end - length, end - 1);
    RegionInstance instance;
    RegionInstance::create_instance(
        instance, system,
        InstanceLayoutGeneric::choose_instance_layout(
            all, pieces, {std::vector<size_t>{sizeof(int)}, 0}, std::array{0}.data()),
        {});
    return instance;
  };
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 1);
  const std::array stages{holding(values), in_pieces_of(3), in_pieces_of(5),
                          holding(std::vector<int>(count))};
  for (int i = 0; i < 3; ++i) all.copy(field_of(stages[i]), field_of(stages[i + 1]), {}).wait();
  EXPECT_EQ(values_of(stages[3]), values);
}

TEST_F(RealmData, ReducesByApplyFoldAndFill) {
  const RegionInstance total = holding({1, 2});
  const Rect<1> both(0, 1);
  const auto into = [&](bool fold) {
    return std::vector{field_of(total)[0].set_redop(add_id, fold)};
  };
  const Event applied = both.copy(field_of(holding({10, 20})), into(false), {});
  both.copy({CopySrcDstField().set_fill(3)}, into(true), {}, applied).wait();
  total.reduce_apply(0, add_id, 1000);
  EXPECT_THAT(values_of(total), ElementsAre(1311, 322));
}

TEST_F(RealmData, AnAccessPastTheEndIsRefused) {
  const RegionInstance two = holding({1, 2});
  const auto is_refused = ThrowsMessage<std::exception>(HasSubstr("has 8 bytes, and an access"));
  EXPECT_THAT([&] { two.read<int>(5); }, is_refused);
  EXPECT_THAT([&] { two.write(SIZE_MAX, 0); }, is_refused);
  EXPECT_THAT([&] { two.reduce_apply(8, add_id, 1); }, is_refused);
}

TEST_F(RealmData, GathersFromSeveralInstancesAndScattersInOneCopy) {
  const RegionInstance target = holding({0, 0, 0, -1});
  auto from = through(holding({11, 0, 5, 10}), {holding({1, 2}), holding({3, 4}, system, 10)});
  from.oor_possible = true;
  const auto to = through(holding({2, 1, 3, 0}), {target});
  Line(Rect<1>(0, 3)).copy(indirect(0), indirect(1), {&from, &to}, {}).wait();
  EXPECT_THAT(values_of(target), ElementsAre(3, 1, 4, -1));
  EXPECT_TRUE(is_poisoned([&] {
    const auto outside = through(holding({7}), {holding({1})});
    return Line(Rect<1>(0, 0)).copy(indirect(0), field_of(target), {&outside}, {});
  }()));
}

TEST_F(RealmData, CopiesThroughRanges) {
  const RegionInstance target = holding({0, 0, 0, 0});
  auto from = through(holding<Rect<1>>({{3, 4}, {0, 0}}), {holding({1, 2, 3, 4, 5})});
  auto to = through(holding<Rect<1>>({{3, 3}, {0, 1}}), {target});
  from.is_ranges = to.is_ranges = true;
  Line(Rect<1>(0, 1)).copy(indirect(0), indirect(1), {&from, &to}, {}).wait();
  EXPECT_THAT(values_of(target), ElementsAre(5, 1, 0, 4));

  // Listing these would take 32 TB.
  from = through(holding(std::vector(2000, Rect<1>(0, 2'000'000'000))), {target});
  from.is_ranges = true;
  const Event vast = Line(Rect<1>(0, 1999)).copy(indirect(0), field_of(target), {&from}, {});
  EXPECT_THAT([&] { vast.wait(); }, ThrowsMessage<std::exception>(HasSubstr("more points than")));
}

TEST_F(RealmData, ExternalMemoryAndFilesHaveFieldsBackToBack) {
  const std::string path = testing::TempDir() + "realm_file_" + std::to_string(getpid());
  std::array<int, 6> own{1, 2, 3, 4, 5, 6};
  const Line all(Rect<1>(5, 7));
  const auto over = [&](const ExternalInstanceResource& resource) {
    RegionInstance instance;
    RegionInstance::create_external_instance(
        instance, resource.suggested_memory(),
        InstanceLayoutGeneric::choose_instance_layout(all, {std::vector<size_t>{4, 4}, 0},
                                                      std::array{0}.data()),
        resource, {});
    return instance;
  };
  all.copy(field_of(over(ExternalMemoryResource(own.data(), sizeof own)), 4),
           field_of(over(ExternalFileResource(path, REALM_FILE_CREATE, 4))), {})
      .wait();
  std::ifstream(path).read(reinterpret_cast<char*>(own.data()), sizeof own);
  EXPECT_THAT(own, ElementsAre(0, 4, 5, 6, 0, 0));
  EXPECT_THAT([&] { over(ExternalFileResource(path, REALM_FILE_READ_ONLY, 8)); },
              ThrowsMessage<std::exception>(HasSubstr("shorter than the layout")));
  std::filesystem::remove(path);
}

TEST_F(RealmData, AResourceOfSomePointsStartsAtTheFirstOfThem) {
  const RegionInstance whole = holding({1, 2, 3, 4}, system, 10);
  const std::unique_ptr<ExternalInstanceResource> middle(
      whole.generate_resource_info(Rect<1>(11, 12), std::vector{0}, true));
  RegionInstance alias;
  RegionInstance::create_external_instance(alias, system, *holding({0, 0}).get_layout(), *middle,
                                           {});
  EXPECT_THAT(values_of(alias), ElementsAre(2, 3));
}

TEST_F(RealmData, RedistrictingKeepsTheBytesAndReportsWhatDoesNotFit) {
  const InstanceLayoutOpaque half(8, 4);
  std::array<const InstanceLayoutGeneric*, 3> layouts{&half, &half, &half};
  std::array<RegionInstance, 3> parts{};
  std::array<ProfilingRequestSet, 3> requests;
  InstanceStatus last{};
  const Event stored = profile(requests[2], last);
  holding({1, 2, 3, 4}).redistrict(parts.data(), layouts.data(), 3, requests.data());
  stored.wait();
  EXPECT_EQ(last.result, InstanceStatus::FAILED_ALLOCATION);
  parts[0].destroy();
  EXPECT_EQ(parts[1].read<int>(4), 4);
}

TEST_F(RealmData, AnInstanceIsAlignedAndReportsItsLife) {
  InstanceAllocResult result{};
  InstanceTimeline life{};
  ProfilingRequestSet requests;
  const Event allocated = profile(requests, result);
  const Event destroyed = profile(requests, life);
  RegionInstance instance;
  RegionInstance::create_instance(instance, system, InstanceLayoutOpaque(1, 1 << 16), requests);
  allocated.wait();
  EXPECT_TRUE(result.success);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(instance.pointer<char>(0)) % (1 << 16), 0U);
  EXPECT_FALSE(destroyed.has_triggered());
  instance.destroy();
  destroyed.wait();
  EXPECT_TRUE(life.create_time <= life.ready_time && life.ready_time <= life.delete_time);
}

}  // namespace
}  // namespace Realm::test
