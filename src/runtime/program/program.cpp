#include "treadle/runtime/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "runtime/program/call.h"
#include "runtime/program/mirror.h"
#include "runtime/program/recorder.h"
#include "treadle/runtime/errors.h"

namespace treadle::runtime {
namespace {

bool any_array_off(std::span<const tr_value> values, std::int32_t side) {
  return std::ranges::any_of(values,
                             [&](const tr_value& v) { return v.rank >= 0 && v.side != side; });
}

void release_result(tr_value& result) {
  if (result.rank >= 0 && result.block != nullptr)
    ReleaseBlock()(std::exchange(result.block, nullptr));
}

void bring_over(std::span<tr_value> results, tr_side side, const cuda::Queue& queue) {
  const Mirror mirror(results, side, &queue);
  for (tr_value& result : results) {
    // A view of an argument on the host stays one.
    if (!mirror.covers(result) || (side == TR_DEVICE && result.block == nullptr)) continue;
    const tr_value image = mirror.image(result);
    recorded_transfer(Activity::Kind::result, &result - results.data(), image, result, &queue);
    release_result(result);
    result = image;
    ++result.block->references;
  }
}

/// Brings device results to the host if asked to. Those that stay may outlive the call's stream.
void deliver(std::span<tr_value> results, Call& call, const CallOptions& options) {
  if (!any_array_off(results, TR_HOST)) return;
  if (!options.results_to_host) {
    if (call.queue().stream() == nullptr) return;
    for (const tr_value& result : results) {
      if (result.rank >= 0 && result.block != nullptr) share(*result.block);
    }
    return;
  }
  bring_over(results, TR_HOST, call.queue());
}

/// Runs `finish` on the results of a call that succeeded, and releases them if that throws.
template <class Finish>
void settle(Call& call, const Finish& finish) {
  const std::span results(call.results, call.result_count);
  try {
    call.check_kernels();
    finish(results);
  } catch (...) {
    std::ranges::for_each(results, release_result);
    throw;
  }
}

void run_staged(const tr_program& program, Call& call, std::span<const tr_value> arguments,
                tr_value* results, const CallOptions& options) {
  const cuda::Queue* queue = &call.queue();
  const Mirror mirror(arguments, static_cast<tr_side>(program.side), queue);
  std::vector<tr_value> staged(arguments.begin(), arguments.end());
  const auto moves = [&](std::size_t i, tr_intent intent) {
    return mirror.covers(arguments[i]) && (program.intents[i] & intent) != 0;
  };
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!mirror.covers(arguments[i])) continue;
    staged[i] = mirror.image(arguments[i]);
    staged[i].block = nullptr;
    if (moves(i, TR_READS)) {
      recorded_transfer(Activity::Kind::argument, i, staged[i], arguments[i], queue);
    }
  }
  call.run(staged.data(), results);
  settle(call, [&](std::span<tr_value> made) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      // A program refuses to write a read-only argument, so such a one has not changed.
      if (moves(i, TR_WRITES) && arguments[i].read_only == 0) {
        recorded_transfer(Activity::Kind::argument, i, arguments[i], staged[i], queue);
      }
    }
    for (tr_value& result : made) mirror.restore(result);
    if (program.side == TR_HOST && !options.results_to_host) bring_over(made, TR_DEVICE, *queue);
    deliver(made, call, options);
  });
}

}  // namespace

Program::Program(const tr_program& entry, std::string device_image) : entry_(&entry) {
  if (entry.abi_version != TR_ABI_VERSION) {
    throw InvalidArgument(fmt::format("the program was built for interface version {}, not {}",
                                      entry.abi_version, int{TR_ABI_VERSION}));
  }
  if (entry.kernel_count == 0) return;
  const Module module(std::move(device_image));
  for (const char* name : std::span(entry.kernels, entry.kernel_count)) {
    kernels_.push_back(module.kernel(name));
  }
}

Returned Program::run(const tr_value* arguments, tr_value* results,
                      const CallOptions& options) const {
  Call call(*entry_, kernels_.data(), options, !has_run_->load(std::memory_order_relaxed));
  const std::span values(arguments, entry_->argument_count);
  const bool staged = any_array_off(values, entry_->side);
  if (staged || entry_->side == TR_DEVICE) call.prepare_capture(staged);
  if (staged) {
    run_staged(*entry_, call, values, results, options);
  } else {
    call.run(arguments, results);
    settle(call, [&](std::span<tr_value> made) { deliver(made, call, options); });
  }
  if (!has_run_->load(std::memory_order_relaxed)) *has_run_ = true;
  return {call.result_count, call.result_form};
}

}  // namespace treadle::runtime
