// Kernels. Blocks run one after another between two barriers of the grid, and so do a block's warps
// between two of its own.
// Races are found from the order that the barriers promise, not from the one that is taken.

#include <algorithm>
#include <utility>

#include "ir/interpreter/lowering.h"
#include "ir/interpreter/tensor_core.h"
#include "support/cuda_limits.h"

namespace treadle::ir::interpreter {
namespace {

using State = Thread::State;

constexpr size_t first_block_axis = 3;

struct Kernel {
  struct Dimension {
    Place var;
    Formula* extent = nullptr;  ///< Null if the kernel has no such axis.
  };

  std::array<Dimension, 6> dimensions;  ///< The grid's x, y, z, then the block's.
  Frame frame;
  uint32_t first_step = 0;
};

/// A thread that waits, having checked that all others wait at the same place. Null if all ended.
const Thread* waiting_together(const Machine& machine, std::span<const Thread> threads) {
  const Thread* first = nullptr;
  for (const Thread& thread : threads) {
    if (!thread.alive()) continue;
    if (first == nullptr) first = &thread;
    if (thread.step != first->step) {
      machine.fault(
          "thread " + std::to_string(thread.id) + " never reaches this, and waits elsewhere",
          first);
    }
  }
  return first;
}

void exchange_values(const Machine& machine, std::span<Thread> warp, const Thread& waiter) {
  for (Thread& thread : warp) {
    if (thread.state == State::Ended) {
      machine.fault("thread " + std::to_string(thread.id) + " of the warp has ended", &waiter);
    }
    if (!thread.alive()) continue;
    const bool present = thread.source_lane < std::ssize(warp) && warp[thread.source_lane].alive();
    thread.received = present
                          ? warp[thread.source_lane].offered
                          : Value{thread.offered.scalar, {Poison::Cause::AbsentLane, thread.step}};
  }
}

/// Until each thread has ended or waits for the block.
void run_warp(Machine& machine, std::span<Thread> warp) {
  machine.launch.earlier_warps.end = machine.launch.warp_barrier = machine.tick();
  while (true) {
    for (Thread& thread : warp) {
      if (thread.alive()) machine.resume(thread);
    }
    const Thread* waiter = waiting_together(machine, warp);
    if (waiter == nullptr || waiter->state >= State::AtBlockBarrier) return;
    if (waiter->state == State::AtShuffle) {
      exchange_values(machine, warp, *waiter);
    } else if (waiter->state == State::AtMma) {
      multiply_fragments(machine, warp, *waiter);
    } else {
      machine.launch.warp_barrier = machine.tick();
    }
  }
}

struct RunningBlock {
  std::vector<Thread> threads;
  decltype(Launch::shared) shared;
};

/// Until each thread has ended or waits for the grid. Gives one that waits.
const Thread* run_block(Machine& machine, RunningBlock& block) {
  const std::span<Thread> threads = block.threads;
  machine.launch.shared = std::move(block.shared);
  machine.launch.earlier_blocks.end = machine.tick();
  const Thread* waiter = nullptr;
  do {
    machine.launch.earlier_warps.begin = machine.tick();
    for (size_t first = 0; first < threads.size(); first += warp_size) {
      run_warp(machine,
               threads.subspan(first, std::min<size_t>(warp_size, threads.size() - first)));
    }
    waiter = waiting_together(machine, threads);
  } while (waiter != nullptr && waiter->state != State::AtGridBarrier);
  block.shared = std::exchange(machine.launch.shared, {});
  return waiter;
}

/// Runs the blocks that have reached a barrier of the grid, from one such barrier to the next.
void run_together(Machine& machine, std::vector<RunningBlock>& blocks, int64_t count) {
  while (!blocks.empty()) {
    const Thread* waiter = waiting_together(machine, blocks[0].threads);
    const auto waits_here = [&](const RunningBlock& block) {
      return waiting_together(machine, block.threads)->step == waiter->step;
    };
    if (std::ranges::count_if(blocks, waits_here) != count)
      machine.fault("some block of the grid never reaches this", waiter);
    machine.launch.earlier_blocks.begin = machine.tick();
    std::vector<RunningBlock> waiting;
    for (RunningBlock& block : blocks) {
      if (run_block(machine, block) != nullptr) waiting.push_back(std::move(block));
    }
    blocks = std::move(waiting);
  }
}

void run_kernel(Machine& machine, const Kernel& kernel) {
  std::array<int64_t, 6> extents{};
  std::ranges::transform(kernel.dimensions, extents.begin(), [&](const Kernel::Dimension& axis) {
    return axis.extent != nullptr ? axis.extent->integer(machine, "a bound") : 1;
  });
  if (std::ranges::min(extents) <= 0) return;
  if (!std::ranges::equal(extents, cuda_limits::extents, std::less_equal()) ||
      extents[3] * extents[4] * extents[5] > cuda_limits::block_threads) {
    machine.fault("the grid or the block is larger than a GPU allows");
  }
  // Sets three axes from `first` on to the position that is `number`th, x fastest.
  const auto set_position = [&](Thread& thread, size_t first, int64_t number) {
    for (size_t d = first; d < first + 3; number /= extents[d++]) {
      const auto& [var, extent] = kernel.dimensions[d];
      if (extent != nullptr) thread.frame.values[var.index] = {Scalar::index(number % extents[d])};
    }
  };
  machine.launch.earlier_blocks.begin = machine.tick();
  const int64_t count = extents[0] * extents[1] * extents[2];
  std::vector<RunningBlock> waiting;
  RunningBlock running;
  for (int64_t block = 0; block < count; ++block) {
    running.threads.resize(extents[3] * extents[4] * extents[5], {.frame = kernel.frame});
    running.shared.clear();
    uint16_t id = 0;
    for (Thread& thread : running.threads) {
      thread.id = id++;
      thread.state = State::Running;
      thread.next = kernel.first_step;
      thread.concurrent.clear();
      set_position(thread, 0, block);
      set_position(thread, first_block_axis, thread.id);
    }
    if (run_block(machine, running) != nullptr) waiting.push_back(std::exchange(running, {}));
  }
  run_together(machine, waiting, count);
  machine.launch = {};
  if (machine.outcome.failure) machine.thread().state = State::Failed;
}

}  // namespace

void Lowering::lower_kernel(const Map& node) {
  const auto kernel = std::make_shared<Kernel>();
  const Target end = new_target();
  emit([kernel, end](Machine& machine) {
    run_kernel(machine, *kernel);
    machine.thread().next = *end;
  });
  kernel->first_step = program_.steps.size();
  kernel_frame_ = &kernel->frame;
  for (const Axis& axis : node.axes) {
    const auto d = static_cast<size_t>(axis.schedule) - static_cast<size_t>(Schedule::GridX);
    kernel->dimensions.at(d) = {place(axis.var), formula(axis.end)};
  }
  scope([&] { lower_stmt(node.body); });
  emit([](Machine& machine) { machine.thread().state = State::Ended; });
  kernel_frame_ = nullptr;
  here(end);
}

void Lowering::lower(const Barrier& node) {
  constexpr std::array states{State::AtWarpBarrier, State::AtBlockBarrier, State::AtGridBarrier};
  const State state = states.at(static_cast<size_t>(node.scope));
  emit([state](Machine& machine) { machine.thread().state = state; });
}

void Lowering::lower(const Shuffle& node) {
  emit([value = formula(node.value), lane = formula(node.lane)](Machine& machine) {
    Thread& thread = machine.thread();
    thread.offered = value->value(machine);
    thread.source_lane = lane->integer(machine, "a lane") & (warp_size - 1);
    thread.state = State::AtShuffle;
  });
  emit([var = place(node.var)](Machine& machine) {
    machine.value(var) = machine.thread().received;
  });
}

}  // namespace treadle::ir::interpreter
