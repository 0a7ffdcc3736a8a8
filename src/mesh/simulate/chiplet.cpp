#include "mesh/simulate/chiplet.h"

#include <fmt/core.h>
#include <treadle/runtime/errors.h>

#include <algorithm>
#include <cmath>

#include "chiplet/formats/text.h"

namespace treadle::mesh {
namespace {

/// How far a chiplet runs ahead: enough that switching stacks costs nothing.
constexpr size_t longest_log = 48;

}  // namespace

Chiplet::Chiplet(Shared& shared, int rank, std::span<const tr_value> arguments, bool aside)
    : Communicator(shared.compiled.program.grid, rank),
      shared_(shared),
      kind_(shared.package.kind_of_rank[rank]),
      hertz_(shared.package.network.gigahertz * 1e9),
      exchanger_(*this, shared.compiled.program.steps, {}),
      part_(shared.compiled, exchanger_, arguments, aside),
      coroutine_([this] {
        running_ = true;
        cycles_ = shared_.package.kinds[kind_].rates.seconds_per_call * hertz_;
        part_.run([this](auto name, auto operands) { serve(name, operands); },
                  {.results_to_host = true});
        running_ = false;
      }) {}

void Chiplet::serve(std::string_view name, std::span<const tr_value> operands) {
  step_ = static_cast<uint32_t>(integer_in(operands[1]));
  if (name != routine::work) return exchanger_.call(name, operands);
  spend(shared_.timetables[kind_].cycles(step_, integer_in(operands[2])));
  peak_memory_ = std::max(peak_memory_, integer_in(operands[3]));
  const ChipletKind& kind = shared_.package.kinds[kind_];
  if (static_cast<double>(peak_memory_) <= kind.capacity) return;
  throw runtime::OutOfMemory(
      fmt::format("chiplet ({},{}) holds {} bytes, and its arrays need {}: use a larger mesh",
                  rank() % grid().width, rank() / grid().width,
                  chiplet::grouped(std::llround(kind.capacity)), chiplet::grouped(peak_memory_)));
}

void Chiplet::spend(double cycles) {
  cycles_ += cycles;
  shared_.steps[step_].compute += cycles;
}

chiplet::Cycle Chiplet::take_cycles() {
  const auto whole = static_cast<chiplet::Cycle>(std::min<double>(cycles_, chiplet::last_cycle));
  cycles_ -= static_cast<double>(whole);
  return whole;
}

void Chiplet::copied(size_t bytes) {
  if (!running_) return;
  const ChipletKind& kind = shared_.package.kinds[kind_];
  spend((1 + kind.write_cost) * static_cast<double>(bytes) / kind.rates.bytes_per_second * hertz_);
}

void Chiplet::packed(size_t bytes) {
  if (!running_) return;
  spend(static_cast<double>(bytes) / shared_.package.kinds[kind_].message_bytes_per_second *
        hertz_);
}

void Chiplet::send(int to, Bytes bytes) {
  spend(shared_.package.kinds[kind_].seconds_per_message * hertz_);
  log_.push({true, to, step_, bytes.size, take_cycles()});
  shared_.steps[step_].bytes += bytes.size;
  ++shared_.steps[step_].messages;
  if (bytes.data != nullptr) {
    shared_.all[to]->mail_[rank()].push({bytes.data, bytes.data + bytes.size});
  }
}

void Chiplet::wait() {
  for (const auto& [from, bytes] : awaited_) {
    log_.push({false, from, step_, bytes.size, take_cycles()});
    if (bytes.data == nullptr) continue;
    while (mail_[from].empty()) coroutine_.yield();
    std::ranges::copy(mail_[from].pop(), bytes.data);
  }
  awaited_.clear();
  if (log_.size() >= longest_log) coroutine_.yield();
}

chiplet::Call Chiplet::next_call() {
  // Its last receive has completed, so what it was waiting for has been sent.
  while (log_.empty() && !coroutine_.done()) coroutine_.resume();
  if (log_.empty()) return {.operation = chiplet::Operation::exit, .compute = take_cycles()};
  const Entry entry = log_.pop();
  step_of_call_ = entry.step;
  return {.operation = entry.sends ? chiplet::Operation::send : chiplet::Operation::receive,
          .source = static_cast<chiplet::Node>(entry.sends ? rank() : entry.peer),
          .destination = static_cast<chiplet::Node>(entry.sends ? entry.peer : rank()),
          .bytes = entry.bytes,
          .compute = entry.compute,
          .buffered = true};
}

}  // namespace treadle::mesh
