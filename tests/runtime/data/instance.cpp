#include <set>

#include "runtime/running.h"

namespace treadle::runtime::test {
namespace {

TEST(IndexSpaces, AreTheUnionOfTheirRectangles) {
  Random random(12);
  for (int round = 0; round < 400; ++round) {
    const int rank = int(random.between(1, 4));
    std::vector<Rect> rects(random.between(0, 7), Rect{rank});
    for (Rect& rect : rects) {
      for (int d = 0; d < rank; ++d)
        rect.hi[d] = random.between((rect.lo[d] = random.between(-2, 2)) - (d == 0 ? 1 : 0), 2);
    }
    const IndexSpace space(rank, rects);
    std::int64_t volume = 0;
    for (int n = 0; n < 625; ++n) {
      const Point point{n % 5 - 2, n / 5 % 5 - 2, n / 25 % 5 - 2, n / 125 - 2};
      const auto has = [&](const Rect& rect) { return rect.contains(point); };
      const bool inside = std::ranges::any_of(rects, has);
      ASSERT_EQ(space.contains(point), inside);
      ASSERT_EQ(std::ranges::count_if(space.rects(), has), inside ? 1 : 0);
      volume += inside ? 1 : 0;
    }
    ASSERT_EQ(space.volume(), volume);
  }
}

TEST(IndexSpaces, AreDenseIfTheirRectanglesFillTheBounds) {
  const IndexSpace space(2, {{2, {0, 0}, {3, 1}}, {2, {0, 2}, {1, 4}}, {2, {2, 1}, {3, 4}}});
  EXPECT_TRUE(space.dense());
  EXPECT_EQ(space.bounds(), Rect::sized({4, 5}));
  EXPECT_THROW(Rect::sized({1L << 40, 1L << 40}), InvalidArgument);
  EXPECT_THROW(IndexSpace(Rect{5}), InvalidArgument);
}

TEST(Layouts, AlignTheFieldsOfRecordsAndFollowTheOrder) {
  const Layout layout = Layout::records(Rect::sized({3, 5}), {1, 8, 12}, {1, 0});
  EXPECT_EQ(layout.fields[1].offset, 8);
  EXPECT_EQ(layout.fields[2].offset, 16);
  EXPECT_THAT(layout.fields[0].strides, ElementsAre(160, 32, 0, 0));
  EXPECT_EQ(layout.bytes(), 476U);
  EXPECT_THROW(Layout::arrays(Rect::sized({3, 5}), {4}, {1, 1}), InvalidArgument);
  EXPECT_THROW(Layout::arrays(Rect::sized({1L << 60}), {64}), InvalidArgument);
}

Layout bytes_layout(std::int64_t bytes) { return Layout::arrays(Rect::sized({bytes}), {1}); }

/// With memories of 4 KiB.
class Instances : public Running, public testing::WithParamInterface<tr_side> {
 protected:
  Instances() : Running({.cpus = 1, .system_memory = 4096, .framebuffer = 4096}) {}
  void SetUp() override {
    if (GetParam() == TR_HOST) return;
    TREADLE_NEEDS_GPU();
    small = runtime.memories(Memory::Kind::framebuffer)[0];
  }

  Memory small = system;
};
TREADLE_ON_EACH_SIDE(Instances);

TEST_P(Instances, WaitForRoomThatAnEarlierDestroyWillFree) {
  const UserEvent gate = UserEvent::create();
  Instance::create(small, bytes_layout(3000)).destroy(gate);
  const Instance second = Instance::create(small, bytes_layout(3000));
  Instance::create(small, bytes_layout(1)).ready.wait();
  EXPECT_FALSE(second.ready.has_triggered());
  gate.trigger();
  EXPECT_EQ(second.ready.outcome(), nullptr);
}

TEST_P(Instances, LeaveTheRoomThatAnEarlierOneWaitsFor) {
  const UserEvent gate = UserEvent::create();
  Instance::create(small, bytes_layout(2000)).destroy(gate);
  const Instance large = Instance::create(small, bytes_layout(4000));
  large.destroy(large.ready);
  const Instance last = Instance::create(small, bytes_layout(2000));
  gate.trigger();
  EXPECT_EQ(Event::merge({large.ready, last.ready}).outcome(), nullptr);
}

TEST_P(Instances, FailAtOnceIfNoEarlierDestroyCouldMakeRoom) {
  const UserEvent gate = UserEvent::create();
  const auto refused = [&](int bytes) {
    return Instance::create(small, bytes_layout(bytes)).ready.outcome() != nullptr;
  };
  const Instance whole = Instance::create(small, bytes_layout(2048));
  const Instance part = whole.part(0, bytes_layout(8));
  Instance::create(small, bytes_layout(2048)).destroy(gate);
  whole.destroy(gate);
  EXPECT_TRUE(refused(3000));  // The part keeps all of the whole.
  const Instance promised = Instance::create(small, bytes_layout(2048));
  EXPECT_TRUE(refused(1));
  part.destroy(gate);
  const Instance last = Instance::create(small, bytes_layout(2048));
  gate.trigger();
  EXPECT_EQ(Event::merge({promised.ready, last.ready}).outcome(), nullptr);
}

TEST_P(Instances, PassThroughAFullMemoryInTheirThousands) {
  Random random(14);
  const UserEvent gate = UserEvent::create();
  std::vector<Event> ready;
  for (int i = 0; i < 5000; ++i) {
    const Instance instance = Instance::create(small, bytes_layout(random.between(1, 256)));
    instance.destroy(gate);
    ready.push_back(instance.ready);
  }
  gate.trigger();
  EXPECT_EQ(Event::merge(ready).outcome(), nullptr);
}

TEST_P(Instances, StayIfTheirDestructionIsCalledOff) {
  const Instance kept = Instance::create(small, bytes_layout(3000));
  EXPECT_THAT(kept.destroy_unless_failed(poisoned("off")), is_poisoned("off"));
  EXPECT_NE(kept.start(), nullptr);
  EXPECT_THAT(Instance::create(small, bytes_layout(3000)).ready,
              is_poisoned<OutOfMemory>("no room"));
  EXPECT_EQ(kept.destroy_unless_failed({}).outcome(), nullptr);
}

TEST_P(Instances, ThatCannotFitPoisonWhatUsesThem) {
  const Instance first = Instance::create(small, bytes_layout(3000));
  const Instance second = Instance::create(small, bytes_layout(3000));
  first.destroy(second.ready);  // Asked for later, so it is no reason to wait.
  EXPECT_THAT(fill(Rect::sized({1}), second.field(0), bytes_of('x')),
              is_poisoned<OutOfMemory>("of its 4.00 KiB are in use"));
  EXPECT_THROW(second.start(), InvalidArgument);
  EXPECT_EQ(second.destroy().outcome(), nullptr);
}

TEST_P(Instances, HaveProfilesOfTheirCreationAndDestruction) {
  Profile profile;
  const OnProfile keep = [&](const Profile& p) { profile = p; };
  const UserEvent gate = UserEvent::create();
  const Instance instance = Instance::create(small, bytes_layout(3000), gate, keep);
  const Profile::Time opened = std::chrono::steady_clock::now();
  gate.trigger();
  instance.ready.wait();
  EXPECT_EQ(profile.name, "create");
  EXPECT_LE(profile.issued, opened);
  EXPECT_LE(opened, profile.ready);
  EXPECT_LE(profile.ready, profile.finished);
  EXPECT_THAT(Instance::create(small, bytes_layout(3000), {}, keep).ready,
              is_poisoned<OutOfMemory>("no room"));
  EXPECT_NE(profile.failure, nullptr);
  instance.destroy({}, keep).wait();
  EXPECT_EQ(profile.name, "destroy");
  EXPECT_EQ(profile.failure, nullptr);
}

TEST_P(Instances, LeaveNoFragmentsBehind) {
  Random random(13);
  for (int round = 0; round < 20; ++round) {
    std::vector<Instance> parts(16);
    for (Instance& part : parts) part = Instance::create(small, bytes_layout(256));
    for (const int i : random.permutation(16)) parts[i].destroy().wait();
    const Instance whole = Instance::create(small, bytes_layout(4096));
    ASSERT_EQ(whole.ready.outcome(), nullptr);
    whole.destroy();
  }
}

using Accessors = Running;

TEST_F(Accessors, UseTheCoordinatesOfTheBounds) {
  std::array<std::int32_t, 12> data{};
  const Instance instance =
      Instance::attach(system, Layout::records({2, {-1, 10}, {0, 12}}, {4, 4}), data.data());
  instance.accessor<std::int32_t, 2>(1)(0, 11) = 7;
  EXPECT_EQ(data[7], 7);
  EXPECT_THROW((instance.accessor<double, 2>(1)), InvalidArgument);
  EXPECT_THROW((instance.accessor<std::int32_t, 2>(2)), InvalidArgument);
  instance.destroy().wait();
  EXPECT_THAT(instance.destroy(), is_poisoned("has no instance"));
}

}  // namespace
}  // namespace treadle::runtime::test
