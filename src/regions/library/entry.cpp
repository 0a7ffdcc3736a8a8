// The one function of the library that programs load.

#include <pthread.h>
#include <sys/auxv.h>

#include <atomic>
#include <limits>

#include "regions/guest.h"
#include "regions/region.h"

namespace {

using treadle::regions::Region;

/// Regions are never destroyed: a program may run loops until its last moment.
Region& region_of(__treadle_region& stub) {
  std::atomic_ref state(stub.__treadle_state);
  void* known = state.load(std::memory_order_acquire);
  if (known != nullptr) return *static_cast<Region*>(known);
  std::unique_ptr<Region> made;
  treadle::regions::on_own_thread([&] { made = std::make_unique<Region>(stub); });
  return state.compare_exchange_strong(known, made.get()) ? *made.release()
                                                          : *static_cast<Region*>(known);
}

/// Whether this thread's own variables have been destroyed, as they are ahead of `atexit` handlers.
bool thread_is_ending() {
  thread_local bool ending = false;
  thread_local const struct Witness {
    ~Witness() { ending = true; }
  } witness;
  return ending;
}

__treadle_answer answer(__treadle_region& stub, __treadle_argument* arguments, double work) {
  Region* region = nullptr;
  try {
    region = &region_of(stub);
    if (arguments != nullptr) return region->run(arguments, work);
    region->finish_timing(work);
  } catch (const std::exception& error) {
    std::atomic_ref(stub.__treadle_floor) = std::numeric_limits<double>::infinity();
    if (region != nullptr) region->report_failure(error.what());
  }
  return __treadle_declined;
}

}  // namespace

/// The linker sends here what would have the library's static variables destroyed at exit, when
/// the program's handlers and other threads may still be using them.
extern "C" int __wrap___cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/, void* /*owner*/) {
  return 0;
}

extern "C" __treadle_answer treadle_run_region_1(__treadle_region* stub,
                                                 __treadle_argument* arguments, double work) {
  // A set-user-ID program must not run the compiler, or load the code, that its caller names.
  if (getauxval(AT_SECURE) != 0 || thread_is_ending()) return __treadle_declined;
  // The original loops have no point at which a thread can be cancelled.
  int cancellable = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
  const __treadle_answer given = answer(*stub, arguments, work);
  pthread_setcancelstate(cancellable, nullptr);
  return given;
}
