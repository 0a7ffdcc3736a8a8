#pragma once

#include <sys/types.h>

#include <future>
#include <memory>
#include <thread>
#include <vector>

#include "driver/history.h"
#include "driver/variant.h"
#include "python/specialisation.h"

namespace treadle::extension {

/// A translated function, and the call that it is for.
struct Preview {
  ir::Function function;
  std::vector<tr_value> arguments;
  driver::Place data;  ///< The GPU that holds the device arrays among them, if there are any.
};

/// The variants of one Python function: finds the one for a call, or compiles it.
///
/// The GIL guards it. One thread at a time compiles; others that miss wait, and look again.
class Dispatcher {
 public:
  Dispatcher(nb::object function, driver::Options options)
      : function_(std::move(function)), options_(std::move(options)) {}

  nb::object operator()(const Arguments& arguments);

  /// The function as a call with these arguments has it, or would. Compiles and records nothing.
  Preview preview(const Arguments& arguments) const;

  struct Statistics {
    int compiled = 0;
    int from_disk = 0;
  };
  Statistics statistics() const { return statistics_; }
  size_t variant_count() const { return entries_.size(); }
  const driver::Options& options() const { return options_; }

  /// For the garbage collector.
  int traverse(visitproc visit, void* arg) const;

 private:
  struct Entry;

  /// No lock: a forked child must see that the thread is not its own.
  struct Compilation {
    pid_t process = 0;  ///< 0 while there is none.
    std::thread::id thread;
    std::shared_future<void> ended;
  };

  /// Returns false at once unless another thread is compiling.
  bool wait_for_compilation() const;
  std::shared_ptr<Entry> compile(const Arguments& arguments, std::optional<Inputs>& inputs);
  void keep(const std::shared_ptr<Entry>& entry);

  nb::object function_;
  driver::Options options_;
  driver::SizeHistory history_;
  /// Oldest first, so that equal calls keep running the same code, and give the same bits. A call
  /// shares its entry, which another thread may evict meanwhile.
  std::vector<std::shared_ptr<Entry>> entries_;
  Compilation compiling_;
  uint64_t calls_ = 0;
  Statistics statistics_;
};

}  // namespace treadle::extension
