#include "support/interruption.h"

#include <ctime>
#include <utility>

namespace treadle {
namespace {

thread_local Interruption* innermost_interruption = nullptr;

/// Good to some milliseconds, and several times quicker to read than std::chrono's clocks.
std::chrono::nanoseconds coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

constexpr auto ask_nothing = [] {};

}  // namespace

Interruption::Interruption(FunctionRef<void()> ask)
    : ask_(ask), outer_(std::exchange(innermost_interruption, this)) {}

Interruption::Interruption() : Interruption(ask_nothing) {}

Interruption::~Interruption() { innermost_interruption = outer_; }

Interruption* Interruption::current() { return innermost_interruption; }

bool Interruption::has_come() noexcept {
  if (come_.load(std::memory_order_acquire)) return true;
  if (innermost_interruption != this) return false;
  const std::chrono::nanoseconds now = coarse_time();
  if (now < due_) return false;
  // The first poll only starts the clock, so that short work never asks.
  if (std::exchange(due_, now + period).count() == 0) return false;
  try {
    ask_();
  } catch (...) {
    cause_ = std::current_exception();
    come_.store(true, std::memory_order_release);
  }
  return cause_ != nullptr;
}

void Interruption::poll() {
  if (has_come()) std::rethrow_exception(cause_);
}

void Interruption::throw_if_come() const {
  if (come_.load(std::memory_order_acquire)) std::rethrow_exception(cause_);
}

void poll_interruption() {
  if (innermost_interruption != nullptr) innermost_interruption->poll();
}

}  // namespace treadle
