#pragma once

#include <unordered_map>

#include "chiplet/queue.h"
#include "mesh/run/part.h"
#include "mesh/simulate/coroutine.h"
#include "mesh/simulate/timetable.h"

namespace treadle::mesh {

/// One rank in a simulation. What a program computes does not depend on time, so it runs ahead of
/// the fabric, as far as the data that it has been sent allows, and logs its calls.
class Chiplet final : public Communicator {
 public:
  /// What the chiplets of one call have in common.
  struct Shared {
    const Compiled& compiled;
    const Package& package;
    std::vector<Timetable> timetables;  ///< For each kind.
    std::vector<std::unique_ptr<Chiplet>> all;
    std::vector<Outcome::Line> steps;  ///< Totals for each Step.
  };

  Chiplet(Shared& shared, int rank, std::span<const tr_value> arguments, bool aside);

  /// Its next call on the fabric, whose last must have completed.
  chiplet::Call next_call();
  /// The Step that that call belongs to.
  size_t step_of_call() const { return step_of_call_; }
  Part& part() { return part_; }
  int64_t peak_memory() const { return peak_memory_; }

  void send(int to, Bytes bytes) override;
  void receive(int from, Bytes bytes) override { awaited_.emplace_back(from, bytes); }
  void wait() override;
  void copied(size_t bytes) override;
  void packed(size_t bytes) override;

 private:
  struct Entry {
    bool sends;
    int peer;
    uint32_t step;
    uint64_t bytes;
    chiplet::Cycle compute;
  };

  void serve(std::string_view name, std::span<const tr_value> operands);
  void spend(double cycles);
  /// The whole cycles that it has computed since it last asked.
  chiplet::Cycle take_cycles();

  Shared& shared_;
  size_t kind_;
  double hertz_;
  bool running_ = false;
  Exchanger exchanger_;
  Part part_;
  chiplet::Queue<Entry> log_;
  std::vector<std::pair<int, Bytes>> awaited_;
  std::unordered_map<int, chiplet::Queue<std::vector<std::byte>>> mail_;  ///< By sender.
  uint32_t step_ = 0;
  size_t step_of_call_ = 0;
  double cycles_ = 0;
  int64_t peak_memory_ = 0;
  Coroutine coroutine_;  ///< Last, since it may unwind through all the rest.
};

}  // namespace treadle::mesh
