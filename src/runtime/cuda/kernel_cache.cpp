#include "runtime/cuda/kernel_cache.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/cuda/launch_plan.h"
#include "support/nvrtc.h"
#include "treadle/runtime/errors.h"

namespace treadle::runtime::cuda {
namespace {

constexpr std::array kernel_headers{
    NvrtcLibrary::Header{
        "walk.h",
#include "embedded/walk.h.inc"
    },
    NvrtcLibrary::Header{
        "copy.cuh",
#include "embedded/copy.cuh.inc"
    },
    NvrtcLibrary::Header{
        "points.cuh",
#include "embedded/points.cuh.inc"
    },
    NvrtcLibrary::Header{
        "operators.h",
#include "embedded/operators.h.inc"
    },
    NvrtcLibrary::Header{
        "entry.cuh",
#include "embedded/entry.cuh.inc"
    },
};

const NvrtcLibrary& nvrtc_for_copies() {
  try {
    return NvrtcLibrary::get();
  } catch (const LoadError& error) {
    throw Unavailable(
        fmt::format("strided copies on a GPU need NVRTC: run `pip install 'treadle[cuda]'`, or "
                    "install the CUDA toolkit ({})",
                    error.what()));
  }
}

}  // namespace

std::string build_kernel(std::string_view kernel, std::string_view definitions, int major,
                         int minor) {
  const NvrtcLibrary& nvrtc = nvrtc_for_copies();
  // For a GPU that is newer than NVRTC, the driver compiles the newest PTX.
  const std::vector<int> known = nvrtc.architectures();
  const int wanted = 10 * major + minor;
  const bool native = wanted <= known.back();
  const std::array<std::string, 4> options{
      native ? fmt::format("-arch=sm_{}", wanted) : fmt::format("-arch=compute_{}", known.back()),
      "-std=c++20", "-default-device", "--fmad=false"};
  const std::string source =
      fmt::format("{}\n#define TREADLE_KERNEL {}\n#include \"entry.cuh\"\n", definitions, kernel);
  try {
    return nvrtc.build(source, options, kernel_headers,
                       native ? NvrtcLibrary::Output::cubin : NvrtcLibrary::Output::ptx);
  } catch (const NvrtcError& error) {
    throw Error(fmt::format("cannot build the kernel {}: {}", kernel, error.what()));
  }
}

CUfunc_st* KernelCache::get(std::string_view kernel, std::string_view definitions) {
  std::string key = std::string(kernel).append(definitions);
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = entries_.find(key); found != entries_.end()) return found->second.kernel;
  }
  // Other threads go on meanwhile. If two build the same kernel, the first is kept.
  const GpuInfo& gpu = device_.info();
  const std::vector<std::string> plain = plain_copy_kernels();
  const auto given = std::ranges::find(plain, kernel);
  LoadedModule module(device_,
                      is_plain() && given != plain.end()
                          ? plain_images_.load()[given - plain.begin()]
                          : build_kernel(kernel, definitions, gpu.major, gpu.minor).c_str());
  CUfunc_st* const built = module.kernel("run");
  Entry entry{std::move(module), built};
  const std::scoped_lock lock(mutex_);
  return entries_.try_emplace(std::move(key), std::move(entry)).first->second.kernel;
}

}  // namespace treadle::runtime::cuda
