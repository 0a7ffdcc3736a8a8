#include "driver/toolchain.h"

#include <fmt/core.h>
#include <treadle/runtime/devices.h>
#include <treadle/runtime/errors.h>

#include <algorithm>
#include <future>

#include "driver/build_identity.h"
#include "driver/files.h"
#include "driver/magnitude.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "runtime/library/fft.h"
#include "runtime/library/sort.h"
#include "support/nvrtc.h"
#include "targets/context.h"
#include "targets/cpu/compiler.h"
#include "targets/cuda/nvrtc.h"
#include "targets/polls.h"

namespace treadle::driver {
namespace {

/// Hints only steer speed, so a program built for 100 steps may serve for 120.
std::string hinted_magnitudes(const ir::Function& function) {
  std::string text;
  const auto add = [&](const ir::Expr& entry) {
    if (entry.var() == nullptr || !entry.var()->hint()) return;
    text += fmt::format("{} ", magnitude(*entry.var()->hint()));
  };
  for (const ir::Parameter& parameter : function.parameters) {
    if (const auto* array = std::get_if<ir::ArrayParameter>(&parameter)) {
      std::ranges::for_each(array->layout.shape, add);
      std::ranges::for_each(array->layout.strides, add);
    } else {
      add(std::get<ir::Var>(parameter));
    }
  }
  return text;
}

}  // namespace

void require_gpu(int gpu) {
  runtime::gpu(gpu);
  cuda::Nvrtc::get();
  const NvrtcLibrary& nvrtc = NvrtcLibrary::get();
  // Machine code is portable within a major release.
  const int built_by = nvrtc.version() / 1000;
  const int driver_runs = runtime::gpus().driver_version / 1000;
  if (built_by > driver_runs) {
    throw runtime::Unavailable(
        fmt::format("{} is of CUDA {}, and the NVIDIA driver runs only CUDA {}: run `pip install "
                    "'treadle[cuda]'`, which brings that of CUDA 12, or update the driver",
                    nvrtc.path(), built_by, driver_runs));
  }
}

cuda::Architecture architecture_for(const Options& options, int gpu) {
  if (const auto chosen = cuda::chosen_architecture(options.architecture)) return *chosen;
  const runtime::GpuInfo& info = runtime::gpu(gpu);
  return cuda::architecture_of(info.major, info.minor);
}

Toolchain::Toolchain(Options options, Place place) : options_(std::move(options)), place_(place) {
  gpu_.block = options_.block;
  if (!place_) {
    const runtime::CpuInfo& info = runtime::cpu();
    cpu_.threads = info.threads;
    cpu_.has_fft = runtime::has_host_fft();
    cpu_.has_sort = runtime::has_host_sort();
    if (info.l2_cache != 0) cpu_.cache_bytes = info.l2_cache;
    return;
  }
  const bool has_gpu = options_.engine == Engine::Native && !runtime::gpus().devices.empty();
  if (has_gpu) gpu_.multiprocessors = runtime::gpu(*place_).multiprocessors;
  if (has_gpu || cuda::chosen_architecture(options_.architecture)) {
    gpu_.capability = architecture_for(options_, *place_).capability;
  }
  gpu_.tensor_cores = cuda::chosen_tensor_cores();
}

passes::Pipeline Toolchain::pipeline(const ir::Function& function) const {
  if (options_.engine == Engine::InterpretTranslated) return {};
  if (options_.plugin != nullptr) return options_.plugin->pipeline(function, {cpu_, gpu_});
  const std::string_view target = options_.schedule_on(place_.has_value());
  return Context::standard().target(target).pipeline(function, {cpu_, gpu_});
}

ir::Function Toolchain::schedule(const ir::Function& function, passes::Remarks& remarks) const {
  ir::Function scheduled = passes::run(pipeline(function), function, remarks);
  ir::verify(scheduled);
  return scheduled;
}

targets::Source Toolchain::emit(const ir::Function& scheduled) const {
  return targets::emit(options_.interruptible ? targets::with_polls(scheduled) : scheduled);
}

Binary Toolchain::build(const targets::Source& source) const {
  const cpu::Compiler compiler = cpu::Compiler::find();
  std::future<std::string> image;
  if (place_ && !source.device.empty()) {
    image = std::async(std::launch::async, [&, gpu = *place_] {
      return cuda::Nvrtc::get().build(source.device, architecture_for(options_, gpu),
                                      options_.build);
    });
  }
  const ScratchFolder scratch;
  const std::string output = scratch.path() / "program.so";
  compiler.build(source.host, output, options_.build);
  return {read_file(output), image.valid() ? image.get() : ""};
}

Digest Toolchain::key(const ir::Function& function) const {
  // Whoever adds a member to a Machine must add it here.
  const auto [threads, cache_bytes, has_fft, has_sort] = cpu_;
  const auto [multiprocessors, block, capability, tensor_cores] = gpu_;
  const std::string machine =
      place_ ? fmt::format(
                   "cuda {} {} {} {} {}", multiprocessors, block, capability,
                   static_cast<int>(tensor_cores),
                   cuda::Nvrtc::get().identity(architecture_for(options_, *place_), options_.build))
             : fmt::format("cpu {} {} {} {}", threads, cache_bytes, has_fft, has_sort);
  return digest(fmt::format("{}\n{} {} {}\n{}\n{}\n{}\n{}", build_identity(), options_.schedule,
                            options_.interruptible, options_.build.fastmath,
                            cpu::Compiler::find().identity(options_.build), machine,
                            hinted_magnitudes(function), ir::print(function, {.locations = true})));
}

}  // namespace treadle::driver
