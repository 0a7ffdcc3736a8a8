#include "chiplet/processes/host.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <fstream>

#include "chiplet/processes/simulation.h"

namespace treadle::chiplet {
namespace {

std::set<pid_t> own_children() {
  std::ifstream list(fmt::format("/proc/self/task/{}/children", getpid()));
  std::set<pid_t> children;
  for (pid_t pid = 0; list >> pid;) children.insert(pid);
  return children;
}

/// Half of the machine's memory, within what `ulimit -f` allows. Each process maps all of it, so it
/// leaves them most of what `ulimit -v` allows.
uint64_t shareable_bytes() {
  rlimit addresses{};
  rlimit file{};
  getrlimit(RLIMIT_AS, &addresses);
  getrlimit(RLIMIT_FSIZE, &file);
  const uint64_t physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min<uint64_t>({physical / 2, addresses.rlim_cur / 4, file.rlim_cur});
}

}  // namespace

void shared::arena_exhausted() {
  throw Mistake("out of memory: too much has been sent and not received");
}

SharedMemory::SharedMemory(const Addresses& addresses, uint32_t flit_bytes)
    : file_(memfd_create("treadle-chiplets", MFD_CLOEXEC), "make shared memory") {
  std::array<int, 2> ends = {-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) fail_to("make a pipe");
  doorbell_ = {ends[0], ""};
  doorbell_writer_ = {ends[1], ""};

  const uint64_t lines = std::min<uint64_t>(shareable_bytes() / shared::line, UINT32_MAX);
  const auto bytes = static_cast<off_t>(lines * shared::line);
  if (ftruncate(file_.get(), bytes) != 0) fail_to("make shared memory");
  void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  if (mapped == MAP_FAILED) fail_to("map shared memory");
  madvise(mapped, bytes, MADV_DONTDUMP);
  arena_ = new (mapped) shared::Arena{lines, addresses.width, addresses.nodes, flit_bytes};
  arena_->channel_lists =
      arena_->allocate(sizeof(shared::Offset) * addresses.nodes * shared::Arena::lists_a_node);
}

SharedMemory::~SharedMemory() { munmap(arena_, arena_->lines * shared::line); }

std::string SharedMemory::setting(shared::Offset slot) const {
  return fmt::format("{}={} {} {} {}", shared::Arena::variable, getpid(), file_.get(),
                     doorbell_.get(), slot);
}

SignalWatch::SignalWatch() {
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, children would leave no status.
  sigset_t watched;
  sigemptyset(&watched);
  for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGQUIT, SIGPIPE}) sigaddset(&watched, number);
  struct sigaction hang_up{};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaddset(&watched, SIGHUP);  // As it is under nohup.
  file_ = {signalfd(-1, &watched, SFD_NONBLOCK | SFD_CLOEXEC), "watch signals"};
  sigprocmask(SIG_BLOCK, &watched, &earlier_mask_);
}

SignalWatch::~SignalWatch() {
  signalfd_siginfo pending{};
  while (read(file_.get(), &pending, sizeof pending) > 0) {
  }
  sigprocmask(SIG_SETMASK, &earlier_mask_, nullptr);
}

void SignalWatch::take() const {
  for (signalfd_siginfo pending{}; read(file_.get(), &pending, sizeof pending) > 0;) {
    const auto number = static_cast<int>(pending.ssi_signo);
    // A reply to a child that has gone is harmless, but the reader of our own output is not.
    const bool harmless = number == SIGCHLD || (number == SIGPIPE && std::ferror(stdout) == 0);
    if (!harmless) throw Interrupted(number);
  }
}

Orphans::Orphans() : spared_(own_children()) { prctl(PR_SET_CHILD_SUBREAPER, 1); }

Orphans::~Orphans() {
  // Each generation's end makes orphans of the next.
  while (true) {
    std::set<pid_t> killed;
    for (const pid_t pid : own_children()) {
      if (!spared_.contains(pid)) (kill(pid, SIGKILL) == 0 ? killed : spared_).insert(pid);
    }
    if (killed.empty()) break;
    for (const pid_t pid : killed) waitpid(pid, nullptr, 0);
  }
  prctl(PR_SET_CHILD_SUBREAPER, 0);
}

void allow_descriptors_for(size_t processes) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  if (limit.rlim_max < 3 * processes + 16) {
    throw Mistake(
        fmt::format("{} processes need more than the {} open files that `ulimit -Hn` allows",
                    processes, limit.rlim_max));
  }
  // Room for their logs and named pipes too.
  limit.rlim_cur = std::clamp<rlim_t>(64 * processes + 256, limit.rlim_cur, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace treadle::chiplet
