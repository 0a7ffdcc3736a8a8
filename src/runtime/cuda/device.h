#pragma once

#include <cstddef>
#include <exception>
#include <memory>

#include "runtime/cuda/api.h"
#include "treadle/runtime/block.h"
#include "treadle/runtime/devices.h"
#include "treadle/runtime/module.h"
#include "treadle/runtime/stream.h"

namespace treadle::runtime::cuda {

class DevicePool;
class KernelCache;
class StagingBuffers;

inline constexpr int max_gpus = 64;

/// A GPU's primary context, and what the runtime keeps in it. It lasts as long as the process.
class Device {
 public:
  /// Starts the GPU at first use. Throws Unavailable if there is no such GPU.
  static Device& get(int index);

  /// The GPU if it has been started, or null.
  static Device* started(int index);

  int index() const { return info_.index; }
  const GpuInfo& info() const { return info_; }
  CUctx_st* context() const { return context_; }
  DevicePool& pool() { return *pool_; }
  StagingBuffers& staging() { return *staging_; }
  KernelCache& kernels() { return *kernels_; }

  /// Lets its kernels reach the memory of another GPU. Returns false if they cannot.
  bool reach(Device& peer);

 private:
  explicit Device(const GpuInfo& info);
  ~Device();

  const GpuInfo& info_;
  CUctx_st* context_ = nullptr;
  std::unique_ptr<DevicePool> pool_;
  std::unique_ptr<StagingBuffers> staging_;
  std::unique_ptr<KernelCache> kernels_;
};

/// Waits for the work that the event recorded, or until this thread is interrupted.
void wait_for(CUevent_st* event);

/// Whether one GPU's kernels could reach another's memory. Starts neither.
bool can_reach(int gpu, int peer);

/// Makes a GPU's context current on this thread, and at its end the one that was.
class Current {
 public:
  explicit Current(const Device& device);
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current();

 private:
  CUctx_st* previous_ = nullptr;
  bool restores_ = false;
};

/// Frees something with the GPU's context current. That fails only if the context is lost, or is
/// the parent's, or the process is ending, and the thing is then gone anyway.
template <class Free>
void free_on(const Device& device, const Free& free) noexcept {
  try {
    const Current current(device);
    free();
  } catch (const std::exception&) {
    return;
  }
}

/// A stream that this thread may put work in: its context is current while the queue lives.
class Queue {
 public:
  explicit Queue(Stream stream);
  Queue(Device& device, CUstream_st* stream) : device_(device), stream_(stream), current_(device) {}

  Device& device() const { return device_; }
  /// Null for the legacy default stream.
  CUstream_st* stream() const { return stream_; }

  /// Whether its work goes into a CUDA graph, and does not run now.
  bool capturing() const;

  /// Memory for work in this stream. Unless it is shared first, it must be released while the
  /// stream lives.
  Block allocate(std::size_t bytes) const;

  /// Makes what is enqueued from now on wait for the work now in all streams of the context.
  void wait_for_context() const;

  void launch(CUfunc_st* kernel, const LaunchShape& shape, void** arguments) const;
  /// This thread's Interruption ends the wait.
  void synchronize() const;

 private:
  Device& device_;
  CUstream_st* stream_;
  Current current_;
};

}  // namespace treadle::runtime::cuda
