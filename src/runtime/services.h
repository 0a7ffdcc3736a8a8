#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/events/table.h"
#include "runtime/handles.h"
#include "runtime/machine.h"
#include "treadle/runtime/runtime.h"

namespace treadle::runtime {

namespace cuda {
class Lanes;
}
class Arena;
class BarrierState;
class BorrowedMemories;
class Destination;
class InstanceState;
class Network;
class ReservationState;
class Trace;
class Worker;
struct RegisteredTask;
struct RemotePhases;

/// All that a running runtime owns. Handles find their objects through it.
class Services {
 public:
  explicit Services(const Config& config);
  Services(const Services&) = delete;
  Services& operator=(const Services&) = delete;
  /// It must be idle.
  ~Services();

  /// Throws InvalidArgument if no runtime is running.
  static Services& get() {
    Services* services = running.load(std::memory_order_acquire);
    if (services == nullptr)
      throw InvalidArgument("no treadle::runtime::Runtime is running in this process");
    return *services;
  }

  static bool any_running() { return running != nullptr; }

  /// False in a forked child.
  bool is_running() const { return running == this; }

  int ranks() const { return static_cast<int>(nodes_.size()); }
  const Node& node(int rank = own_rank) const;

  /// These take handles and numbers of this process.
  Destination& destination(Processor processor);
  Arena& arena(Memory memory);
  cuda::Lanes& lanes(int gpu) { return *lanes_.at(gpu); }

  Processor make_group(std::span<const Processor> members);

  /// The threads for copies that the host does or waits for.
  Destination& copiers() { return *copiers_; }

  /// Runs `work` on the one thread that allocates and frees instances, in order.
  void in_allocator(std::function<void()> work);

  /// Nothing while work is running or ready, here or on a GPU. Otherwise a number that changes
  /// whenever some has run. Equal numbers twice in a row mean that all was idle at once.
  std::optional<std::uint64_t> idle_state() const;

  std::unique_ptr<Trace> trace;
  std::unique_ptr<Network> network;
  std::unique_ptr<BorrowedMemories> borrowed;
  Registry<RegisteredTask> tasks{"task"};
  Registry<BarrierState> barriers{"barrier"};
  Registry<RemotePhases> remote_barriers{"barrier"};
  Registry<ReservationState> reservations{"reservation"};
  Registry<InstanceState> instances{"instance"};

 private:
  static inline std::atomic<Services*> running{nullptr};

  Node start_node(const Config& config);

  std::vector<Node> nodes_;
  std::map<int, std::unique_ptr<cuda::Lanes>> lanes_;
  std::vector<std::unique_ptr<Arena>> arenas_;
  Registry<Destination> groups_{"processor"};
  std::mutex grouping_;
  /// A group is never freed, and its members look at it for each task, so equal ones are one.
  std::map<std::set<std::uint64_t>, Processor> groups_by_members_;
  std::unique_ptr<Destination> copiers_;
  std::vector<std::unique_ptr<Worker>> workers_;  ///< The processors, the copiers, the allocator.
  std::size_t processors_ = 0;
};

/// An exception's text.
std::string describe(const Failure& failure);

/// Prints a failure that has nobody to be thrown to.
void report(const Failure& failure);

/// Counts what has not triggered, for a message.
std::string describe_pending();

}  // namespace treadle::runtime
