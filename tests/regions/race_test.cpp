#include "regions/race.h"

#include <gtest/gtest.h>

namespace treadle::regions {
namespace {

/// How many of 10000 calls run the original loops, if those take `ratio` times as long.
int calls_of_original(Race& race, double work, double ratio) {
  const double seconds = work * 1e-10;
  int count = 0;
  for (int call = 0; call < 10000; ++call) {
    const bool timed = !race.is_lost(work) && race.wants_original(work);
    if (timed) race.record_original(seconds * ratio, work);
    if (timed || race.is_lost(work)) {
      ++count;
    } else {
      race.record_compiled(seconds, work);
    }
  }
  return count;
}

TEST(Race, FasterCodeIsTestedTwiceAndStays) {
  Race race;
  EXPECT_EQ(calls_of_original(race, 1e6, 8), 2);
}

TEST(Race, SlowerCodeGivesWayAfterFourCalls) {
  Race race;
  EXPECT_EQ(calls_of_original(race, 1e6, 0.8), 9996);
}

TEST(Race, ALossCountsForSmallerCallsAndNotForLargerOnes) {
  Race race;
  calls_of_original(race, 1e6, 0.5);
  EXPECT_EQ(calls_of_original(race, 3e5, 0.5), 10000);
  EXPECT_EQ(calls_of_original(race, 8e6, 3), 2);
  EXPECT_TRUE(race.is_lost(1e6));
}

TEST(Race, ALongCallIsNotRiskedEarly) {
  Race race;
  for (int call = 0; call < 5; ++call) race.record_compiled(0.1, 1e10);
  EXPECT_FALSE(race.wants_original(1e10));
}

TEST(Backoff, AMillionRefusedCallsAskAFewDozenTimes) {
  Backoff backoff;
  int asked = 0;
  for (double calls = 0; calls < 1e6; ++asked) calls += 1 + backoff.after_refusal(1);
  EXPECT_LT(asked, 70);
}

}  // namespace
}  // namespace treadle::regions
