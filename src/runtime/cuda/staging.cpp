#include "runtime/cuda/staging.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <optional>

#include "runtime/copy/host.h"
#include "runtime/cuda/capture.h"
#include "runtime/cuda/copy.h"
#include "support/function_ref.h"
#include "support/interruption.h"
#include "treadle/runtime/threads.h"

namespace treadle::runtime::cuda {
namespace {

/// More threads than this gain nothing: the bus is full.
constexpr std::int64_t most_staging_threads = 8;
/// Past this many slots in flight, a thread waits for one.
constexpr std::size_t most_pending_slots = 16;
/// The driver takes this much of pageable memory along with the command.
constexpr std::int64_t inline_upload = 32 * kib;
constexpr std::int64_t least_staged_piece = 256 * kib;

/// Whether the driver knows both ends of the memory, and so copies it without staging.
bool is_pinned(const std::byte* data, std::int64_t bytes) {
  return std::ranges::all_of(std::array{data, data + bytes - 1}, [](const std::byte* address) {
    int attribute = pointer_memory_type;
    unsigned type = 0;
    void* answer = &type;
    api().pointer_attributes(1, &attribute, &answer, address);
    return type != 0;
  });
}

/// A thread's share of a staged transfer. `next` gives it pieces until there are none.
using Share = FunctionRef<void(FunctionRef<std::optional<CopyPlan>()> next, const Queue&)>;

/// Cuts the plan into pieces that fit a buffer, and has several threads take them.
void in_staged_pieces(const CopyPlan& plan, const Queue& queue, Share work) {
  const std::int64_t threads = std::min<std::int64_t>(thread_count(), most_staging_threads);
  const std::int64_t share = round_up(plan.bytes() / (2 * threads), 4 * kib);
  const Pieces pieces(plan, std::clamp(share, least_staged_piece, StagingSlot::bytes));
  std::atomic<std::int64_t> taken{0};
  const auto next = [&] {
    const std::int64_t index = taken++;
    return index < pieces.count() ? std::optional(pieces[index]) : std::nullopt;
  };
  // This handle means another stream on each thread. The default stream is ordered with them all.
  constexpr std::uintptr_t per_thread = 2;
  const bool ambiguous = reinterpret_cast<std::uintptr_t>(queue.stream()) == per_thread;

  std::array<std::exception_ptr, most_staging_threads> failures;
  parallel_for(std::min(threads, pieces.count()), [&](std::int64_t thread) {
    try {
      work(next, Queue(queue.device(), ambiguous ? nullptr : queue.stream()));
    } catch (...) {
      failures[thread] = std::current_exception();
      taken = pieces.count();
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void upload_share(FunctionRef<std::optional<CopyPlan>()> next, const Queue& queue) {
  while (const std::optional<CopyPlan> piece = next()) {
    StagingBuffer buffer = queue.device().staging().acquire();
    copy_on_host(to_packed(*piece, buffer.data()));
    enqueue_copy(from_packed(*piece, buffer.data()), queue, Route::bus);
    buffer.mark(queue);
  }
}

/// A piece on its way down.
struct Arriving {
  Arriving(const CopyPlan& piece, const Queue& queue)
      : piece(piece), buffer(queue.device().staging().acquire()) {
    enqueue_copy(to_packed(piece, buffer.data()), queue, Route::bus);
    buffer.mark(queue);
  }

  void unpack() {
    buffer.wait();
    copy_on_host(from_packed(piece, buffer.data()));
  }

  CopyPlan piece;
  StagingBuffer buffer;
};

/// The next piece crosses the bus while the thread unpacks the last.
void download_share(FunctionRef<std::optional<CopyPlan>()> next, const Queue& queue) {
  std::array<std::optional<Arriving>, 2> arriving;
  for (int turn = 0;; turn ^= 1) {
    const std::optional<CopyPlan> piece = next();
    if (piece) arriving[turn].emplace(*piece, queue);
    if (std::optional<Arriving>& last = arriving[turn ^ 1]) {
      last->unpack();
      last.reset();
    }
    if (!piece) return;
  }
}

}  // namespace

void upload(const CopyPlan& any_plan, const Queue& queue) {
  const CopyPlan plan = canonical(any_plan);
  if (plan.element == 0) return;
  if (queue.capturing()) refuse_capture("to bring a value from the host");
  if (plan.rank == 0) {
    const bool pinned = is_pinned(plan.source, plan.element);
    if (pinned ? plan.element > least_staged_piece : plan.element <= inline_upload) {
      api().copy(plan.target, plan.source, plan.element, queue.stream());
      if (pinned) api().synchronize_stream(queue.stream());
      return;
    }
  }
  in_staged_pieces(plan, queue, &upload_share);
}

void download(const CopyPlan& any_plan, const Queue& queue) {
  // Pieces follow the GPU's layout, so that the host does any rearranging.
  const CopyPlan plan = reversed(canonical(reversed(any_plan)));
  if (plan.element == 0) return;
  if (queue.capturing()) refuse_capture("to bring a value to the host");
  const bool is_direct =
      plan.rank == 0 && plan.element > inline_upload && is_pinned(plan.target, plan.element);
  // Neither a copy to the caller's memory nor the pool's threads can be interrupted.
  if ((is_direct || plan.bytes() > least_staged_piece) && Interruption::current() != nullptr)
    queue.synchronize();
  if (is_direct) {
    api().copy(plan.target, plan.source, plan.element, queue.stream());
    api().synchronize_stream(queue.stream());
    return;
  }
  in_staged_pieces(plan, queue, &download_share);
}

StagingBuffer::~StagingBuffer() {
  const std::scoped_lock lock(lender_.mutex_);
  auto& idle = lender_.idle_;
  const auto place = slot_->pending ? idle.end() : idle.begin();
  idle.insert(place, std::move(slot_));
}

void StagingBuffer::mark(const Queue& queue) {
  api().record_event(slot_->event.get(), queue.stream());
  slot_->pending = true;
}

void StagingBuffer::wait() {
  if (slot_->pending) wait_for(slot_->event.get());
  slot_->pending = false;
}

StagingBuffer StagingBuffers::acquire() {
  std::unique_ptr<StagingSlot> slot;
  {
    const std::scoped_lock lock(mutex_);
    if (!idle_.empty()) {
      StagingSlot& first = *idle_.front();
      first.pending = first.pending && !is_done(first.event.get());
      if (!first.pending || idle_.size() >= most_pending_slots) {
        slot = std::move(idle_.front());
        idle_.pop_front();
      }
    }
  }
  if (!slot) slot = std::make_unique<StagingSlot>();
  if (std::exchange(slot->pending, false)) api().synchronize_event(slot->event.get());
  return {*this, std::move(slot)};
}

}  // namespace treadle::runtime::cuda
