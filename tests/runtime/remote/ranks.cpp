// Each test starts itself again under MPI's launcher, and passes if it does in every process.
#include <fmt/format.h>

#include <csignal>

#include "runtime/copy/cases.h"
#include "runtime/launch.h"
#include "runtime/remote/borrowed.h"
#include "runtime/remote/network.h"
#include "runtime/services.h"

namespace treadle::runtime::test {
namespace {

class Ranks : public testing::Test {
 protected:
  void SetUp() override {
    if (std::string_view(TREADLE_MPI_LAUNCHER).empty()) GTEST_SKIP() << "needs MPI";
  }

  static void in_each_of(int ranks, const std::function<void(Runtime&)>& body,
                         bool with_gpu = false) {
    if (!Network::launched()) {
      const JobEnd end = launch_this_test(TREADLE_MPI_LAUNCHER, ranks);
      EXPECT_EQ(end.status, 0) << end.output;
      return;
    }
    Runtime runtime({.cpus = 2, .gpus = with_gpu ? std::vector{0} : std::vector<int>{}});
    ASSERT_EQ(runtime.ranks(), ranks);
    body(runtime);
    runtime.shutdown();
  }

  /// Process 0 waits for what process 1 would do, but that does `leave` instead.
  static JobEnd end_of_job_left_by(const std::function<void()>& leave) {
    if (!Network::launched()) return launch_this_test(TREADLE_MPI_LAUNCHER, 2);
    const Runtime runtime({.cpus = 1, .gpus = std::vector<int>{}});
    const UserEvent never = runtime.all_gather(UserEvent::create())[1];
    if (runtime.rank() == 1) leave();
    never.wait();
    return {};
  }

  static std::vector<Memory> memories_of_all(const Runtime& runtime, Memory::Kind kind) {
    std::vector<Memory> all(runtime.ranks());
    for (int rank = 0; rank < runtime.ranks(); ++rank) all[rank] = runtime.memories(kind, rank)[0];
    return all;
  }
};

TEST_F(Ranks, SpawnTasksAndPassEventsAndFailures) {
  in_each_of(3, [](Runtime& runtime) {
    const int next = (runtime.rank() + 1) % 3;
    const Processor there = runtime.processors(Processor::Kind::cpu, next)[1];
    runtime.register_task(TaskId{1}, [&](ByteView bytes) {
      UserEvent event;
      std::memcpy(&event, bytes.data(), sizeof event);
      event.trigger();
    });
    runtime.register_task(TaskId{2}, [rank = runtime.rank()](ByteView) {
      throw OutOfMemory(fmt::format("in {}", rank));
    });
    const UserEvent own = UserEvent::create();
    const std::vector<UserEvent> all = runtime.all_gather(own);
    // Each is spawned only once the one before it, in another process, has run.
    there.spawn(TaskId{1}, bytes_of(own),
                {.after = runtime.rank() > 0 ? Event(all[runtime.rank() - 1]) : Event{}});
    all[2].wait();
    EXPECT_TRUE(all[2].has_triggered() && own.has_triggered());
    EXPECT_THAT(there.spawn(TaskId{2}), is_poisoned<OutOfMemory>(fmt::format("in {}", next)));
    EXPECT_THAT(there.spawn(TaskId{3}), is_poisoned<InvalidArgument>("has no task 3"));
    EXPECT_THROW(there.spawn([] {}), InvalidArgument);
  });
}

TEST_F(Ranks, ProfileWhatAnotherDoesForThem) {
  in_each_of(2, [](Runtime& runtime) {
    runtime.register_task(TaskId{1}, [](ByteView) {});
    runtime.all_gather(0);
    const int other = 1 - runtime.rank();
    std::vector<std::string> names;
    const OnProfile keep = [&](const Profile& p) { names.push_back(p.name); };
    const Rect one = Rect::sized({1});
    const Instance there = Instance::create(runtime.memories(Memory::Kind::system, other)[0],
                                            Layout::arrays(one, {4}), {}, keep);
    Event last = fill(one, there.field(0), bytes_of(1), {.name = "ones", .on_profile = keep});
    last = runtime.processors(Processor::Kind::cpu, other)[0].spawn(
        TaskId{1}, {}, {.after = last, .on_profile = keep});
    there.destroy(last, keep).wait();
    EXPECT_THAT(names, ElementsAre("create", "ones", "task", "destroy"));
  });
}

TEST_F(Ranks, LetGoOfAnothersInstanceWhenACopyEndsOrFails) {
  in_each_of(2, [](Runtime& runtime) {
    const std::vector<Memory> all = memories_of_all(runtime, Memory::Kind::system);
    const Rect one = Rect::sized({1});
    const Instance there = Instance::create(all[1 - runtime.rank()], Layout::arrays(one, {4, 8}));
    std::vector<int> seen{0};
    const FieldOf own = over(all[runtime.rank()], seen).field(0);
    copy(one, own, there.field(0), {.after = fill(one, there.field(0), bytes_of(7))}).wait();
    EXPECT_EQ(seen[0], 7);
    EXPECT_NE(copy(one, own, there.field(1)).outcome(), nullptr);
    EXPECT_EQ(there.destroy().outcome(), nullptr);
  });
}

TEST_F(Ranks, ShareBarriersAndReservations) {
  in_each_of(3, [](Runtime& runtime) {
    const Reducer& add = Reducer::builtin(Reducer::Builtin::add, TR_INT32);
    const Barrier barrier = runtime.all_gather(Barrier::create(3, add, bytes_of(0)))[1];
    const Reservation lock = runtime.all_gather(Reservation::create())[2];
    const Memory system = runtime.memories(Memory::Kind::system)[0];
    std::vector<int> kept{0};
    std::vector<int> seen{0};
    const FieldOf counter = runtime.all_gather(over(system, kept))[0].field(0);
    const FieldOf own = over(system, seen).field(0);
    const Rect one = Rect::sized({1});
    Event released;
    for (int round = 0; round < 20; ++round) {
      copy(one, own, counter, {.after = lock.acquire(released)}).wait();
      ++seen[0];
      released = lock.release(copy(one, counter, own));
    }
    barrier.arrive(released, 1, bytes_of(runtime.rank() + 1));
    EXPECT_TRUE(std::ranges::equal(barrier.result(), bytes_of(6)));
    EXPECT_EQ(kept[0], runtime.rank() == 0 ? 60 : 0);
  });
}

TEST_F(Ranks, CopyInEveryWayAsAPlainLoopWould) {
  in_each_of(3, [](Runtime& runtime) {
    Tally::reducer();
    runtime.all_gather(0);
    const std::vector<Memory> all = memories_of_all(runtime, Memory::Kind::system);
    if (runtime.rank() != 1) return;
    expect_random_copies(all[1], all, 50);
    // More than goes in one message of MPI's.
    Random random(15);
    Shadowed large(random, all[1], all[2], Rect::sized({5 << 20}), {8}, true);
    EXPECT_TRUE(large.matches(large.write()));
  });
}

TEST_F(Ranks, GatherFromSeveralPiecesIntoOneTargetAtOnce) {
  in_each_of(3, [](Runtime& runtime) {
    const Memory system = runtime.memories(Memory::Kind::system)[0];
    const int rank = runtime.rank();
    int value = 10 + rank;
    const std::vector<Instance> pieces = runtime.all_gather(
        Instance::attach(system, Layout::arrays({1, {rank}, {rank}}, {4}), &value));
    std::vector<int> indices{2, 1, 1, 0, 7, 2};
    for (int round = 0; round < 20 && rank == 0; ++round) {
      std::vector<int> values(indices.size());
      const FieldOf target = over(system, values).field(0);
      const auto gather_from = [&](int piece) {
        return gather(Rect::sized({6}), target, pieces[piece].field(0),
                      {over(system, indices).field(0), true});
      };
      Event::merge({gather_from(2), gather_from(1), gather_from(0)}).wait();
      EXPECT_THAT(values, ElementsAre(12, 11, 11, 10, 0, 12));
    }
    runtime.all_gather(0);
  });
}

TEST_F(Ranks, ReportWorkForAnotherThatCanNeverStart) {
  if (!Network::launched()) {
    in_each_of(2, nullptr);
    return;
  }
  Runtime runtime({.cpus = 1, .gpus = std::vector<int>{}});
  const Options never{.after = UserEvent::create()};
  const Rect one = Rect::sized({1});
  if (runtime.rank() == 0) {
    runtime.processors(Processor::Kind::cpu, 1)[0].spawn(TaskId{1}, {}, never);
  } else {
    const Memory there = runtime.memories(Memory::Kind::system, 0)[0];
    fill(one, Instance::create(there, Layout::arrays(one, {4})).field(0), bytes_of(1), never);
  }
  const char* pending = runtime.rank() == 0 ? "tasks 1, copies 0" : "tasks 0, copies 1";
  EXPECT_THAT([&] { runtime.shutdown(); }, ThrowsMessage<Deadlock>(HasSubstr(pending)));
}

TEST_F(Ranks, CopyBetweenTheirMemoriesOnOneGpu) {
  TREADLE_NEEDS_GPU();
  in_each_of(
      2,
      [](Runtime& runtime) {
        Tally::reducer();
        runtime.all_gather(0);
        EXPECT_EQ(Services::get().borrowed->memories().size(), 1U) << "CUDA IPC mapped nothing";
        if (runtime.rank() != 0) return;
        expect_random_copies(runtime.memories(Memory::Kind::system)[0],
                             memories_of_all(runtime, Memory::Kind::framebuffer), 12);
      },
      true);
}

TEST_F(Ranks, StartTheirRuntimeAgain) {
  for (int round = 0; round < (Network::launched() ? 3 : 1); ++round) {
    in_each_of(2, [&](Runtime& runtime) {
      EXPECT_THAT(runtime.all_gather(runtime.rank() + round), ElementsAre(round, round + 1));
    });
  }
}

TEST_F(Ranks, EndTheJobIfOneDies) {
  const JobEnd end = end_of_job_left_by([] { std::raise(SIGKILL); });
  EXPECT_THAT(end.status, testing::AllOf(testing::Ne(0), testing::Ne(124)));
  EXPECT_THAT(end.output, HasSubstr("signal 9"));
}

TEST_F(Ranks, EndTheJobIfOneThrows) {
  const JobEnd end = end_of_job_left_by([] { throw std::runtime_error("bad input"); });
  EXPECT_THAT(end.status, testing::AllOf(testing::Ne(0), testing::Ne(124)));
  EXPECT_THAT(end.output, HasSubstr("an exception left the runtime of process 1"));
}

TEST_F(Ranks, RefuseTheLauncherOfAnotherMpi) {
  const auto start_alone = [] {
    setenv("PMI_SIZE", "2", 1);
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 1);
    setenv("OMPI_MCA_pml", "ob1", 1);
    setenv("OMPI_MCA_btl", "self", 1);
    try {
      const Runtime runtime({.cpus = 1, .gpus = std::vector<int>{}});
    } catch (const Unavailable& error) {
      std::fputs(error.what(), stderr);
    }
    _exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(start_alone(), testing::ExitedWithCode(0), "belongs to another MPI");
}

}  // namespace
}  // namespace treadle::runtime::test
