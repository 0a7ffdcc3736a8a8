// The beginnings and ends of a coordinator's processes.

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <bit>

#include "chiplet/formats/protocol.h"
#include "chiplet/formats/text.h"
#include "chiplet/processes/coordinator.h"

namespace treadle::chiplet {
namespace {

bool is_installed(const std::string& program) {
  if (program.find('/') != std::string::npos) return access(program.c_str(), X_OK) == 0;
  const char* path = std::getenv("PATH");
  return std::ranges::any_of(split(path == nullptr ? "" : path, ":"), [&](std::string_view folder) {
    return access((std::filesystem::path(folder) / program).c_str(), X_OK) == 0;
  });
}

bool names_sniper(const Command& command) {
  return std::filesystem::path(command.words[0]).filename() == "run-sniper";
}

}  // namespace

Coordinator::Coordinator(const Simulation& simulation, Fabric& fabric)
    : simulation_(simulation),
      fabric_(fabric),
      memory_(fabric.addresses(), fabric.network().options().flit_bytes),
      arena_(memory_.arena()),
      bridges_(arena_, poller_, simulation.folder),
      notes_(simulation.notes) {
  allow_descriptors_for(simulation.commands.size());
  poller_.watch(signals_.file(), EPOLLIN, [this] {
    signals_.take();
    reap_children();
  });
  poller_.watch(memory_.doorbell(), EPOLLIN, [this] {
    std::array<char, 256> rings;
    [[maybe_unused]] const ssize_t count =
        read(memory_.doorbell().get(), rings.data(), rings.size());
  });
  for (const Command& command : simulation.commands) prepare(command);
}

Coordinator::~Coordinator() {
  // All at once, so that none sees another go, and so that they die side by side.
  for (const Process& process : processes_) {
    if (process.child) process.child->kill();
  }
}

void Coordinator::prepare(const Command& given) {
  Command command = given;
  using enum shared::Measuring;
  shared::Slot::Settings settings = {.process = static_cast<uint32_t>(processes_.size()),
                                     .measuring = on_gpu,
                                     .clock_rate = command.clock_rate / simulation_.network_rate};
  if (names_sniper(command) && !is_installed(command.words[0])) {
    const auto dashes = std::ranges::find(command.words, "--");
    if (command.words.end() - dashes < 2) {
      throw Mistake(command.origin +
                    ": run-sniper is not installed, and no program follows \"--\"");
    }
    command.words.erase(command.words.begin(), dashes + 1);
    settings.measuring = until_declared;
    notes_.push_back(fmt::format("run-sniper is not installed, so {} ran natively.",
                                 std::filesystem::path(command.words[0]).filename().string()));
  }
  if (command.compute != Compute::automatic) {
    settings.measuring = command.compute == Compute::measured ? always : never;
  }

  // A long log lets a few processes run far ahead; many must share the same memory.
  const size_t share = std::bit_floor((size_t{1} << 14) / simulation_.commands.size());
  shared::Slot& slot = shared::Slot::create(arena_, settings, std::clamp<size_t>(share, 64, 4096));
  command.environment.push_back(memory_.setting(arena_.offset_of(&slot)));
  // Without the variable, a program leaves its calls to the simulator that it runs in.
  command.environment.emplace_back(TREADLE_CLIENT_VARIABLE);
  if (!names_sniper(command))
    command.environment.back() += "=" + simulation_.client_library.string();
  processes_.push_back({std::move(command)});
  add_session(slot, none);
}

void Coordinator::start(uint32_t index) {
  Process& process = processes_[index];
  const Command& command = process.command;
  const std::filesystem::path folder =
      command.folder.empty() ? simulation_.folder : simulation_.folder / command.folder;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw Mistake(fmt::format("cannot make {}: {}", folder.string(), error.message()));
  if (!command.pre_copy.empty() && !copy_inputs(command, folder, signals_.earlier_mask())) {
    notes_.push_back("pre_copy could not copy all of " + command.pre_copy);
  }
  process.child =
      std::make_unique<Child>(command, folder, signals_.earlier_mask(), poller_,
                              [this, index](std::string_view line) { hear(index, line); });
  running_[process.child->pid()] = index;
}

std::string Coordinator::who(AgentId agent) const {
  const AgentInfo& info = fabric_.info(agent);
  return info.node == none ? fmt::format("[{}]", fabric_.name(agent))
                           : fmt::format("{} [{}]", fabric_.name(agent), info.program);
}

void Coordinator::hear(uint32_t index, std::string_view line) {
  Process& process = processes_[index];
  shared::Request request;
  try {
    request = parse_command(line);
  } catch (const Mistake& mistake) {
    throw Mistake(fmt::format("{} wrote a malformed command: {}\n  {}", who(index), mistake.what(),
                              line.substr(0, 200)));
  }
  process.speaks = true;
  // There is no telling when such a process waits for us, so it counts as always doing so.
  if (!std::exchange(any_speaks_, true)) ++arena_.askers;
  // It asked for a pipe's name, but has something else to do before it reads.
  if (request.operation != TREADLE_RECEIVE || request.half != TREADLE_STATED) {
    fabric_.stop_awaiting(index);
  }
  process.spoken.push(request);
}

void Coordinator::reap_children() {
  while (true) {
    siginfo_t exited{};
    // It is left a zombie until its group has been killed, so that its id cannot be reused.
    if (waitid(P_ALL, 0, &exited, WEXITED | WNOHANG | WNOWAIT) != 0 || exited.si_pid == 0) return;
    const auto found = running_.find(exited.si_pid);
    if (found == running_.end()) {
      waitpid(exited.si_pid, nullptr, 0);  // An orphan, or from whatever started us.
      continue;
    }
    const uint32_t index = found->second;
    running_.erase(found);
    Process& process = processes_[index];
    const std::string failure = process.child->reap();
    if (failure.empty()) {
      for (const AgentId agent : process.threads) sessions_[agent].ended = true;
    } else if (crash_.empty()) {
      const Command& command = process.command;
      crash_ = fmt::format("{} {}", who(index), failure);
      if (!process.child->last_words().empty()) crash_ += "\n  " + process.child->last_words();
      if (!command.log.empty())
        crash_ += "\n  its log is " + (command.folder / command.log).string();
    }
  }
}

Outcome Coordinator::outcome() {
  Outcome outcome;
  bool any_time = false;
  for (const Session& session : sessions_) {
    const Process& process = processes_[session.process];
    const Translator& translator = session.translator;
    std::vector<std::string_view> sources;
    if (translator.stated())
      sources.emplace_back(process.speaks ? "external simulator" : "own clock");
    if (translator.measured()) sources.emplace_back("measured");
    if (translator.declared()) sources.emplace_back("declared");
    if (sources.empty()) {
      sources.emplace_back(process.command.compute == Compute::zero ? "taken as zero"
                                                                    : "none declared");
    }
    any_time = any_time || sources[0] != "none declared";
    outcome.compute_sources.push_back(fmt::format("{}", fmt::join(sources, ", ")));
  }
  if (!any_time) {
    notes_.emplace_back(
        "No program declared compute time, so none is counted. "
        "--compute measured takes it from this machine.");
  }
  for (const std::string& note : notes_) {
    if (std::ranges::find(outcome.notes, note) == outcome.notes.end())
      outcome.notes.push_back(note);
  }
  return outcome;
}

}  // namespace treadle::chiplet
