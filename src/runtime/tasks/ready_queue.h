#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/host/waiting.h"

namespace treadle::runtime {

/// Odd urgencies are for tasks that resume.
inline std::int64_t urgency_of(int priority) { return 2 * std::int64_t{priority}; }

/// Something for a processor to run.
class Work {
 public:
  /// May destroy the work.
  virtual void run() noexcept = 0;

  Work* next_work = nullptr;
  std::int64_t urgency = 0;

 protected:
  ~Work() = default;
};

/// Work by urgency, then in order of arrival. A producer touches one word, and takes no lock.
class ReadyQueue {
 public:
  void push(Work& work) {
    work.next_work = nullptr;
    while (!inbox_.compare_exchange_weak(work.next_work, &work)) {
    }
  }

  /// Its loads are sequentially consistent, and it is never true while work moves within.
  bool empty() const { return inbox_ == nullptr && !has_sorted_; }

  /// The urgency of what pop() would give.
  std::optional<std::int64_t> top() {
    if (empty()) return std::nullopt;
    const std::scoped_lock lock(lock_);
    sort_inbox();
    return runs_.empty() ? std::nullopt : std::optional(runs_.front().urgency);
  }

  /// Null if it is empty.
  Work* pop() {
    const std::scoped_lock lock(lock_);
    sort_inbox();
    if (runs_.empty()) return nullptr;
    Run& run = runs_.front();
    Work* work = std::exchange(run.first, run.first->next_work);
    if (run.first != nullptr) return work;
    std::ranges::pop_heap(runs_, goes_later);
    runs_.pop_back();
    if (runs_.empty()) has_sorted_.store(false, std::memory_order_release);
    return work;
  }

 private:
  /// Work of one urgency that arrived in a row.
  struct Run {
    std::int64_t urgency;
    std::uint64_t number;  ///< In order of arrival.
    Work* first;
    Work* last;
  };

  static constexpr auto goes_later = [](const Run& a, const Run& b) {
    return a.urgency != b.urgency ? a.urgency < b.urgency : a.number > b.number;
  };

  void sort_inbox() {
    if (inbox_.load(std::memory_order_relaxed) == nullptr) return;
    has_sorted_.store(true, std::memory_order_relaxed);
    Work* oldest = nullptr;
    for (Work* newest = inbox_.exchange(nullptr); newest != nullptr;) {
      Work* work = std::exchange(newest, newest->next_work);
      work->next_work = std::exchange(oldest, work);
    }
    while (oldest != nullptr) {
      Work* work = oldest;
      oldest = std::exchange(work->next_work, nullptr);
      if (!runs_.empty() && runs_.back().number == newest_run_ &&
          runs_.back().urgency == work->urgency) {
        std::exchange(runs_.back().last, work)->next_work = work;
      } else {
        runs_.push_back({work->urgency, ++newest_run_, work, work});
        std::ranges::push_heap(runs_, goes_later);
      }
    }
  }

  alignas(line_pair) std::atomic<Work*> inbox_{nullptr};  ///< The newest first.
  alignas(line_pair) SpinLock lock_;
  std::atomic<bool> has_sorted_{false};
  std::vector<Run> runs_;  ///< A heap.
  std::uint64_t newest_run_ = 0;
};

}  // namespace treadle::runtime
