#include "chiplet/processes/child.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "chiplet/formats/protocol.h"

namespace treadle::chiplet {
namespace {

/// The reading end, then the writing end.
std::array<Descriptor, 2> make_pipe() {
  std::array<int, 2> ends = {-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_to("make a pipe");
  return {Descriptor(ends[0], ""), Descriptor(ends[1], "")};
}

/// The inherited environment with `changes`, of which one without a value removes the variable.
std::vector<char*> environment_with(const std::vector<std::string>& changes) {
  std::vector<char*> all;
  for (char** next = environ; *next != nullptr; ++next) {
    const std::string_view name(*next, std::strcspn(*next, "="));
    const auto changes_it = [&](std::string_view change) {
      return change.substr(0, change.find('=')) == name;
    };
    if (std::ranges::none_of(changes, changes_it)) all.push_back(*next);
  }
  for (const std::string& change : changes) {
    if (change.find('=') != std::string::npos) all.push_back(const_cast<char*>(change.c_str()));
  }
  all.push_back(nullptr);
  return all;
}

/// posix_spawn would do, if it could have the child die with its parent.
[[gnu::noinline]] pid_t vfork_and_run(char* const* words, char* const* environment,
                                      const char* folder, const int* streams, const sigset_t* mask,
                                      volatile int* error) {
  // NOLINTBEGIN(bugprone-unsafe-functions)
  const pid_t pid = vfork();
  if (pid != 0) return pid;
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigprocmask(SIG_SETMASK, mask, nullptr);
  for (int i = 0; i < 3; ++i) dup2(streams[i], i);
  if (chdir(folder) == 0) execvpe(words[0], words, environment);
  *error = errno;
  _exit(127);
  // NOLINTEND(bugprone-unsafe-functions)
}

pid_t spawn(const Command& command, const std::filesystem::path& folder,
            const std::array<int, 3>& streams, const sigset_t& mask) {
  std::vector<char*> words;
  words.reserve(command.words.size() + 1);
  for (const std::string& word : command.words) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  volatile int error = 0;
  const pid_t pid = vfork_and_run(words.data(), environment_with(command.environment).data(),
                                  folder.c_str(), streams.data(), &mask, &error);
  if (pid < 0) fail_to("start a process");
  if (error == 0) return pid;
  waitpid(pid, nullptr, 0);
  const std::string& program = command.words[0];
  const bool relative = !command.folder.empty() && program.find('/') != std::string::npos &&
                        !program.starts_with('/');
  throw Mistake(fmt::format(
      "{}{}cannot start {}: {}{}", command.origin, command.origin.empty() ? "" : ": ", program,
      std::strerror(error),
      relative ? fmt::format(" (it starts in {}; try $BENCHMARK_ROOT)", command.folder.string())
               : ""));
}

}  // namespace

bool copy_inputs(const Command& command, const std::filesystem::path& folder,
                 const sigset_t& signal_mask) {
  // LegoSim defines this field as shell text. An empty IFS keeps folders with spaces whole.
  // The target is named apart from that text, so that nothing in it can make a source the target.
  std::string sources = command.pre_copy;
  std::ranges::replace(sources, '\n', ' ');
  Command copy = command;
  copy.words = {"sh", "-c", "IFS=; cp --remove-destination -t . " + sources};
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null");
  const int null = nothing.get();
  int status = 0;
  waitpid(spawn(copy, folder, {null, null, null}, signal_mask), &status, 0);
  return status == 0;
}

Child::Child(const Command& command, const std::filesystem::path& folder,
             const sigset_t& signal_mask, Poller& poller,
             std::function<void(std::string_view)> hear)
    : forwards_(command.to_stdout), hear_(std::move(hear)) {
  if (!command.log.empty()) log_.emplace(folder / command.log);
  auto [its_input, input] = make_pipe();
  auto [output, its_output] = make_pipe();
  auto [errors, its_errors] = make_pipe();
  input_ = std::move(input);
  output_.pipe = std::move(output);
  errors_.pipe = std::move(errors);
  fcntl(input_.get(), F_SETFL, O_NONBLOCK);
  for (Stream* stream : {&output_, &errors_}) {
    fcntl(stream->pipe.get(), F_SETFL, O_NONBLOCK);
    poller.watch(stream->pipe, EPOLLIN, [this, stream] { read(*stream); });
  }
  pid_ = spawn(command, folder, {its_input.get(), its_output.get(), its_errors.get()}, signal_mask);
  running_ = true;
}

Child::~Child() {
  if (!running_) return;
  hear_ = [](std::string_view) {};
  try {
    reap();
  } catch (const Mistake&) {
    return;  // The run has already failed, and that is the cause to report.
  }
}

void Child::kill() const {
  if (!running_) return;
  ::kill(-pid_, SIGKILL);
  ::kill(pid_, SIGKILL);
}

std::string Child::reap() {
  kill();
  int status = 0;
  waitpid(pid_, &status, 0);
  running_ = false;
  input_ = {};
  for (Stream* stream : {&output_, &errors_}) {
    // No more than a pipe can hold, in case something that left the group still writes to it.
    for (int i = 0; i < 16 && read(*stream); ++i) {
    }
    take_lines(*stream, std::exchange(stream->partial, {}));
    stream->pipe = {};
  }
  log_.reset();
  if (WIFSIGNALED(status)) return fmt::format("crashed: {}", strsignal(WTERMSIG(status)));
  return status == 0 ? "" : fmt::format("exited with status {}", WEXITSTATUS(status));
}

void Child::reply(std::string_view line) const {
  if (input_ && write(input_.get(), line.data(), line.size()) < 0 && errno == EAGAIN) {
    throw Mistake("it does not read the replies to its commands");
  }
}

bool Child::read(Stream& stream) {
  if (!stream.pipe) return false;
  std::array<char, 1 << 16> buffer;
  const ssize_t count = ::read(stream.pipe.get(), buffer.data(), buffer.size());
  if (count == 0) stream.pipe = {};
  if (count <= 0) return false;
  const std::string_view text(buffer.data(), count);
  if (log_) {
    log_->write(text);
    log_->flush();
  }
  stream.partial += text;
  // A line that never ends is no command, and must not fill memory.
  const size_t whole = stream.partial.size() > 2 * buffer.size() ? stream.partial.size()
                                                                 : stream.partial.rfind('\n') + 1;
  const std::string lines = stream.partial.substr(0, whole);
  stream.partial.erase(0, whole);
  take_lines(stream, lines);
  return true;
}

void Child::take_lines(Stream& stream, std::string_view text) {
  const bool is_error = &stream == &errors_;
  FILE* own = is_error && !log_ ? stderr : stdout;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (is_command(line)) {
      hear_(line);
    } else if (forwards_) {
      std::fwrite(line.data(), 1, line.size(), own);
      std::fputc('\n', own);
    } else if (is_error && !line.empty()) {
      last_words_ = line.substr(0, 200);
    }
  }
  if (forwards_) std::fflush(own);
}

}  // namespace treadle::chiplet
