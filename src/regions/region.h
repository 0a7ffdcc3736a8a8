#pragma once

#include <chrono>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "driver/executable.h"
#include "driver/placement.h"
#include "regions/explain.h"
#include "regions/race.h"
#include "regions/variant.h"

namespace treadle::regions {

/// One region of a running program, with all that was compiled for it. Threads may share it.
class Region {
 public:
  explicit Region(__treadle_region& stub);

  /// Unless it ran, it has changed nothing, even if it throws.
  __treadle_answer run(__treadle_argument* arguments, double work);
  /// The original loops that this thread was asked to time have ended.
  void finish_timing(double work);

  /// Says, if asked to explain, why all further calls are left to the original loops.
  void report_failure(std::string_view reason);

 private:
  using Clock = std::chrono::steady_clock;

  /// A variant, and its code for each place that a call has chosen.
  struct Compiled {
    Compiled(const Region& region, Specialised specialised);

    Variant variant;
    driver::Placement placement;
    std::unique_ptr<const driver::Executable> on_cpu;
    std::unique_ptr<const driver::Executable> on_gpu;
    std::string refusal;                      ///< If not empty, why no call is to use it.
    std::optional<double> gpu_gain_per_work;  ///< In seconds, by the forecast for one call.
  };

  /// What is to run a call: the original loops if there is no executable.
  struct Choice {
    Call call;
    const driver::Executable* executable = nullptr;
    bool on_gpu = false;
    bool is_first = false;  ///< Whether the executable has not run yet.
  };

  /// The original loops that this thread is timing. A region that they call may take its place.
  static inline thread_local std::pair<const Region*, Clock::time_point> timing;

  /// The answer for a call that needs no look at its arguments.
  std::optional<__treadle_answer> screen(double work);
  /// Gives what ran the call.
  Choice attempt(std::span<__treadle_argument> arguments, double work);
  Choice choose(const Inputs& inputs, double work, bool gpu_allowed);
  void refuse(const std::string& reason, double work);
  Compiled* add_variant(std::span<const ir::Scalar> scalars, double work);
  bool pays_for_starting_cuda(Compiled& compiled, const Call& call, double work) const;
  bool wants_gpu(Compiled& compiled, const Call& call, double work);
  std::unique_ptr<const driver::Executable> build(const ir::Function& function, bool on_gpu);
  bool execute(Choice& choice, std::span<__treadle_argument> arguments) const;

  __treadle_region& stub_;
  const ir::Function graph_;
  const Settings settings_;
  const SizeParameters sizes_;
  const Inspector inspector_;

  std::mutex mutex_;
  driver::Options options_;
  Explainer explainer_;
  std::list<Compiled> variants_;
  std::vector<ir::Scalar> first_scalars_;
  std::set<size_t> pinned_;
  double unserved_work_ = 0;
  double total_work_ = 0;
  int small_calls_ = 0;
  bool looked_for_gpu_ = false;
  Race race_;
  Backoff backoff_;
};

}  // namespace treadle::regions
