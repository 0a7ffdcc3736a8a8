#include "regions/region.h"

#include <fmt/core.h>
#include <treadle/runtime/errors.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "driver/toolchain.h"
#include "ir/json.h"
#include "ir/visit.h"
#include "passes/loops/parallelize.h"
#include "regions/guest.h"
#include "regions/snapshots.h"
#include "runtime/library/openblas.h"
#include "support/shared_library.h"

namespace treadle::regions {
namespace {

using namespace ir;

constexpr size_t most_variants = 16;
/// So many are compiled for the same work as the first. Each further one must wait for work that
/// takes about as long as compiling it.
constexpr size_t cheap_variants = 4;
constexpr double work_of_compiling = 2e9;
/// Under a target that the user chose, so many calls run however small they are.
constexpr int most_small_calls = 100;
/// Less than this cannot pay for compiling kernels.
constexpr double least_work_for_gpu = 2e9;
constexpr double seconds_to_start_cuda = 0.25;

/// What the GPU would have saved all regions so far, by their forecasts.
std::atomic<double> forgone_seconds = 0;

/// Whether it has a function whose last bits are the C library's own.
bool calls_libm(const Function& graph) {
  bool found = false;
  walk_exprs(graph.body, [&](const Expr& expr) {
    const Op* op = expr.op();
    found |= op != nullptr && (*op == Op::Pow || (*op >= Op::Cbrt && *op <= Op::LogGamma));
  });
  return found;
}

bool has_sequential_nest(const Function& function) {
  passes::Remarks remarks;
  const Stmts nests = statements(passes::parallelize(function, remarks).body);
  return std::ranges::any_of(
      nests, [](const Stmt& nest) { return !is_parallel(nest) && contains<Loop, While>(nest); });
}

}  // namespace

Region::Compiled::Compiled(const Region& region, Specialised specialised)
    : variant(region.graph_, region.settings_, std::move(specialised)),
      placement(variant.function(), region.options_) {
  if (region.settings_.threaded && has_sequential_nest(variant.function())) {
    refusal = "only OpenMP knows that their iterations are independent";
  }
}

Region::Region(__treadle_region& stub)
    : stub_(stub),
      graph_(ir::from_json(stub.__treadle_graph)),
      settings_(Settings::parse(stub.__treadle_settings)),
      sizes_(graph_),
      inspector_(graph_, settings_),
      options_(driver::parse_options(settings_.target, "", settings_.fastmath)),
      explainer_(graph_.where),
      pinned_(sizes_.all) {
  options_.build.scalar_math = !settings_.fastmath;
  if (options_.target == driver::Target::Auto && !settings_.fastmath && calls_libm(graph_)) {
    options_.target = driver::Target::Cpu;
  }
  std::istringstream folders(settings_.library_path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (folder.starts_with('/')) add_library_folder(folder);
  }
}

void Region::report_failure(std::string_view reason) {
  const std::scoped_lock lock(mutex_);
  explainer_.decision(fmt::format("the original loops run from now on: {}", reason));
}

Region::Compiled* Region::add_variant(std::span<const Scalar> scalars, double work) {
  unserved_work_ += work;
  const double price = settings_.target != "auto" ? 0 : least_work_of_region;
  if (!variants_.empty() &&
      unserved_work_ < (variants_.size() < cheap_variants ? price : work_of_compiling)) {
    return nullptr;
  }
  if (variants_.size() == most_variants) return nullptr;
  unserved_work_ = 0;
  if (variants_.empty()) first_scalars_.assign(scalars.begin(), scalars.end());
  // A size that has varied is left to run time, and so are all if that was not enough.
  std::erase_if(pinned_, [&](size_t k) {
    const bool varied = scalars[k].integer != first_scalars_[k].integer;
    return !sizes_.strides.contains(k) && (varied || variants_.size() >= cheap_variants);
  });
  on_own_thread([&] {
    auto made = specialise(graph_, settings_, scalars, pinned_);
    if (const auto* obstacle = std::get_if<Obstacle>(&made))
      throw std::runtime_error(obstacle->reason);
    variants_.emplace_back(*this, std::get<Specialised>(std::move(made)));
  });
  return &variants_.back();
}

bool Region::pays_for_starting_cuda(Compiled& compiled, const Call& call, double work) const {
  if (total_work_ < least_work_for_gpu || !driver::may_have_gpu()) return false;
  if (!compiled.gpu_gain_per_work) {
    on_own_thread([&] {
      const driver::Forecast forecast = compiled.placement.forecast_for(call.values.data());
      compiled.gpu_gain_per_work = std::max(forecast.cpu - forecast.gpu, 0.0) / work;
    });
  }
  return (forgone_seconds += *compiled.gpu_gain_per_work * work) >= seconds_to_start_cuda;
}

bool Region::wants_gpu(Compiled& compiled, const Call& call, double work) {
  if (options_.target == driver::Target::Cpu) return false;
  if (options_.target == driver::Target::Auto && !pays_for_starting_cuda(compiled, call, work))
    return false;
  try {
    if (options_.engine == driver::Engine::Native && !std::exchange(looked_for_gpu_, true))
      on_own_thread([] { driver::require_gpu(0); });
    return compiled.placement.choose(call.values.data(), std::nullopt).has_value();
  } catch (const std::exception& error) {
    explainer_.decision(fmt::format("the GPU cannot be used: {}", error.what()));
    options_.target = driver::Target::Cpu;
    return false;
  }
}

std::unique_ptr<const driver::Executable> Region::build(const Function& function, bool on_gpu) {
  const driver::Place place = on_gpu ? driver::Place(0) : std::nullopt;
  driver::Compiled built;
  on_own_thread([&] {
    explainer_.compilation(function, options_, place);
    built = driver::compile(function, options_, place);
    // To find OpenBLAS missing half way through would be too late.
    if (!on_gpu && built.executable->calls_routines()) const runtime::OpenBlas::Use loaded;
  });
  explainer_.decision(fmt::format("the loops run on {}, {}", on_gpu ? "cuda" : "cpu",
                                  built.from_disk ? "from the cache" : "newly compiled"));
  return std::move(built.executable);
}

void Region::refuse(const std::string& reason, double work) {
  explainer_.decision("the original loops run: " + reason);
  const double wait = backoff_.after_refusal(work);
  unserved_work_ += wait;
  std::atomic_ref(stub_.__treadle_debt) = wait;
}

std::optional<__treadle_answer> Region::screen(double work) {
  // Another thread may be compiling, or have been when this process was forked.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return __treadle_declined;
  if (!computes_by_default(settings_.fastmath || settings_.may_flush)) {
    explainer_.decision("the original loops run: the floating-point mode is not the default");
    return __treadle_declined;
  }
  std::atomic_ref(stub_.__treadle_debt) = 0;
  total_work_ += work;
  if (work < least_work_of_call && ++small_calls_ == most_small_calls) {
    std::atomic_ref(stub_.__treadle_floor) = least_work_of_call;
  }
  if (race_.is_lost(work)) {
    explainer_.decision("the original loops run: they were measured to be faster");
    return __treadle_declined;
  }
  if (!race_.wants_original(work)) return std::nullopt;
  timing = {this, Clock::now()};
  return __treadle_time_them;
}

Region::Choice Region::choose(const Inputs& inputs, double work, bool gpu_allowed) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return {};
  const auto refused = [&](const std::string& reason) {
    refuse(reason, work);
    return Choice{};
  };
  if (!inputs.refusal.empty()) return refused(inputs.refusal);
  std::optional<Call> call;
  const auto found = std::ranges::find_if(variants_, [&](const Compiled& each) {
    return (call = each.variant.prepare(inputs)).has_value();
  });
  Compiled* compiled = call ? &*found : add_variant(inputs.scalars, work);
  if (compiled == nullptr) return refused("these sizes have not had enough work to compile for");
  if (!call) call = compiled->variant.prepare(inputs);
  if (!call->refusal.empty()) return refused(call->refusal);
  if (!compiled->refusal.empty()) return refused(compiled->refusal);
  backoff_ = {};

  const bool on_gpu = gpu_allowed && wants_gpu(*compiled, *call, work);
  auto& executable = on_gpu ? compiled->on_gpu : compiled->on_cpu;
  const bool is_first = !executable;
  if (is_first) executable = build(compiled->variant.function(), on_gpu);
  return {std::move(*call), executable.get(), on_gpu, is_first};
}

bool Region::execute(Choice& choice, std::span<__treadle_argument> arguments) const {
  std::optional<Snapshots> snapshots;
  if (choice.on_gpu) snapshots.emplace(choice.call);
  std::vector<tr_value> results(choice.executable->result_capacity());
  try {
    choice.executable->run(choice.call.values.data(), results.data(), {.results_to_host = true});
  } catch (const std::exception& error) {
    // The GPU takes its memory, and loads its libraries, before it gives anything back.
    if (choice.on_gpu && (dynamic_cast<const runtime::OutOfMemory*>(&error) != nullptr ||
                          dynamic_cast<const runtime::Unavailable*>(&error) != nullptr))
      return false;
    fmt::print(stderr, "{}: fatal error: Treadle failed half way through these loops: {}\n",
               graph_.where.position(), error.what());
    std::abort();
  }
  if (snapshots) snapshots->write_changes();
  for (size_t k = 0; k < settings_.outputs.size(); ++k) {
    __treadle_argument& output = arguments[settings_.outputs[k]];
    const size_t size = size_of(static_cast<Type>(results[k].dtype));
    output.__treadle_changed = std::memcmp(&output.__treadle_value, results[k].scalar, size);
    std::memcpy(&output.__treadle_value, results[k].scalar, size);
  }
  return true;
}

Region::Choice Region::attempt(std::span<__treadle_argument> arguments, double work) {
  const Inputs inputs = inspector_.inspect(arguments);
  for (const bool gpu_allowed : {true, false}) {
    Choice choice = choose(inputs, work, gpu_allowed);
    if (choice.executable == nullptr || execute(choice, arguments)) return choice;
  }
  return {};
}

__treadle_answer Region::run(__treadle_argument* arguments, double work) {
  if (const auto answer = screen(work)) return *answer;
  const Clock::time_point start = Clock::now();
  Choice choice;
  with_ample_stack([&] { choice = attempt({arguments, graph_.parameters.size()}, work); });
  const std::chrono::duration<double> taken = Clock::now() - start;
  end_with_program();
  if (choice.executable == nullptr) return __treadle_declined;
  // A first call compiles, starts threads and touches new pages.
  if (settings_.may_race && !choice.is_first) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (lock) race_.record_compiled(taken.count(), work);
  }
  return __treadle_ran;
}

void Region::finish_timing(double work) {
  const auto [timed, start] = std::exchange(timing, {});
  const std::chrono::duration<double> taken = Clock::now() - start;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock && timed == this) race_.record_original(taken.count(), work);
}

}  // namespace treadle::regions
