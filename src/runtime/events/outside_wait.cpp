#include "runtime/events/outside_wait.h"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <filesystem>
#include <fstream>
#include <list>
#include <map>
#include <mutex>

#include "runtime/cuda/lanes.h"
#include "runtime/events/chain.h"
#include "runtime/host/waiting.h"
#include "runtime/remote/network.h"
#include "runtime/services.h"

namespace treadle::runtime {
namespace {

using namespace std::chrono_literals;

/// The events that threads outside tasks are asleep on. The lock also keeps them from waking.
struct Sleepers {
  std::mutex mutex;
  std::list<Event> events;
  /// By event, until it triggers: polling with wait_for() must not add one each time.
  std::map<std::uint64_t, std::shared_ptr<std::condition_variable>> wakers;
};

Sleepers& sleepers() {
  static auto* const all = new Sleepers;
  return *all;
}

/// Whether no stream of any GPU has work, such as a host function that would trigger an event.
bool gpus_are_idle(const Node& node) {
  if (node.gpus.empty() || node.gpus.size() != gpus().devices.size()) return false;
  return std::ranges::all_of(node.gpus, [](const GpuEntry& gpu) {
    const cuda::Queue queue(Stream{gpu.number});
    const auto record = cuda::api().record_context.unchecked;
    CUevent_st* event = nullptr;
    if (record == nullptr ||
        cuda::api().create_event.unchecked(&event, cuda::event_without_timing) != 0)
      return false;
    const cuda::OwnedEvent owner(event);
    if (record(queue.device().context(), event) != 0) return false;
    std::this_thread::sleep_for(5ms);
    return cuda::api().query_event.unchecked(event) == 0;
  });
}

/// Whether the process has only `sleeping` threads besides the runtime's and an idle CUDA driver's.
bool has_no_other_thread(std::size_t sleeping, const Node& node) {
  std::size_t all = 0;
  std::size_t drivers = 0;
  std::error_code error;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", error)) {
    std::string name;
    std::ifstream(thread.path() / "comm") >> name;
    ++all;
    if (name.starts_with("cuda0") || name == "cuda-EvtHandlr") ++drivers;
  }
  return all == sleeping + own_thread_count() + drivers && (drivers == 0 || gpus_are_idle(node));
}

/// The sleepers' lock is held. While the runtime stays idle, only the program's threads can act.
bool is_deadlocked(const Services& services) {
  const std::list<Event>& events = sleepers().events;
  const auto before = services.idle_state();
  return before && services.ranks() == 1 && has_no_other_thread(events.size(), services.node()) &&
         std::ranges::none_of(events, events::triggered) && services.idle_state() == before;
}

/// Waking takes tens of microseconds, which is much beside a GPU's work unless that is long.
bool spin_for(Event event) {
  const auto start = Clock::now();
  while (!spin_until([&] { return events::triggered(event); })) {
    if (!cuda::Lanes::any_polling() || Clock::now() - start > cuda::Lanes::close_polling)
      return false;
  }
  return true;
}

std::shared_ptr<std::condition_variable> wake_on(Event event) {
  std::unique_lock lock(sleepers().mutex);
  const auto known = sleepers().wakers.find(event.id);
  if (known != sleepers().wakers.end()) return known->second;
  lock.unlock();
  auto woken = std::make_shared<std::condition_variable>();
  events::when(event, [woken, event](const Failure&) {
    const std::scoped_lock waking(sleepers().mutex);
    sleepers().wakers.erase(event.id);
    woken->notify_all();
    return Event{};
  });
  lock.lock();
  if (!events::triggered(event)) sleepers().wakers.emplace(event.id, woken);
  return woken;
}

}  // namespace

bool Event::wait_for(std::chrono::nanoseconds limit) const {
  const Event event = local_stand_in(*this);
  if (events::triggered(event)) return true;
  const auto woken = wake_on(event);
  std::unique_lock lock(sleepers().mutex);
  return woken->wait_for(lock, std::min<std::chrono::nanoseconds>(limit, 24h * 365),
                         [&] { return events::triggered(event); });
}

void wait_outside_task(Event event) {
  constexpr auto check_interval = 250ms;
  constexpr auto stall_warning = 30s;
  if (spin_for(event)) return;

  const auto woken = wake_on(event);
  std::unique_lock lock(sleepers().mutex);
  const auto entry = sleepers().events.insert(sleepers().events.end(), event);
  std::optional<std::uint64_t> state;
  for (auto stalled = 0ms;
       !woken->wait_for(lock, check_interval, [&] { return events::triggered(event); });) {
    const Services& services = Services::get();
    if (is_deadlocked(services)) {
      sleepers().events.erase(entry);
      throw Deadlock("this wait can never end: nothing is running, and " + describe_pending());
    }
    const auto before = std::exchange(state, services.idle_state());
    stalled = state && state == before ? stalled + check_interval : 0ms;
    if (stalled == stall_warning) {
      fmt::print(stderr, "treadle: process {} has waited {} s with nothing running; {}\n",
                 own_rank.load(), stall_warning.count(), describe_pending());
    }
  }
  sleepers().events.erase(entry);
}

}  // namespace treadle::runtime
