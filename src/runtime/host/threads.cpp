#include "treadle/runtime/threads.h"

#include <fmt/format.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <system_error>
#include <vector>

#include "runtime/host/limits.h"
#include "runtime/host/waiting.h"
#include "support/interruption.h"
#include "treadle/runtime/errors.h"

namespace treadle::runtime {
namespace {

using LoopTask = int (*)(const void*, std::int64_t);

constexpr int spins_before_helping = 100;  // A few microseconds.

thread_local bool inside_loop = false;

/// Moves this thread off `cpu`. With no idle CPU, the kernel wakes a worker on its caller's, and
/// leaves the two to take turns there for a second, though the other CPUs' work may be less urgent.
void step_aside(int cpu) {
  constexpr auto rest = std::chrono::milliseconds(10);  // All may be as busy.
  thread_local Clock::time_point next{};
  cpu_set_t allowed;
  if (Clock::now() < next || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(cpu, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0)
    sched_setaffinity(0, sizeof allowed, &allowed);
  next = Clock::now() + rest;
}

/// One parallel loop. Its tasks are dealt to lanes in equal stretches, one lane a thread.
struct Loop {
  LoopTask task;
  const void* context;
  std::int64_t begin;
  std::int64_t count;
  std::int64_t base;  ///< No lane's ticket is higher when the loop starts.
};

/// Runs one loop at a time. A thread works through its own lane, then through the others', so a
/// worker that is asleep or has no core delays nothing.
///
/// Tickets only grow, and each loop has a range of them to itself. So nothing is reset between
/// loops, and a worker that still holds a finished loop finds nothing to claim.
class ThreadPool {
 public:
  explicit ThreadPool(int threads) : lanes_(threads), due_(threads) {}

  bool try_acquire() {
    return !busy_.load(std::memory_order_relaxed) &&
           !busy_.exchange(true, std::memory_order_acquire);
  }

  /// Runs tasks `begin` to `end` - 1, and releases the pool.
  bool run(LoopTask task, const void* context, std::int64_t begin, std::int64_t end) {
    if (!started_) start();
    const Loop loop{task, context, begin, end - begin, next_base_};
    next_base_ += loop.count;
    publish(loop);
    const std::int64_t lanes = lanes_for(loop);
    start_part(loop, 0);
    help_others(loop, 0);
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      const std::int64_t due = due_[lane] += stretch_of(loop, lane).size;
      const auto finished = [&] { return lanes_[lane].finished == due; };
      if (spin_until(finished, Spin::holding)) continue;
      // The workers can only hear of an interruption from this thread.
      Interruption* interruption = Interruption::current();
      while (interruption != nullptr && !finished() && !interruption->has_come())
        caller_.nap(Interruption::period, finished);
      caller_.sleep_until(finished);
    }
    const bool failed = failed_.load(std::memory_order_relaxed);
    if (failed) failed_.store(false, std::memory_order_relaxed);
    busy_.store(false, std::memory_order_release);
    return !failed;
  }

 private:
  struct Lane {
    alignas(line_pair) std::atomic<std::int64_t> ticket{0};
    std::atomic<std::int64_t> finished{0};  ///< Its tasks of all loops so far.
    alignas(line_pair) Sleeper worker;
  };

  struct Stretch {
    std::int64_t first;
    std::int64_t size;
  };

  void start() {
    started_ = true;
    try {
      for (std::size_t lane = 1; lane < lanes_.size(); ++lane) {
        start_thread("treadle:loop", [this, lane] { serve(std::int64_t(lane)); }).detach();
      }
    } catch (const std::system_error&) {
      return;  // The system allows no more threads; those that exist take the other lanes.
    }
  }

  /// A sequence lock guards the loop: the version is odd while it changes.
  void publish(const Loop& loop) {
    const std::uint64_t version = version_.load(std::memory_order_relaxed) + 2;
    version_.store(version - 1, std::memory_order_relaxed);
    task_.store(loop.task, std::memory_order_release);
    context_.store(loop.context, std::memory_order_release);
    begin_.store(loop.begin, std::memory_order_release);
    count_.store(loop.count, std::memory_order_release);
    base_.store(loop.base, std::memory_order_release);
    callers_cpu_.store(sched_getcpu(), std::memory_order_relaxed);
    version_ = version;
  }

  [[noreturn]] void serve(std::int64_t lane) {
    inside_loop = true;
    for (std::uint64_t seen = 0;;) {
      std::uint64_t version = 0;
      lanes_[lane].worker.wait_until([&] {
        version = version_;
        return version != seen && version % 2 == 0 && lane < count_;
      });
      const Loop loop{task_, context_, begin_, count_, base_};
      if (version_ != version || lane >= loop.count) continue;
      seen = version;
      if (const int cpu = sched_getcpu(); cpu == callers_cpu_.load(std::memory_order_relaxed))
        step_aside(cpu);
      start_part(loop, lane);
      // Looking at the other lanes slows their owners, so it waits to see whether the loop is
      // short.
      for (int spin = 0; spin < spins_before_helping && version_ == version; ++spin) relax();
      if (version_ == version) help_others(loop, lane);
    }
  }

  std::int64_t lanes_for(const Loop& loop) const {
    return std::min(loop.count, std::ssize(lanes_));
  }

  Stretch stretch_of(const Loop& loop, std::int64_t lane) const {
    const auto [even, spare] = std::div(loop.count, lanes_for(loop));
    return {loop.begin + lane * even + std::min(lane, spare), even + (lane < spare ? 1 : 0)};
  }

  void start_part(const Loop& loop, std::int64_t own) {
    // Waking costs microseconds a thread, so those woken wake the rest.
    constexpr std::int64_t fan_out = 4;
    const std::int64_t end = std::min((own + 1) * fan_out + 1, lanes_for(loop));
    for (std::int64_t child = own * fan_out + 1; child < end; ++child) lanes_[child].worker.wake();
    drain(loop, own);
  }

  void help_others(const Loop& loop, std::int64_t own) {
    const std::int64_t lanes = lanes_for(loop);
    for (std::int64_t lane = 0; lane < lanes; ++lane) __builtin_prefetch(&lanes_[lane].ticket);
    for (std::int64_t step = 1; step < lanes; ++step) drain(loop, (own + step) % lanes);
  }

  /// Runs the lane's unclaimed tasks.
  void drain(const Loop& loop, std::int64_t lane) {
    const auto [first, size] = stretch_of(loop, lane);
    std::atomic<std::int64_t>& ticket = lanes_[lane].ticket;
    std::int64_t done = 0;
    for (std::int64_t seen = ticket.load(std::memory_order_relaxed); seen < loop.base + size;) {
      const std::int64_t mine = std::max(seen, loop.base);
      if (!ticket.compare_exchange_weak(seen, mine + 1, std::memory_order_relaxed)) continue;
      seen = mine + 1;
      ++done;
      if (failed_.load(std::memory_order_relaxed)) continue;
      if (loop.task(loop.context, first + mine - loop.base) != 0) failed_ = true;
    }
    if (done == 0) return;
    lanes_[lane].finished += done;
    caller_.wake();
  }

  // The present loop, which workers read.
  alignas(line_pair) std::atomic<std::uint64_t> version_{0};
  std::atomic<LoopTask> task_{nullptr};
  std::atomic<const void*> context_{nullptr};
  std::atomic<std::int64_t> begin_{0};
  std::atomic<std::int64_t> count_{0};
  std::atomic<std::int64_t> base_{0};
  std::atomic<int> callers_cpu_{-1};

  // Seldom written.
  alignas(line_pair) std::vector<Lane> lanes_;
  std::atomic<bool> failed_{false};
  Sleeper caller_;

  // The caller's alone.
  alignas(line_pair) std::atomic<bool> busy_{false};
  bool started_ = false;
  std::int64_t next_base_ = 0;
  std::vector<std::int64_t> due_;
};

/// Never destroyed, as its threads run until the process ends. A forked child, which has none of
/// them, makes a new one.
std::atomic<ThreadPool*> shared_thread_pool{nullptr};

ThreadPool& thread_pool() {
  ThreadPool* pool = shared_thread_pool.load(std::memory_order_acquire);
  if (pool != nullptr) return *pool;
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { shared_thread_pool = nullptr; });
  auto made = std::make_unique<ThreadPool>(thread_count());
  return shared_thread_pool.compare_exchange_strong(pool, made.get()) ? *made.release() : *pool;
}

int choose_thread_count() {
  const char* setting = std::getenv("TREADLE_THREADS");
  if (setting == nullptr || *setting == '\0') return usable_cpus();
  constexpr int most = 4096;
  const std::string_view text = setting;
  int count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end() || count < 1 || count > most) {
    throw InvalidArgument(
        fmt::format("TREADLE_THREADS is '{}'; it must be a whole number from 1 to {}", text, most));
  }
  return count;
}

}  // namespace

int thread_count() {
  static const int count = choose_thread_count();
  return count;
}

bool parallel_for(std::int64_t count, LoopTask task, const void* context) {
  const bool alone = count <= 1 || inside_loop || thread_count() == 1;
  ThreadPool* pool = alone ? nullptr : &thread_pool();
  // While another thread has the pool, this one makes headway by itself.
  for (std::int64_t index = 0; index < count; ++index) {
    if (pool != nullptr && index + 1 < count && pool->try_acquire()) {
      inside_loop = true;
      const bool succeeded = pool->run(task, context, index, count);
      inside_loop = false;
      return succeeded;
    }
    if (task(context, index) != 0) return false;
  }
  return true;
}

}  // namespace treadle::runtime
