#include "regions/guest.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>
#include <limits>
#include <span>

#include "runtime/host/waiting.h"

namespace treadle::regions {
namespace {

/// That link leads through the first thread. Testing it takes none of the program's descriptors.
bool first_thread_may_have_ended() { return access("/proc/self/exe", F_OK) != 0; }

/// Compiled code keeps tiles on the stack, and CUDA's driver needs some too.
constexpr size_t ample_stack = 1 << 20;

/// Empty if it is not known.
std::span<const std::byte> stack_of_this_thread() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return {static_cast<const std::byte*>(lowest), size};
}

bool is_the_programs(const std::filesystem::path& task) {
  // It reads `NUMBER (NAME) STATE ...`.
  std::string line;
  std::getline(std::ifstream(task / "stat"), line);
  const auto has = [&](std::string_view part) { return line.find(part) != std::string::npos; };
  if (has(") Z ")) return false;
  return !has(" (treadle:") && !has(" (cuda-Evt") && !has(" (cuda0");
}

}  // namespace

void on_own_thread(FunctionRef<void()> job) {
  std::packaged_task<void()> task([&] {
    std::fesetenv(FE_DFL_ENV);
    job();
  });
  runtime::start_thread("treadle:compile", std::ref(task)).join();
  task.get_future().get();
}

void with_ample_stack(FunctionRef<void()> job) {
  thread_local const std::span stack = stack_of_this_thread();
  const uintptr_t left = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) -
                         reinterpret_cast<uintptr_t>(stack.data());
  left >= ample_stack&& left <= stack.size() ? job() : on_own_thread(job);
}

int program_thread_count() {
  std::error_code error;
  const std::filesystem::directory_iterator tasks("/proc/self/task", error);
  if (error) return std::numeric_limits<int>::max();
  return static_cast<int>(std::count_if(begin(tasks), end(tasks), is_the_programs));
}

void end_with_program() {
  static std::atomic<bool> watched = false;
  if (watched || runtime::own_thread_count() == 0 || watched.exchange(true)) return;
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { watched = false; });
  const auto watch = [] {
    while (!first_thread_may_have_ended() || program_thread_count() > 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
    std::exit(EXIT_SUCCESS);  // As the C library does for the last thread.
  };
  try {
    runtime::start_thread("treadle:watch", watch).detach();
  } catch (const std::system_error&) {
    watched = false;
  }
}

bool computes_by_default(bool may_flush) {
  if (std::fegetround() != FE_TONEAREST || fegetexcept() != 0) return false;
  const volatile double tiny = std::numeric_limits<double>::min();
  return may_flush || tiny / 2 != 0;
}

}  // namespace treadle::regions
