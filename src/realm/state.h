// What Realm's interface keeps beside a running runtime.
#pragma once

#include <map>
#include <mutex>

#include "realm/custom_serdez.h"
#include "realm/handles.h"
#include "realm/machine.h"
#include "realm/settings.h"
#include "realm/task_table.h"

namespace Realm::detail {

struct GroupRecord;
struct InstanceRecord;
struct OperatorRecord;
struct SparsityRecord;
class SubgraphRecord;

struct MemoryEntry {
  Memory::Kind kind;
  size_t capacity;
  rt::Memory native;
};

/// One process. A handle's index counts in these lists, and processors are in the runtime's order.
struct Process {
  Machine::ProcessInfo info;
  std::vector<Processor::Kind> processors;
  std::vector<MemoryEntry> memories;

  static auto members(auto& self) { return std::tie(self.info, self.processors, self.memories); }
};

/// Gives the least number that is free, as Realm does for instances and groups.
class Numbers {
 public:
  unsigned take() {
    const std::scoped_lock lock(mutex_);
    return free_.empty() ? next_++ : free_.extract(free_.begin()).value();
  }
  void give(unsigned number) {
    const std::scoped_lock lock(mutex_);
    free_.insert(number);
  }

 private:
  std::mutex mutex_;
  std::set<unsigned> free_;
  unsigned next_ = 0;
};

struct State {
  /// Starts the runtime, in all processes together.
  State();

  /// Throws InvalidArgument if the runtime is not running.
  static State& get() {
    State* state = running.load(std::memory_order_acquire);
    if (state == nullptr) refuse("Realm's runtime is not running");
    return *state;
  }
  static inline std::atomic<State*> running{nullptr};

  /// These throw InvalidArgument if there is no such thing.
  const Process& process_of(ID handle) const;
  const MemoryEntry& entry_of(Memory memory) const;
  /// For a processor of this process that is no group.
  TaskTable& tasks_of(ID processor) const {
    if (!processor.is_processor() || !is_local(processor) || processor.index() >= tasks.size())
      refuse("this process has no such processor");
    return *tasks[processor.index()];
  }

  /// The first memory of this process of one of these kinds, on that GPU; NO_MEMORY if there is
  /// none.
  Memory find_memory(std::initializer_list<Memory::Kind> kinds, int gpu = -1) const;

  const Settings& options = settings();
  rt::Runtime runtime;
  const int serial;  ///< How many runtimes the process had before.
  std::vector<Process> processes;
  std::vector<std::unique_ptr<TaskTable>> tasks;
  Cuda::CudaModule cuda{&settings().cuda};

  rt::UserEvent stop = rt::UserEvent::create();
  std::atomic<int> result_code{0};
  bool runs_shutdown_tasks = false;

  rt::Registry<GroupRecord> groups{"processor group"};
  rt::Registry<rt::CompletionQueue> queues{"completion queue"};
  rt::Registry<SubgraphRecord> subgraphs{"subgraph"};
  // These two also have what this process has fetched of others'.
  rt::Registry<InstanceRecord> instances{"instance"};
  rt::Registry<SparsityRecord> sparsities{"sparsity map"};
  rt::Registry<OperatorRecord> reductions{"reduction operator"};
  rt::Registry<const CustomSerdezUntyped> serdezes{"custom serdez"};

  Numbers group_numbers;
  Numbers instance_numbers;

  std::mutex mutex;
};

/// For a processor that is no group.
inline rt::Processor native(Processor processor) {
  return {rt::make_id(int(ID(processor).owner_node()), ID(processor).index() + 1)};
}
inline Processor wrapped(rt::Processor processor) {
  return Processor(
      ID::make_processor(rt::rank_of(processor.id), rt::number_of(processor.id) - 1).id);
}

/// Every process's bytes, by rank. It works before the runtime has started too.
std::vector<rt::ByteString> gather_from_all(rt::ByteView own);

}  // namespace Realm::detail
