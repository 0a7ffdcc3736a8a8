// Running a compiled program.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "treadle/abi.h"
#include "treadle/runtime/module.h"
#include "treadle/runtime/stream.h"

namespace treadle::runtime {

/// Does the work of a library routine, given its name and operands. It may throw.
using Routines = std::function<void(std::string_view name, std::span<const tr_value> operands)>;

/// How to make one call.
struct CallOptions {
  /// The GPU and the stream for the call's device work. Device arguments must be ready in the
  /// stream's order, and device results are.
  Stream stream;
  /// Whether to bring array results to the host. Results that overlap still do, there.
  bool results_to_host = false;
  /// If set, it is given the routines whose names begin with "mesh.": those between ranks.
  const Routines* mesh = nullptr;
};

/// What a call returned.
struct Returned {
  int count = 0;  ///< How many results were set.
  int form = 0;   ///< Which of its returns the program took.
};

/// A compiled program, ready to be called from any number of threads at once.
class Program {
 public:
  /// `entry` must outlive this object. `device_image` is the cubin or PTX that has its kernels; a
  /// GPU loads it at the first call there. Throws InvalidArgument if the ABI version is another.
  explicit Program(const tr_program& entry, std::string device_image = {});

  /// What the program exports.
  const tr_program& entry() const { return *entry_; }

  /// Whether the program's guards hold for these arguments.
  bool accepts(const tr_value* arguments) const { return entry_->accepts(arguments) != 0; }

  /// Runs the program on arguments that it accepts, and sets `results`, which has room for
  /// `entry().result_capacity`. The caller owns one reference to each result's block, if any.
  ///
  /// Arrays that lie on the other side than the program's are brought over, and back if written; a
  /// result that views one becomes a view of the caller's array. With device arrays alone, the host
  /// waits for the GPU only if a kernel can fail a check or the program reads a value back.
  ///
  /// Throws an Error, with its site if it has one; there are no results then.
  Returned run(const tr_value* arguments, tr_value* results, const CallOptions& options = {}) const;

 private:
  const tr_program* entry_;
  std::vector<Kernel> kernels_;
  std::shared_ptr<std::atomic<bool>> has_run_ = std::make_shared<std::atomic<bool>>();
};

}  // namespace treadle::runtime
