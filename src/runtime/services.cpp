#include "runtime/services.h"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "runtime/cuda/lanes.h"
#include "runtime/cuda/pool.h"
#include "runtime/data/arena.h"
#include "runtime/host/limits.h"
#include "runtime/remote/borrowed.h"
#include "runtime/remote/network.h"
#include "runtime/tasks/profiler.h"
#include "runtime/tasks/worker.h"
#include "treadle/runtime/threads.h"

namespace treadle::runtime {
namespace {

constexpr int copier_threads = 2;  // One for each direction of a bus.
constexpr std::uint64_t group_flag = std::uint64_t{1} << (rank_shift - 1);

std::vector<GpuEntry> choose_gpus(const Config& config) {
  std::vector<int> numbers = config.gpus.value_or(std::vector<int>{});
  if (!config.gpus) {
    for (const GpuInfo& info : gpus().devices) numbers.push_back(info.index);
  }
  if (std::set(numbers.begin(), numbers.end()).size() != numbers.size()) {
    throw InvalidArgument("Config::gpus names a GPU twice");
  }
  std::vector<GpuEntry> entries;
  for (const int number : numbers) {
    GpuEntry entry{number, gpu(number).uuid, gpu(number).memory_bandwidth};
    for (const int peer : numbers) {
      if (peer != number && cuda::Device::get(number).reach(cuda::Device::get(peer))) {
        entry.peers |= std::uint64_t{1} << peer;
      }
    }
    if (entry.peers != 0) {
      entry.peer_bandwidth =
          std::ranges::min(gpu_links(number).peers, {}, &GpuLinks::Peer::bandwidth).bandwidth;
    }
    entries.push_back(entry);
  }
  return entries;
}

std::vector<MemoryInfo> choose_memories(const Config& config,
                                        const std::vector<GpuEntry>& entries) {
  using enum Memory::Kind;
  const auto host = static_cast<std::size_t>(usable_memory());
  const auto chosen = [](std::size_t asked, std::size_t all) { return asked > 0 ? asked : all; };
  std::vector<MemoryInfo> memories{{{system}, chosen(config.system_memory, host)}};
  for (const std::size_t bytes : config.more_system_memories) memories.push_back({{system}, bytes});
  for (const GpuEntry& entry : entries) {
    const auto total = static_cast<std::size_t>(gpu(entry.number).memory);
    if (&entry == entries.data()) {
      memories.push_back({{pinned}, chosen(config.pinned_memory, host / 2)});
      memories.push_back({{managed, entry.number}, chosen(config.managed_memory, total)});
    }
    memories.push_back({{framebuffer, entry.number}, config.framebuffer});
    const std::size_t rest = total - std::min(total, config.framebuffer);
    memories.push_back({{dynamic, entry.number}, chosen(config.dynamic_memory, rest)});
    memories.push_back({{array, entry.number}, rest});
  }
  return memories;
}

}  // namespace

Services::Services(const Config& config) {
  if (running != nullptr) throw InvalidArgument("a runtime is already running in this process");
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { running = nullptr; });
  if (!Network::launched()) {
    nodes_.push_back(start_node(config));
  } else {
    network = std::make_unique<Network>();
    own_rank = network->rank();
    try {
      for (const ByteString& bytes : network->all_gather(encode(start_node(config)))) {
        nodes_.push_back(Reader(bytes).read<Node>());
      }
      borrowed = std::make_unique<BorrowedMemories>(*this);
    } catch (...) {
      report(std::current_exception());
      network->abort_job();  // The others are waiting for this process.
    }
  }
  running = this;
  if (network) network->start();
}

Node Services::start_node(const Config& config) {
  if (config.cpus < 0) throw InvalidArgument("Config::cpus is negative");
  if (!config.trace.empty()) {
    trace = std::make_unique<Trace>(network ? fmt::format("{}.{}", config.trace, own_rank.load())
                                            : config.trace);
  }
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  Node node{host.data(), config.cpus > 0 ? config.cpus : thread_count(), choose_gpus(config)};
  node.memories = choose_memories(config, node.gpus);

  const auto add_processor = [&](cuda::Lanes* gpu) {
    workers_.push_back(std::make_unique<Worker>(Processor{make_id(own_rank, ++processors_)}, gpu));
  };
  for (int cpu = 0; cpu < node.cpus; ++cpu) add_processor(nullptr);
  for (const GpuEntry& gpu : node.gpus) {
    add_processor(
        (lanes_[gpu.number] = std::make_unique<cuda::Lanes>(cuda::Device::get(gpu.number))).get());
  }
  for (const MemoryInfo& memory : node.memories) {
    const int gpu =
        memory.place.kind == Memory::Kind::pinned ? node.gpus[0].number : memory.place.gpu;
    arenas_.push_back(std::make_unique<Arena>(memory, gpu == on_host ? nullptr : &lanes(gpu)));
  }

  const auto add_helper = [&] {
    return workers_.emplace_back(std::make_unique<Worker>(Processor{}, nullptr)).get();
  };
  std::vector<Worker*> copiers(copier_threads);
  std::ranges::generate(copiers, add_helper);
  copiers_ = std::make_unique<Destination>(copiers);
  for (Worker* copier : copiers) copier->join(*copiers_);
  add_helper();
  return node;
}

Services::~Services() {
  borrowed.reset();
  if (network) network->all_gather({});  // No memory is freed while another process maps it.
  network.reset();
  workers_.clear();
  running = nullptr;
}

const Node& Services::node(int rank) const {
  if (rank < 0 || rank >= ranks())
    throw InvalidArgument(fmt::format("the job has no process {}", rank));
  return nodes_[rank];
}

Destination& Services::destination(Processor processor) {
  if (!is_local(processor.id)) {
    throw InvalidArgument("only a registered task can be spawned on another process's processor");
  }
  const std::uint64_t index = number_of(processor.id) - 1;
  return index < processors_ ? workers_[index]->destination() : *groups_.get(processor.id);
}

Arena& Services::arena(Memory memory) {
  const std::uint64_t index = number_of(memory.id) - 1;
  if (!is_local(memory.id) || index >= arenas_.size())
    throw InvalidArgument("this process has no such memory");
  return *arenas_[index];
}

Processor Services::make_group(std::span<const Processor> members) {
  if (members.empty()) throw InvalidArgument("a group needs a processor");
  std::set<std::uint64_t> ids;
  std::vector<Worker*> workers;
  for (const Processor member : members) {
    if (!is_local(member.id) || member.kind() != members[0].kind()) {
      throw InvalidArgument("a group's processors must be of one kind, and of this process");
    }
    for (Worker* worker : destination(member).members()) {
      if (ids.insert(worker->processor().id).second) workers.push_back(worker);
    }
  }
  const std::scoped_lock lock(grouping_);
  Processor& handle = groups_by_members_[ids];
  if (handle != Processor{}) return handle;
  handle = {fresh_id() | group_flag};
  const auto group = std::make_shared<Destination>(workers);
  groups_.add(handle.id, group);
  for (Worker* worker : workers) worker->join(*group);
  return handle;
}

void Services::in_allocator(std::function<void()> work) {
  struct Chore final : Work {
    explicit Chore(std::function<void()> work) : work(std::move(work)) {}
    void run() noexcept override {
      work();
      delete this;
    }
    std::function<void()> work;
  };
  workers_.back()->destination().submit(*new Chore(std::move(work)));
}

std::optional<std::uint64_t> Services::idle_state() const {
  std::uint64_t sum = network ? network->traffic() : 0;
  const auto add = [&](const auto& part) {
    const auto state = part->idle_state();
    sum += state.value_or(0);
    return state.has_value();
  };
  const bool idle = std::ranges::all_of(workers_, add) &&
                    std::ranges::all_of(lanes_, [&](const auto& gpu) { return add(gpu.second); });
  return idle ? std::optional(sum) : std::nullopt;
}

std::string describe(const Failure& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

void report(const Failure& failure) {
  if (failure) std::fputs(fmt::format("treadle: {}\n", describe(failure)).c_str(), stderr);
}

std::string describe_pending() {
  using enum events::Source;
  const auto count = [](events::Source source) { return events::pending(source).size(); };
  return fmt::format(
      "these are pending: tasks {}, copies {}, user events {}, barrier phases, reservations and "
      "queues {}",
      count(task), count(copy), count(user), count(grant));
}

}  // namespace treadle::runtime
