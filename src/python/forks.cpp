#include "python/forks.h"

#include <nanobind/nanobind.h>
#include <pthread.h>

#include <ctime>

namespace treadle::extension {
namespace {

/// Shared by the threads that a fork must wait for. They may nest, since it prefers readers.
pthread_rwlock_t fork_gate = PTHREAD_RWLOCK_INITIALIZER;
thread_local bool has_shut_gate = false;

/// Gives up in the end, since a thread in the gate may need a lock that this one holds.
void shut_gate() {
  constexpr int patience = 5;  // Seconds.
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += patience;
  has_shut_gate = pthread_rwlock_timedwrlock(&fork_gate, &deadline) == 0;
}

void open_gate() {
  if (has_shut_gate) pthread_rwlock_unlock(&fork_gate);
}

void enter_gate() { pthread_rwlock_rdlock(&fork_gate); }
void leave_gate() { pthread_rwlock_unlock(&fork_gate); }

}  // namespace

void guard_forks() {
  namespace nb = nanobind;
  pthread_atfork(shut_gate, open_gate, [] { pthread_rwlock_init(&fork_gate, nullptr); });
  // Once the fork has begun, it ignores the handlers of a library that is still being loaded.
  const auto wait = nb::cpp_function([] {
    shut_gate();
    open_gate();
  });
  nb::module_::import_("os").attr("register_at_fork")(nb::arg("before") = wait);
}

// The linker sends the module's calls here: see CMakeLists.txt.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

int __real___cxa_guard_acquire(void* guard);
void __real___cxa_guard_release(void* guard);
void __real___cxa_guard_abort(void* guard);
void* __real_dlopen(const char* path, int flags);
int __real_dlclose(void* library);

int __wrap___cxa_guard_acquire(void* guard) {
  enter_gate();
  const int must_make = __real___cxa_guard_acquire(guard);
  if (must_make == 0) leave_gate();
  return must_make;
}

void __wrap___cxa_guard_release(void* guard) {
  __real___cxa_guard_release(guard);
  leave_gate();
}

void __wrap___cxa_guard_abort(void* guard) {
  __real___cxa_guard_abort(guard);
  leave_gate();
}

void* __wrap_dlopen(const char* path, int flags) {
  enter_gate();
  void* library = __real_dlopen(path, flags);
  leave_gate();
  return library;
}

int __wrap_dlclose(void* library) {
  enter_gate();
  const int status = __real_dlclose(library);
  leave_gate();
  return status;
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace treadle::extension
