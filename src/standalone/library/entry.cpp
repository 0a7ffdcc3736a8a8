// What an exported library does at run time. Each has its own copy of this, and one function.

#include <fmt/format.h>
#include <treadle/abi.h>
#include <treadle/runtime/block.h>
#include <treadle/runtime/devices.h>
#include <treadle/runtime/errors.h>
#include <treadle/runtime/program.h>
#include <treadle/runtime/transfer.h>

#include <algorithm>
#include <deque>
#include <span>
#include <stdexcept>
#include <string>

#include "../arrays.h"
#include "entry.h"
#include "runtime/cuda/kernel_cache.h"

namespace treadle::standalone {
namespace {

thread_local std::string last_error;
thread_local runtime::Stream chosen_stream;

int cpu_level() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("x86-64-v4")) return 4;
  if (__builtin_cpu_supports("x86-64-v3")) return 3;
#endif
  return 1;
}

/// The last of the builds that runs here.
size_t best_build(std::span<const tr_build> builds) {
  const bool on_gpu = builds[0].program->side == TR_DEVICE;
  const runtime::GpuInfo* gpu = on_gpu ? &runtime::gpu(chosen_stream.gpu) : nullptr;
  const int level = on_gpu ? 10 * gpu->major + gpu->minor : cpu_level();
  std::string levels;
  for (size_t k = builds.size(); k-- > 0;) {
    // Machine code is portable within a generation of GPUs.
    const bool is_kin = !on_gpu || (builds[k].exact == 0 && builds[k].level / 10 == level / 10);
    if (builds[k].level == level || (is_kin && builds[k].level < level)) return k;
    levels = fmt::format(" sm_{}{}", builds[k].level, levels);
  }
  throw runtime::Unavailable(fmt::format("GPU {} is an sm_{}, and this library has code only for{}",
                                         chosen_stream.gpu, level, levels));
}

const runtime::Program& best_program(std::span<const tr_build> builds) {
  // Never destroyed: a program may call until its last moment.
  static const auto* const programs = [&] {
    auto* all = new std::deque<runtime::Program>;
    for (const tr_build& build : builds) {
      all->emplace_back(*build.program, std::string(build.image, build.image_size));
    }
    return all;
  }();
  const size_t best = best_build(builds);
  if (builds[best].program->side == TR_DEVICE)
    runtime::cuda::Device::get(chosen_stream.gpu).kernels().use_only(builds[best].copiers);
  return (*programs)[best];
}

/// Sets strides that the caller left out. Returns what is wrong with the array's memory, if
/// anything.
const char* complete(tr_value& array) {
  const std::span shape(array.shape, array.rank);
  const std::span strides(array.strides, array.rank);
  const bool is_dense = std::ranges::count(strides, 0) == array.rank;
  int64_t count = 1;
  for (int d = array.rank - 1; d >= 0; --d) {
    if (is_dense) strides[d] = count;
    if (shape[d] < 0 || __builtin_mul_overflow(count, shape[d], &count))
      return "an impossible shape";
  }
  if (count != 0 && array.data == nullptr) return "no data";
  const int64_t parts = array.dtype >= TR_COMPLEX64 ? 2 : 1;
  const int64_t alignment = runtime::element_size(array.dtype) / parts;
  return reinterpret_cast<uintptr_t>(array.data) % alignment != 0 ? "misaligned data" : nullptr;
}

std::string described(const char* name, const tr_value& value) {
  if (value.rank != TR_SCALAR) {
    return fmt::format("\n  {}: [{}], strides [{}]", name,
                       fmt::join(std::span(value.shape, value.rank), ", "),
                       fmt::join(std::span(value.strides, value.rank), ", "));
  }
  if (value.dtype != TR_INT64) return "";
  return fmt::format("\n  {}: {}", name, static_cast<int64_t>(value.scalar[0]));
}

void call_exported(const tr_exported& function, tr_value* arguments, tr_value* results) {
  const tr_program& entry = *function.builds[0].program;
  bool has_device_arrays = false;
  for (int k = 0; k < entry.argument_count; ++k) {
    if (function.names[k] == nullptr || arguments[k].rank == TR_SCALAR) continue;
    if (const char* fault = complete(arguments[k])) {
      throw std::invalid_argument(fmt::format("{} has {}", function.names[k], fault));
    }
    has_device_arrays = has_device_arrays || arguments[k].side == TR_DEVICE;
  }
  const runtime::Program& program = best_program(std::span(function.builds, function.build_count));
  if (!program.accepts(arguments)) {
    std::string given;
    for (int k = 0; k < entry.argument_count; ++k) {
      if (function.names[k] != nullptr) given += described(function.names[k], arguments[k]);
    }
    throw std::invalid_argument(
        fmt::format("the arguments break a guard. The function takes\n{}and was given{}",
                    function.contract, given));
  }
  const runtime::Returned returned = program.run(
      arguments, results, {.stream = chosen_stream, .results_to_host = !has_device_arrays});
  if (returned.count != entry.result_capacity) {
    throw runtime::Error("the function reached its end without returning a value");
  }
}

int failed(treadle_status status, std::string message) {
  last_error = std::move(message);
  return status;
}

}  // namespace
}  // namespace treadle::standalone

int tr_exported_call(const tr_exported* function, tr_value* arguments, tr_value* results) {
  using namespace treadle;
  using standalone::failed;
  try {
    standalone::call_exported(*function, arguments, results);
    return TREADLE_OK;
  } catch (const std::invalid_argument& error) {
    return failed(TREADLE_BAD_ARGUMENTS, error.what());
  } catch (const runtime::CheckFailed& error) {
    return failed(TREADLE_RAISED, fmt::format("{}: {}", error.exception(), error.what()));
  } catch (const runtime::OutOfMemory& error) {
    return failed(TREADLE_OUT_OF_MEMORY, error.what());
  } catch (const runtime::Unavailable& error) {
    return failed(TREADLE_UNAVAILABLE, error.what());
  } catch (const std::exception& error) {
    return failed(TREADLE_FAILED, error.what());
  }
}

const char* tr_exported_error() { return treadle::standalone::last_error.c_str(); }

void tr_exported_free(void* memory) {
  if (memory != nullptr) treadle::runtime::ReleaseBlock()(static_cast<tr_block*>(memory));
}

void tr_exported_use_stream(int gpu, void* stream) {
  treadle::standalone::chosen_stream = {gpu, stream};
}
