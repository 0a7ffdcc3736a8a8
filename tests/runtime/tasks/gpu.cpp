#include <fmt/format.h>

#include "runtime/cuda/owners.h"
#include "runtime/running.h"
#include "support/nvrtc.h"

namespace treadle::runtime::test {
namespace {

/// `mix` dawdles between its loads and its store, so that a missing order shows.
constexpr const char* task_kernels = R"(
extern "C" { __device__ int counter = 5; }
extern "C" __global__ void count() { ++counter; }
extern "C" __global__ void crash() { __trap(); }
extern "C" __global__ void mix(unsigned* target, const unsigned* a, const unsigned* b, int delay) {
  const unsigned sum = 3 * *a + *b + 1;
  for (const long long start = clock64(); clock64() - start < delay;) {}
  *target = sum;
})";

Module build_task_kernels() {
  const std::array flags{fmt::format("-arch=sm_{}{}", gpu(0).major, gpu(0).minor)};
  return Module(NvrtcLibrary::get().build(task_kernels, flags));
}

class GpuTasks : public RunningOnGpu {
 protected:
  static constexpr std::int64_t cell_count = 2000;

  void SetUp() override {
    RunningOnGpu::SetUp();
    if (IsSkipped()) return;
    module = std::make_unique<Module>(build_task_kernels());
    instance = Instance::create(memory(Memory::Kind::pinned),
                                Layout::arrays(Rect::sized({cell_count}), {4}));
    fill(Rect::sized({cell_count}), instance.field(0), bytes_of(0)).wait();
    cells = &instance.accessor<unsigned, 1>(0)(0);
  }

  std::function<void(Stream)> mix(std::int64_t target, std::int64_t a, std::int64_t b,
                                  int delay = 1000) {
    return [=, this, kernel = module->kernel("mix")](Stream stream) {
      kernel.launch(stream, {}, cells + target, cells + a, cells + b, delay);
    };
  }

  std::unique_ptr<Module> module;
  Instance instance;
  unsigned* cells = nullptr;
};

TEST_F(GpuTasks, InRandomGraphsWithHostTasksSeeAllThatTheyWaitedFor) {
  Random random(11);
  std::vector<unsigned> expected(cell_count);
  std::vector<Event> events{Event{}};
  for (std::int64_t i = 1; i < cell_count; ++i) {
    const auto a = random.between(std::max(0L, i - 12), i - 1);
    const auto b = random.between(std::max(0L, i - 12), i - 1);
    expected[i] = 3 * expected[a] + expected[b] + 1;
    const Options options{.after = Event::merge({events[a], events[b]})};
    const auto on_gpu = mix(i, a, b, int(random.between(0, 2000)));
    const auto on_cpu = [=, this, before = std::array{events[a], events[b]}] {
      EXPECT_TRUE(before[0].has_triggered() && before[1].has_triggered());
      cells[i] = 3 * cells[a] + cells[b] + 1;
    };
    switch (random.between(0, 9)) {
      case 0: events.push_back(cpus[i % 3].spawn(on_cpu, options)); break;
      case 1: events.push_back(device.spawn([=] { on_gpu(this_task::stream()); }, options)); break;
      default: events.push_back(device.spawn(on_gpu, options));
    }
  }
  Event::merge(events).wait();
  EXPECT_TRUE(std::ranges::equal(expected, std::span(cells, cell_count)));
  EXPECT_TRUE(std::ranges::all_of(events, &Event::has_triggered));
}

TEST_F(GpuTasks, ThatAreOrdinaryCoverOtherStreams) {
  cuda::OwnedStream other;
  device
      .spawn([&] {
        other = cuda::make_stream();
        mix(1, 0, 0, 1000000)({0, other.get()});
      })
      .wait();
  EXPECT_EQ(cells[1], 1U);
  device
      .spawn([&](Stream) {
        this_task::synchronize_context(true);
        mix(2, 1, 1, 1000000)({0, other.get()});
      })
      .wait();
  EXPECT_EQ(cells[2], 5U);
}

TEST_F(GpuTasks, ThatFailPoisonTheirEventAfterTheirWork) {
  const Event failed = device.spawn([&](Stream stream) {
    mix(1, 0, 0, 1000000)(stream);
    module->kernel("count").launch(stream, LaunchShape::line(1, 4096));
  });
  EXPECT_THAT(device.spawn(mix(2, 1, 1), {.after = failed}),
              is_poisoned<CudaError>("cuLaunchKernel"));
  EXPECT_THAT(std::span(cells, 3), ElementsAre(0, 1, 0));
  EXPECT_THAT(device.spawn([&](Stream s) { module->kernel("absent").launch(s, {}); }),
              is_poisoned("has no absent"));
  device.spawn(mix(2, 1, 1)).wait();
  EXPECT_EQ(cells[2], 5U);
}

TEST_F(GpuTasks, ReachAModulesVariables) {
  const Event counted =
      device.spawn([&](Stream stream) { module->kernel("count").launch(stream, {}); });
  const std::span<std::byte> bytes = module->variable("counter");
  ASSERT_EQ(bytes.size(), 4U);
  const Rect one = Rect::sized({1});
  const Instance counter =
      Instance::attach(memory(Memory::Kind::dynamic), Layout::arrays(one, {4}), bytes.data());
  copy(one, instance.field(0), counter.field(0), {.after = counted}).wait();
  EXPECT_EQ(cells[0], 6U);
}

TEST_F(GpuTasks, ReportWhenTheGpuRanThem) {
  using namespace std::chrono_literals;
  Profile profile;
  device.spawn(mix(1, 0, 0, 1000000), {.on_profile = [&](const Profile& p) { profile = p; }})
      .wait();
  const auto start = profile.gpu_started.value_or(Profile::Time{});
  const auto end = profile.gpu_finished.value_or(Profile::Time{});
  EXPECT_GT(end - start, 100us);
  EXPECT_GT(start, profile.issued - 1ms);
  EXPECT_LT(end, std::chrono::steady_clock::now() + 1s);
}

TEST_F(GpuTasks, InASubgraphAreRecordedOnceAndReplayed) {
  const Rect two = Rect::sized({2});
  const Instance spare =
      Instance::create(memory(Memory::Kind::framebuffer), Layout::arrays(two, {4}));
  const Instance shifted =
      Instance::attach(memory(Memory::Kind::pinned), Layout::arrays(two, {4}), cells + 2);
  int calls = 0;
  Subgraph graph;
  const auto first = graph.add(device, [&](Stream stream) {
    ++calls;
    mix(1, 3, 0)(stream);
  });
  const auto out = graph.add(two, {{spare.field(0), instance.field(0)}}, {first});
  graph.add(two, {{shifted.field(0), spare.field(0)}}, {out});
  graph.run(graph.run(graph.run())).wait();
  EXPECT_EQ(cells[3], 13U);
  EXPECT_EQ(calls, 1);
  EXPECT_THAT(graph.run(spare.destroy()), is_poisoned("has no instance"));
}

TEST(GpuFaultDeathTest, FailsEveryWaiterAndHangsNone) {
  TREADLE_NEEDS_GPU();
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto crash = [] {
    Runtime runtime;
    const Processor device = runtime.processors(Processor::Kind::gpu)[0];
    const Module module = build_task_kernels();
    const auto launch = [&](const char* name, Event after) {
      return device.spawn([&, name](Stream s) { module.kernel(name).launch(s, {}); },
                          {.after = after});
    };
    const Event crashed = launch("crash", {});
    const Event behind = launch("count", crashed);
    bool right = crashed.outcome() && behind.outcome() && launch("count", {}).outcome();
    right = right && !runtime.processors(Processor::Kind::cpu)[0].spawn([] {}).outcome();
    runtime.shutdown();
    _exit(right ? 7 : 1);
  };
  EXPECT_EXIT(crash(), testing::ExitedWithCode(7), "");
}

}  // namespace
}  // namespace treadle::runtime::test
