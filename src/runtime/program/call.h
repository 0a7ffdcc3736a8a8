#pragma once

#include <atomic>
#include <exception>
#include <optional>
#include <set>

#include "runtime/cuda/capture.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/owners.h"
#include "support/function_ref.h"
#include "support/interruption.h"
#include "treadle/abi.h"
#include "treadle/runtime/program.h"

namespace treadle::runtime {

/// One call of a compiled program, and the services of tr_api. It lives on the caller's stack.
class Call : public tr_call {
 public:
  /// It `is_first` unless a call of the program has run to its end.
  Call(const tr_program& program, const Kernel* kernels, const CallOptions& options, bool is_first);
  /// If the call was interrupted, tells the loops of its kernels to end.
  ~Call();

  /// Gets ready to be captured in a CUDA graph, if its stream is. Throws if it cannot be.
  void prepare_capture(bool has_host_arrays);

  /// Runs the program on arguments that lie on its side. Throws the cause of a failure.
  void run(const tr_value* program_arguments, tr_value* program_results);

  /// Waits for the kernels if one of them can fail a check, and throws if one did.
  void check_kernels();

  /// The call's GPU, which is made current at first use.
  const cuda::Queue& queue() { return queue_ ? *queue_ : queue_.emplace(stream_); }

 private:
  static const tr_api services;

  /// Runs `work`. If it throws, records the cause and returns 1, since C lies between us and run().
  template <class Work>
  static int guarded(tr_call* call, std::int32_t site, const Work& work) noexcept;
  void record_failure(std::int32_t site) noexcept;

  /// Throws if the call is to end. Any of its threads may ask.
  void poll() const;
  void provide_status();
  void watch_kernels();
  /// The driver loads a kernel or a library at its first use, and first waits for those that run.
  /// That wait cannot be interrupted, so this one comes before it. `code` is a Kernel, or the name
  /// of a routine.
  void prepare_to_load(const void* code);

  [[noreturn]] void fail_check(std::int32_t site, std::span<const std::int64_t> details) const;
  /// Fetches the status along with `download`, so that the host waits once for both.
  void check_kernels_after(FunctionRef<void()> download);
  const cuda::Queue* queue_for(std::span<const tr_value> values);
  void launch(std::int32_t kernel, const std::int64_t* extents, void** arguments, bool together);
  void transfer(std::int32_t site, const tr_value& target, const tr_value& source);

  const tr_program& program_;
  const Kernel* kernels_;
  Stream stream_;
  const Routines* mesh_;
  bool is_first_;
  std::set<const void*> loaded_;
  Interruption* interruption_ = Interruption::current();
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
  std::optional<cuda::Queue> queue_;
  std::optional<cuda::RelaxedCapture> relaxed_;
  Block status_;
  cuda::OwnedEvent zeroed_;         ///< When the status was, if kernels poll.
  Block arrivals_;                  ///< Where blocks that wait for each other are counted.
  bool unchecked_kernels_ = false;  ///< Whether one was launched since the status was read.
};

}  // namespace treadle::runtime
