#include "runtime/cuda/device.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <limits>
#include <mutex>

#include "runtime/cuda/capture.h"
#include "runtime/cuda/kernel_cache.h"
#include "runtime/cuda/owners.h"
#include "runtime/cuda/pool.h"
#include "runtime/cuda/staging.h"
#include "runtime/host/waiting.h"
#include "support/cuda_limits.h"
#include "support/interruption.h"
#include "treadle/runtime/errors.h"

namespace treadle::runtime {
namespace cuda {
namespace {

std::array<std::atomic<Device*>, max_gpus> started_devices{};

CUstream_st* stream_of(Stream stream) {
  constexpr std::uintptr_t legacy = 1;
  return reinterpret_cast<std::uintptr_t>(stream.handle) == legacy
             ? nullptr
             : static_cast<CUstream_st*>(stream.handle);
}

}  // namespace

Device* Device::started(int index) {
  if (index < 0 || index >= max_gpus || forked()) return nullptr;
  return started_devices[index].load(std::memory_order_acquire);
}

Device& Device::get(int index) {
  if (Device* device = started(index)) return *device;
  const GpuInfo& info = gpu(index);
  static std::array<std::mutex, max_gpus> mutexes;
  const std::scoped_lock lock(mutexes[index]);
  if (started_devices[index] == nullptr) started_devices[index] = new Device(info);
  return *started_devices[index];
}

Device::Device(const GpuInfo& info) : info_(info) {
  int device = 0;
  api().device(&device, info.index);
  api().retain_context(&context_, device);
  const Current current(*this);
  const RelaxedCapture relaxed;  // Its first use may come within the user's capture.
  pool_ = std::make_unique<DevicePool>(*this);
  staging_ = std::make_unique<StagingBuffers>();
  kernels_ = std::make_unique<KernelCache>(*this);
}

Device::~Device() = default;

bool Device::reach(Device& peer) {
  if (!can_reach(index(), peer.index())) return false;
  const Current current(*this);
  const int code = api().enable_peer.unchecked(peer.context(), 0);
  if (code == too_many_peers) return false;
  if (code != peer_already_enabled) api().enable_peer.check(code);
  peer.pool().admit(index());
  return true;
}

bool can_reach(int gpu, int peer) {
  std::array<int, 2> devices{};
  api().device(devices.data(), gpu);
  api().device(&devices[1], peer);
  int possible = 0;
  api().can_reach_peer(&possible, devices[0], devices[1]);
  return possible != 0;
}

Current::Current(const Device& device) {
  api().current_context(&previous_);
  if (previous_ == device.context()) return;
  api().set_context(device.context());
  // To CUDA's runtime library, a thread with no context is on GPU 0, so that one may stay.
  restores_ = previous_ != nullptr || device.index() != 0;
}

Current::~Current() {
  if (restores_ && !forked()) api().set_context.unchecked(previous_);
}

Queue::Queue(Stream stream) : Queue(Device::get(stream.gpu), stream_of(stream)) {}

bool Queue::capturing() const {
  int status = 0;
  if (stream_ != nullptr) api().capture_status(stream_, &status);
  return status != 0;
}

Block Queue::allocate(std::size_t bytes) const {
  return capturing() ? allocate_for_graph(bytes, *this) : device_.pool().allocate(bytes, stream_);
}

void Queue::wait_for_context() const {
  if (api().record_context.unchecked == nullptr) {
    api().synchronize_context();  // Before CUDA 12.5, only the host can wait for all streams.
    return;
  }
  const OwnedEvent event = make_event();
  api().record_context(device_.context(), event.get());
  api().stream_wait(stream_, event.get(), 0);
}

void Queue::synchronize() const {
  if (Interruption::current() == nullptr) return api().synchronize_stream(stream_);
  const OwnedEvent event = make_event();
  api().record_event(event.get(), stream_);
  wait_for(event.get());
}

void wait_for(CUevent_st* event) {
  Interruption* interruption = Interruption::current();
  if (interruption == nullptr) return api().synchronize_event(event);
  // The GPU needs no core, and on a busy machine each offer of one would cost a time slice.
  while (!spin_until([&] { return is_done(event); }, Spin::holding)) interruption->poll();
}

void Queue::launch(CUfunc_st* kernel, const LaunchShape& shape, void** arguments) const {
  const auto& [grid, block, shared_memory, together] = shape;
  const auto unfit = [](std::int64_t n) { return n < 0 || n > std::numeric_limits<int>::max(); };
  if (std::ranges::any_of(grid, unfit) || std::ranges::any_of(block, unfit)) {
    throw InvalidArgument(fmt::format("cannot launch ({}) blocks of ({}) threads",
                                      fmt::join(grid, ", "), fmt::join(block, ", ")));
  }
  if (shared_memory > cuda_limits::shared_bytes) {
    api().set_kernel_attribute(kernel, kernel_shared_memory, static_cast<int>(shared_memory));
  }
  if (!together) {
    return api().launch(kernel, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                        shared_memory, stream_, arguments, nullptr);
  }
  const bool fits_cluster = device().info().major >= 9 && grid[0] <= cuda_limits::cluster_blocks &&
                            grid[1] * grid[2] == 1;
  LaunchAttribute attribute{launch_cooperative, {1}};
  if (fits_cluster) attribute = {launch_cluster, {static_cast<unsigned>(grid[0]), 1, 1}};
  LaunchConfig config{{}, shared_memory, stream_, &attribute, 1};
  std::ranges::copy(block, std::ranges::copy(grid, config.extents.begin()).out);
  api().launch_configured(&config, kernel, arguments, nullptr);
}

}  // namespace cuda

void synchronize(Stream stream) { cuda::Queue(stream).synchronize(); }

void order(Stream first, Stream second) {
  if (first.gpu == second.gpu && cuda::stream_of(first) == cuda::stream_of(second)) return;
  const cuda::Queue earlier(first);
  const cuda::OwnedEvent event = cuda::make_event();
  cuda::api().record_event(event.get(), earlier.stream());
  const cuda::Queue later(second);
  cuda::api().stream_wait(later.stream(), event.get(), 0);
}

int gpu_holding(const void* address) {
  int index = 0;
  cuda::api().pointer_attribute(&index, cuda::pointer_device_ordinal, address);
  return index;
}

}  // namespace treadle::runtime
