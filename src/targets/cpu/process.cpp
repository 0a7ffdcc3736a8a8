#include "targets/cpu/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <system_error>
#include <thread>

#include "support/interruption.h"

namespace treadle::cpu {
namespace {

template <class Result>
Result checked_call(Result result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

/// A file in memory. Unlike a pipe it never blocks, and raises no signal if the reader has gone.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view contents = {})
      : descriptor_(checked_call(memfd_create("treadle", MFD_CLOEXEC), "memfd_create")) {
    if (pwrite(descriptor_, contents.data(), contents.size(), 0) != std::ssize(contents)) {
      close(descriptor_);
      throw std::system_error(ENOMEM, std::generic_category(), "pwrite");
    }
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  std::string contents() const {
    std::string text(checked_call(lseek(descriptor_, 0, SEEK_END), "lseek"), 0);
    text.resize(checked_call(pread(descriptor_, text.data(), text.size(), 0), "pread"));
    return text;
  }

 private:
  int descriptor_;
};

bool is_executable(const std::string& path) {
  std::error_code ignored;
  return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
}

/// Returns when `child` has ended. If this thread is interrupted first, ends its process group.
void watch_over(pid_t child, Interruption& interruption) {
  const int flags = WEXITED | WNOHANG | WNOWAIT;
  for (siginfo_t ended{}; waitid(P_PID, child, &ended, flags) == 0 && ended.si_pid == 0;) {
    if (interruption.has_come()) {
      kill(-child, SIGTERM);  // A compiler then removes its temporary files.
      return;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
}

}  // namespace

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_executable(name) ? std::optional(name) : std::nullopt;
  }
  const char* variable = std::getenv("PATH");
  std::istringstream folders(variable != nullptr ? variable : "/usr/local/bin:/usr/bin:/bin");
  for (std::string path; std::getline(folders, path, ':');) {
    if (!path.empty() && is_executable(path.append("/").append(name))) return path;
  }
  return std::nullopt;
}

Finished run_program(const std::vector<std::string>& command, std::string_view input) {
  const MemoryFile in(input);
  const MemoryFile out;
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, in.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out.descriptor(), STDERR_FILENO);
  // Where the caller decides what Ctrl-C means, the terminal must not send it to the child.
  Interruption* interruption = Interruption::current();
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (interruption != nullptr) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), command[0]);

  if (interruption != nullptr) watch_over(child, *interruption);
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    // A process that ignores SIGCHLD gets no status, and can only go by what the child has said.
    if (errno != EINTR) return {out.contents().empty(), out.contents()};
  }
  poll_interruption();
  return {WIFEXITED(status) && WEXITSTATUS(status) == 0, out.contents()};
}

}  // namespace treadle::cpu
