#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <future>
#include <string_view>

#include "support/function_ref.h"

namespace treadle {

/// The routines through which a program lets itself be interrupted: see targets/polls.h.
inline constexpr std::string_view poll_routine = "interruption.poll";
inline constexpr std::string_view watch_routine = "interruption.watch";

/// While one lives, the long work of the thread that made it can be ended: a compilation, a call,
/// or a wait for a GPU. It needs no signal handler and no thread, since the work itself asks.
class Interruption {
 public:
  /// The least time between two questions.
  static constexpr std::chrono::milliseconds period{50};

  /// `ask` runs on this thread alone, and throws to end the work. It must outlive this object.
  explicit Interruption(FunctionRef<void()> ask);
  /// One that never comes, and so puts off those around it while it lives.
  Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  /// This thread's innermost, or null.
  static Interruption* current();

  /// Whether the work is to end. Any thread may call it; its own asks, if that is due.
  bool has_come() noexcept;
  /// Throws what `ask` threw, if it has_come().
  void poll();
  /// The same, without asking.
  void throw_if_come() const;

 private:
  FunctionRef<void()> ask_;
  Interruption* outer_;
  std::chrono::nanoseconds due_{};
  std::exception_ptr cause_;
  std::atomic<bool> come_ = false;  ///< Set after `cause_`.
};

/// Polls this thread's Interruption, if it has one.
void poll_interruption();

/// Starts `work` on a thread that is interrupted when this one is.
template <class Work>
auto start_interruptibly(Work work) {
  return std::async(std::launch::async, [work, parent = Interruption::current()] {
    if (parent == nullptr) return work();
    const auto follow = [parent] { parent->throw_if_come(); };
    const Interruption own(follow);
    return work();
  });
}

/// Waits for what start_interruptibly() gave.
template <class Result>
Result finish_interruptibly(std::future<Result>& future) {
  while (future.wait_for(Interruption::period) != std::future_status::ready) poll_interruption();
  return future.get();
}

}  // namespace treadle
