#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <string_view>

#include "driver/options.h"
#include "python/without_gil.h"
#include "support/interruption.h"

namespace treadle::extension {

/// Runs `work` without the GIL. Python's signal handlers run meanwhile, and if one raises, as that
/// of Ctrl-C does, the work ends with its exception.
template <class Work>
void interruptibly(const Work& work) {
  const WithoutGil released;
  const auto run_handlers = [&] {
    if (gettid() != getpid()) return;  // Only the main thread has any.
    released.with_gil([] {
      if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
    });
  };
  const Interruption interruption(run_handlers);
  try {
    work();
  } catch (const std::exception&) {
    interruption.throw_if_come();  // The work may report it as a failure of its own.
    throw;
  }
  interruption.throw_if_come();
}

/// The options of a function whose calls are made interruptibly().
inline driver::Options jit_options(std::string_view target, std::string_view architecture,
                                   bool fastmath, int block) {
  driver::Options options = driver::parse_options(target, architecture, fastmath, block);
  options.interruptible = true;
  return options;
}

}  // namespace treadle::extension
