#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "runtime/cuda/module.h"

namespace treadle::runtime::cuda {

/// The image of one kernel of kernels/*.cuh, such as "Affine<Assign<4>, 8>", whose entry is "run".
/// `definitions` is further source that it needs. Needs NVRTC, and no GPU.
std::string build_kernel(std::string_view kernel, std::string_view definitions, int major,
                         int minor);

/// The runtime's own kernels on one GPU. Each is built when it is first needed, so starting costs
/// nothing.
class KernelCache {
 public:
  explicit KernelCache(Device& device) : device_(device) {}

  CUfunc_st* get(std::string_view kernel, std::string_view definitions = {});

  /// From now on, copies take only plain_copy_kernels(), and need no NVRTC: these are their images,
  /// which must last.
  void use_only(const char* const* images) { plain_images_ = images; }
  bool is_plain() const { return plain_images_ != nullptr; }

 private:
  struct Entry {
    LoadedModule module;
    CUfunc_st* kernel;
  };

  Device& device_;
  std::atomic<const char* const*> plain_images_ = nullptr;
  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace treadle::runtime::cuda
