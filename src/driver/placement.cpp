#include "driver/placement.h"

#include <treadle/runtime/devices.h>
#include <treadle/runtime/errors.h>
#include <treadle/runtime/threads.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "analysis/rates.h"
#include "driver/magnitude.h"
#include "driver/toolchain.h"
#include "passes/pipeline.h"
#include "passes/scheduled.h"
#include "support/error.h"
#include "support/interruption.h"
#include "targets/cuda/nvrtc.h"

namespace treadle::driver {
namespace {

/// A forecast that is this far from a tie holds for all sizes of its magnitudes.
constexpr double clear_gain = 8;
/// The share of a GPU's memory that the arguments may take; temporaries need the rest.
constexpr double argument_share = 0.25;

/// Equal for calls whose arrays lie alike, and whose extents and integers have equal magnitudes,
/// or with `finely` four equal leading bits too. Its lowest two bits are 0.
uint64_t hash_of_sizes(std::span<const tr_value> arguments, bool finely) {
  uint64_t hash = finely ? 1 : 0;
  const auto mix = [&](int64_t part) { hash = (hash + part + 1) * 0x9E3779B97F4A7C15U; };
  const auto add = [&](int64_t size) {
    mix(magnitude(size));
    if (finely) mix(size >> std::max(magnitude(size) - 4, 0));
  };
  for (const tr_value& value : arguments) {
    const auto type = static_cast<ir::Type>(value.dtype);
    if (value.rank == TR_SCALAR && !ir::is_inexact(type)) {
      add(ir::Scalar::read(type, value.scalar).integer);
    }
    if (value.rank != TR_SCALAR) mix(value.side);
    for (int d = 0; d < value.rank; ++d) add(value.shape[d]);
  }
  return hash << 2U;
}

bool gpu_can_take(const Forecast& job, const Options& options) {
  const auto& gpus = runtime::gpus().devices;
  if (gpus.empty() || job.bytes > argument_share * static_cast<double>(gpus[0].memory)) {
    return false;
  }
  try {
    require_gpu(0);
    return cuda::Nvrtc::get().supports(architecture_for(options, 0));
  } catch (const CompileError&) {
    return false;  // `treadle devices` says why.
  } catch (const runtime::Unavailable&) {
    return false;
  }
}

}  // namespace

bool may_have_gpu() {
  static const bool found = access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
  return found;
}

Forecast Placement::forecast_for(const tr_value* arguments) const {
  std::call_once(optimising_, [&] {
    // A signal's handler that called this function here would wait for its own thread.
    const Interruption put_off;
    passes::Remarks unread;
    optimised_ = passes::run(passes::common_pipeline(), function_, unread);
    slanted_ = slanted_forms(optimised_);
  });
  return forecast(optimised_, arguments, runtime::thread_count(), slanted_);
}

Placement::Verdict Placement::judge(const tr_value* arguments, Place data, bool finely) const {
  if (data && passes::needs_gpu(function_)) return Verdict::Stay;
  if (!finely) {
    // The passes take time. They cannot make a short call worth a GPU, and seldom favour the CPU.
    const Forecast plain = forecast(function_, arguments, runtime::thread_count());
    const bool is_short = plain.cpu * clear_gain < analysis::gpu_rates().seconds_per_call;
    if (data ? 2 * plain.gpu < plain.cpu : is_short) return Verdict::Stay;
  }
  const Forecast job = forecast_for(arguments);
  const double gain = data ? job.gpu / job.cpu : job.cpu / job.gpu;
  if (!finely && gain < clear_gain && gain > 1 / clear_gain) return Verdict::Close;
  return gain > least_gain && (data || gpu_can_take(job, options_)) ? Verdict::Move : Verdict::Stay;
}

Placement::Verdict Placement::recall(const tr_value* arguments, Place data, bool finely) const {
  const uint64_t hash = hash_of_sizes({arguments, function_.parameters.size()}, finely);
  std::atomic<uint64_t>& slot = verdicts_[hash >> 56U];
  uint64_t entry = slot.load(std::memory_order_relaxed);
  if (entry == 0 || (entry & ~uint64_t{3}) != hash) {
    entry = hash | static_cast<uint64_t>(judge(arguments, data, finely));
    slot.store(entry, std::memory_order_relaxed);
  }
  return static_cast<Verdict>(entry & 3U);
}

Place Placement::choose(const tr_value* arguments, Place data) const {
  if (data && (options_.target == Target::Cpu || options_.engine != Engine::Native)) {
    throw std::invalid_argument(
        "this function runs on the CPU, but an argument lies on a GPU: pass arrays in host memory, "
        R"(or choose target="auto" or "cuda")");
  }
  if (options_.target == Target::Cuda) return data.value_or(0);
  if (options_.target == Target::Cpu || (!data && !may_have_gpu())) return std::nullopt;
  Verdict verdict = recall(arguments, data, false);
  if (verdict == Verdict::Close) verdict = recall(arguments, data, true);
  if (verdict == Verdict::Stay) return data;
  // A forked child keeps the verdicts, but loses the GPUs.
  return data || runtime::gpus().devices.empty() ? std::nullopt : Place(0);
}

}  // namespace treadle::driver
