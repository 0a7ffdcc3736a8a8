#include <atomic>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "runtime/running.h"

namespace treadle::runtime::test {
namespace {

using Tasks = Running;

TEST_F(Tasks, InRandomGraphsSeeAllThatTheyWaitedFor) {
  Random random(10);
  std::vector<Processor> places = cpus;
  places.push_back(Processor::group(cpus));
  constexpr int count = 5000;
  std::vector<std::uint64_t> values(count);
  std::vector<std::uint64_t> expected(count);
  std::vector<Event> events;
  for (int i = 0; i < count; ++i) {
    Shape inputs(i == 0 ? 0 : random.between(0, 3));
    std::vector<Event> awaited;
    expected[i] = 1;
    for (auto& input : inputs) {
      input = random.between(std::max(0, i - 20), i - 1);
      awaited.push_back(events[input]);
      expected[i] += 3 * expected[input];
    }
    const Event after = Event::merge(awaited);
    const bool waits_inside = random.one_in(100);
    const auto task = [=, &values] {
      if (waits_inside) after.wait();
      values[i] = 1;
      for (const auto input : inputs) values[i] += 3 * values[input];
    };
    events.push_back(places[random.between(0, 3)].spawn(
        task, {.after = waits_inside ? Event{} : after, .priority = int(random.between(-1, 1))}));
  }
  Event::merge(events).wait();
  EXPECT_TRUE(values == expected);
}

TEST_F(Tasks, OfHigherPriorityRunFirst) {
  std::vector<int> order;
  const Processor group = Processor::group({cpus.data(), 1});
  cpus[0]
      .spawn([&] {
        std::vector<Event> done;
        for (const int key : {10, 30, 11, -10, 20, 31}) {
          done.push_back((key == 20 ? group : cpus[0])
                             .spawn([&, key] { order.push_back(key); }, {.priority = key / 10}));
        }
        Event::merge(done).wait();
      })
      .wait();
  EXPECT_THAT(order, ElementsAre(30, 31, 20, 10, 11, -10));
}

TEST_F(Tasks, OfOnePriorityRunInTheOrderOfArrival) {
  Random random(5);
  std::vector<std::pair<int, int>> order;
  const auto spawn_all = [&] {
    std::vector<Event> done;
    for (int number = 0; number < 2000; ++number) {
      const int delay = int(random.between(0, number % 2 == 0 ? 3 : 300));
      done.push_back(cpus[0].spawn([&, delay, number] { order.emplace_back(delay, number); },
                                   {.priority = -delay}));
    }
    Event::merge(done).wait();
  };
  cpus[0].spawn(spawn_all).wait();
  EXPECT_EQ(order.size(), 2000U);
  EXPECT_TRUE(std::ranges::is_sorted(order));
}

TEST_F(Tasks, GroupsOfTheSameMembersAreOne) {
  const Processor pair = Processor::group(std::array{cpus[0], cpus[1]});
  EXPECT_EQ(Processor::group(std::array{cpus[1], pair}), pair);
  EXPECT_NE(Processor::group(cpus), pair);
}

TEST_F(Tasks, ThatWaitLeaveTheirProcessorToOthers) {
  const std::function<int(int)> fibonacci = [&](int n) {
    if (n < 2) return n;
    std::array<int, 2> parts{};
    const auto part = [&](int i) {
      return cpus[0].spawn([&, i] { parts[i] = fibonacci(n - 1 - i); });
    };
    Event::merge({part(0), part(1)}).wait();
    return parts[0] + parts[1];
  };
  EXPECT_EQ(fibonacci(10), 55);
}

TEST_F(Tasks, OfAGroupRunOnAllItsMembers) {
  const Processor group = Processor::group(cpus);
  std::this_thread::sleep_for(std::chrono::milliseconds(5));  // They are asleep by now.
  std::atomic<int> arrived{0};
  std::array<Processor, 3> seen{};
  const auto meet = [&] {
    seen.at(arrived++) = this_task::processor();
    while (arrived < 3) std::this_thread::yield();
  };
  Event::merge({group.spawn(meet), group.spawn(meet), group.spawn(meet)}).wait();
  EXPECT_THAT(seen, testing::UnorderedElementsAreArray(cpus));
}

TEST_F(Tasks, ThatThrowPoisonOnlyWhatFollows) {
  bool ran = false;
  const Event failed = cpus[0].spawn([] { throw std::out_of_range("too far"); });
  EXPECT_THAT(cpus[1].spawn([&] { ran = true; }, {.after = failed}),
              is_poisoned<std::out_of_range>("too far"));
  EXPECT_FALSE(ran);
  cpus[0].spawn([&] { ran = true; }).wait();
  EXPECT_TRUE(ran);
}

TEST_F(Tasks, ByNumberGetACopyOfTheirArguments) {
  int seen = 0;
  runtime.register_task(TaskId{4},
                        [&](ByteView bytes) { std::memcpy(&seen, bytes.data(), bytes.size()); });
  const UserEvent gate = UserEvent::create();
  int argument = 12;
  const Event done = cpus[0].spawn(TaskId{4}, bytes_of(argument), {.after = gate});
  argument = 0;
  gate.trigger();
  done.wait();
  EXPECT_EQ(seen, 12);
  EXPECT_THAT([&] { cpus[0].spawn(TaskId{5}); },
              ThrowsMessage<InvalidArgument>(HasSubstr("no task 5")));
}

TEST_F(Tasks, RefuseWhatOnlyAGpuHas) {
  EXPECT_THROW(cpus[0].spawn([](Stream) {}), InvalidArgument);
  EXPECT_THROW(cpus[0].gpu(), InvalidArgument);
  EXPECT_THROW(this_task::processor(), InvalidArgument);
  EXPECT_THAT(cpus[0].spawn([] { this_task::stream(); }),
              is_poisoned<InvalidArgument>("no task on a GPU"));
}

TEST_F(Tasks, ReportTheirTimesBeforeTheirEvent) {
  Profile profile;
  const auto nap = [] { std::this_thread::sleep_for(std::chrono::milliseconds(2)); };
  cpus[0].spawn(nap, {.name = "nap", .on_profile = [&](const Profile& p) { profile = p; }}).wait();
  EXPECT_EQ(profile.name, "nap");
  EXPECT_TRUE(std::ranges::is_sorted(std::array{profile.issued, profile.ready, profile.started,
                                                profile.finished - std::chrono::milliseconds(2)}));
  EXPECT_FALSE(profile.gpu_started);
}

TEST_F(Tasks, InASubgraphKeepTheirOrderInEveryRun) {
  std::array<int, 3> values{};
  Subgraph graph;
  const auto node = [&](int cpu, const std::function<void()>& task, const Subgraph::After& after) {
    return graph.add([=, this](Event ready) { return cpus[cpu].spawn(task, {.after = ready}); },
                     after);
  };
  const auto left = node(0, [&] { values[0] = values[2] + 1; }, {});
  const auto right = node(1, [&] { values[1] = values[2] + 2; }, {});
  node(2, [&] { values[2] = values[0] + values[1]; }, {left, right});
  graph.run(graph.run(graph.run())).wait();
  EXPECT_EQ(values[2], 21);
  EXPECT_THAT(graph.run(poisoned("before")), is_poisoned("before"));
  EXPECT_THROW(node(0, [] {}, {}), InvalidArgument);
}

TEST(Runtimes, StartAndStopManyTimesAndFinishWhatCanRun) {
  int runs = 0;
  Event last;
  for (int round = 0; round < 20; ++round) {
    const Runtime runtime({.cpus = 2});
    EXPECT_THROW(Runtime(Config{}), InvalidArgument);
    for (const Processor cpu : runtime.processors(Processor::Kind::cpu))
      last = cpu.spawn([&] { ++runs; }, {.after = last});
  }
  EXPECT_EQ(runs, 40);
  EXPECT_TRUE(last.has_triggered());
  EXPECT_THAT(UserEvent::create, ThrowsMessage<InvalidArgument>(HasSubstr("Runtime is running")));
}

TEST(Runtimes, ReportWorkThatCanNeverStart) {
  Runtime runtime({.cpus = 1});
  const Processor cpu = runtime.processors(Processor::Kind::cpu)[0];
  const Event never = Barrier::create(1).event();
  const std::array stuck{cpu.spawn([=] { never.wait(); }),
                         cpu.spawn([] {}, {.after = UserEvent::create()})};
  EXPECT_THAT([&] { runtime.shutdown(); }, ThrowsMessage<Deadlock>(HasSubstr("tasks 2")));
  EXPECT_THAT(stuck, testing::Each(is_poisoned<Deadlock>("shut down")));
}

TEST(Runtimes, WriteATrace) {
  const std::string path = testing::TempDir() + "treadle-trace-" + std::to_string(getpid());
  {
    const Runtime runtime({.cpus = 1, .trace = path});
    runtime.processors(Processor::Kind::cpu)[0].spawn([] { throw std::runtime_error("no"); },
                                                      {.name = "a \"name\""});
  }
  const auto trace = nlohmann::json::parse(std::ifstream(path));
  std::filesystem::remove(path);
  EXPECT_EQ(trace.back()["name"], "a \"name\"");
  EXPECT_EQ(trace.back()["args"]["failure"], "no");
  EXPECT_THROW(Runtime({.trace = path + "/no/such/folder"}), InvalidArgument);
}

}  // namespace
}  // namespace treadle::runtime::test
