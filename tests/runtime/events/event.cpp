#include <array>
#include <thread>
#include <vector>

#include "runtime/events/table.h"
#include "runtime/running.h"

namespace treadle::runtime::test {
namespace {

using Events = Running;

TEST_F(Events, CanBeUsedWhileOtherThreadsMakeTheTableGrow) {
  const auto work = [] {
    std::vector<UserEvent> pending;
    pending.reserve(20000);
    while (pending.size() < 20000) {
      pending.push_back(UserEvent::create());
      const UserEvent brief = UserEvent::create();
      brief.trigger();
      ASSERT_EQ(brief.outcome(), nullptr);
    }
    for (const UserEvent& event : pending) event.trigger();
  };
  const std::array threads{std::jthread(work), std::jthread(work), std::jthread(work)};
}

TEST_F(Events, MergeWaitsForAllInputsEvenAfterPoison) {
  const UserEvent late = UserEvent::create();
  const Event merged = Event::merge({poisoned("first"), late, Event{}});
  EXPECT_FALSE(merged.has_triggered());
  late.trigger();
  EXPECT_TRUE(merged.has_triggered());
  EXPECT_THAT(merged, is_poisoned<std::runtime_error>("first"));
  EXPECT_EQ(merged.ignoring_failure().outcome(), nullptr);
}

TEST_F(Events, ALongChainTriggersWithoutDeepRecursion) {
  const UserEvent first = UserEvent::create();
  Event last = first;
  for (int link = 0; link < 200000; ++link) {
    const UserEvent next = UserEvent::create();
    next.trigger(last);
    last = next;
  }
  EXPECT_FALSE(last.has_triggered());
  first.trigger();
  EXPECT_TRUE(last.has_triggered());
}

TEST_F(Events, KeepTheirOutcomeWhileTheirSlotsAreReused) {
  const Event bad = poisoned("old");
  std::set<std::uint64_t> slots;
  for (int i = 0; i < 100000; ++i) {
    const UserEvent event = UserEvent::create();
    event.trigger();
    ASSERT_EQ(event.outcome(), nullptr);
    slots.insert(events::slot_identity(event));
  }
  EXPECT_EQ(slots.size(), 1U);
  EXPECT_THAT(bad, is_poisoned("old"));
}

TEST_F(Events, CanBePolledWithoutGrowth) {
  const UserEvent gate = UserEvent::create();
  for (int i = 0; i < 100; ++i) EXPECT_FALSE(gate.wait_for({}));
  EXPECT_EQ(events::pending(events::Source::events).size(), 1U);
  const auto wait = [=] { EXPECT_TRUE(gate.wait_for(std::chrono::hours(1))); };
  const std::array threads{std::jthread(wait), std::jthread(wait)};
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  gate.trigger();
}

TEST_F(Events, RefuseASecondTrigger) {
  const UserEvent gate = UserEvent::create();
  const UserEvent event = UserEvent::create();
  event.trigger(gate);
  EXPECT_THROW(event.trigger(), InvalidArgument);
  gate.trigger();
  EXPECT_THROW(gate.trigger(), InvalidArgument);
  EXPECT_THROW(UserEvent().trigger(), InvalidArgument);
}

/// In a process of its own, where no library has started threads that might trigger the event.
class DeadlockDeathTest : public EachSide {
 protected:
  static void wait_late_and_in_vain() {
    alarm(30);
    const Runtime runtime(
        {.cpus = 1,
         .gpus = GetParam() == TR_HOST ? std::optional(std::vector<int>{}) : std::nullopt});
    const Processor cpu = runtime.processors(Processor::Kind::cpu)[0];
    const UserEvent late = UserEvent::create();
    const auto dawdle = [=] {
      std::this_thread::sleep_for(std::chrono::milliseconds(400));
      late.trigger();
    };
    cpu.spawn([=] { std::thread(dawdle).detach(); });
    late.wait();  // The runtime is idle, but that thread is not.

    const UserEvent never = UserEvent::create();
    try {
      cpu.spawn([=] { never.wait(); }).wait();
    } catch (const Deadlock& error) {
      std::fputs(error.what(), stderr);
      _exit(7);
    }
  }
};
TREADLE_ON_EACH_SIDE(DeadlockDeathTest);

TEST_P(DeadlockDeathTest, AWaitThrowsOnlyIfNothingCanEndIt) {
  if (under_thread_sanitizer) GTEST_SKIP() << "ThreadSanitizer has a thread of its own";
  if (GetParam() == TR_DEVICE && gpus().driver_version < 12050) GTEST_SKIP() << "needs CUDA 12.5";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(wait_late_and_in_vain(), testing::ExitedWithCode(7),
              "can never end.*tasks 1.*user events 1");
}

}  // namespace
}  // namespace treadle::runtime::test
