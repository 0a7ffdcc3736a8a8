#include "runtime/program/call.h"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "runtime/cuda/staging.h"
#include "runtime/library/routines.h"
#include "runtime/program/recorder.h"
#include "support/error.h"
#include "treadle/runtime/errors.h"
#include "treadle/runtime/threads.h"

namespace treadle::runtime {
namespace {

std::string fill_in(const char* text, std::span<const std::int64_t> details) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const std::int64_t detail : details) arguments.push_back(detail);
  return fmt::vformat(text, arguments);
}

void mark_step(const tr_value& number) {
  Recorder* recorder = Recorder::current();
  if (recorder == nullptr) return;
  const auto step = static_cast<int>(number.scalar[0]);
  recorder->turn_to(step < 0 ? std::nullopt : std::optional(Activity{Activity::Kind::step, step}));
}

struct LoopBody {
  tr_call* call;
  tr_task task;
  const void* captures;
  Interruption* interruption;

  static int run(const void* context, std::int64_t index) {
    const auto& body = *static_cast<const LoopBody*>(context);
    if (body.interruption != nullptr && body.interruption->has_come()) return 1;
    return body.task(body.call, body.captures, index);
  }
};

}  // namespace

template <class Work>
int Call::guarded(tr_call* call, std::int32_t site, const Work& work) noexcept {
  auto& self = *static_cast<Call*>(call);
  try {
    work(self);
    return 0;
  } catch (...) {
    self.record_failure(site);
    return 1;
  }
}

const tr_api Call::services{
    .fail =
        [](tr_call* call, std::int32_t site, const std::int64_t* details, std::int32_t count) {
          return guarded(call, site, [&](Call& self) {
            self.fail_check(site, {details, static_cast<std::size_t>(count)});
          });
        },
    .allocate =
        [](tr_call* call, std::int32_t site, std::int32_t side, std::int64_t element_size,
           const std::int64_t* extents, std::int32_t rank) {
          Block block;
          guarded(call, site, [&](Call& self) {
            const auto bytes = array_bytes(element_size, {extents, static_cast<std::size_t>(rank)});
            block = side == TR_HOST ? allocate_host(bytes) : self.queue().allocate(bytes);
          });
          return block.release();
        },
    .parallel_for =
        [](tr_call* call, std::int64_t count, tr_task task, const void* captures) {
          bool succeeded = false;
          guarded(call, -1, [&](Call& self) {
            const LoopBody body{call, task, captures, self.interruption_};
            succeeded = parallel_for(count, LoopBody::run, &body);
            if (!succeeded) self.poll();
          });
          return succeeded ? 0 : 1;
        },
    .launch =
        [](tr_call* call, std::int32_t site, std::int32_t kernel, const std::int64_t* extents,
           void** arguments) {
          return guarded(call, site,
                         [&](Call& self) { self.launch(kernel, extents, arguments, false); });
        },
    .transfer =
        [](tr_call* call, std::int32_t site, const tr_value* target, const tr_value* source) {
          return guarded(call, site, [&](Call& self) { self.transfer(site, *target, *source); });
        },
    .library =
        [](tr_call* call, std::int32_t site, const char* name, const tr_value* operands,
           std::int32_t count) {
          return guarded(call, site, [&](Call& self) {
            const std::span values(operands, count);
            self.poll();
            if (name == poll_routine) return;
            if (name == watch_routine) return self.watch_kernels();
            if (name == step_mark) return mark_step(values[0]);
            self.prepare_to_load(name);
            if (self.mesh_ == nullptr || !std::string_view(name).starts_with("mesh.")) {
              return call_routine(name, values, self.queue_for(values));
            }
            self.check_kernels();  // What a failed kernel left must reach no other rank.
            (*self.mesh_)(name, values);
          });
        },
    .launch_together =
        [](tr_call* call, std::int32_t site, std::int32_t kernel, const std::int64_t* extents,
           void** arguments) {
          return guarded(call, site,
                         [&](Call& self) { self.launch(kernel, extents, arguments, true); });
        },
};

Call::Call(const tr_program& program, const Kernel* kernels, const CallOptions& options,
           bool is_first)
    : tr_call{.api = &services},
      program_(program),
      kernels_(kernels),
      stream_(options.stream),
      mesh_(options.mesh),
      is_first_(is_first) {}

Call::~Call() {
  if (!zeroed_ || std::uncaught_exceptions() == 0 || !interruption_->has_come()) return;
  // Nothing here waits: the word is set once it has been zeroed, and freed once it has been set.
  cuda::free_on(queue().device(), [&] {
    const cuda::Api& api = cuda::api();
    const cuda::OwnedStream beside = cuda::make_stream();
    const std::int32_t stop = 1;
    api.stream_wait(beside.get(), zeroed_.get(), 0);
    api.copy(&status[1].failed, &stop, sizeof stop, beside.get());
    order({stream_.gpu, beside.get()}, stream_);
  });
}

void Call::poll() const {
  if (interruption_ != nullptr) interruption_->poll();
}

void Call::provide_status() {
  if (status != nullptr) return;
  constexpr std::size_t bytes = 2 * sizeof(tr_status);  // The second is for targets/polls.h.
  status_ = queue().allocate(bytes);
  status = static_cast<tr_status*>(status_->data);
  cuda::api().memset_8(status, 0, bytes, queue().stream());
}

void Call::watch_kernels() {
  provide_status();
  if (interruption_ == nullptr || relaxed_) return;
  zeroed_ = cuda::make_event();
  cuda::api().record_event(zeroed_.get(), queue().stream());
}

void Call::prepare_to_load(const void* code) {
  if (!zeroed_ || !is_first_ || !loaded_.insert(code).second) return;
  queue().synchronize();
}

void Call::prepare_capture(bool has_host_arrays) {
  if (stream_.handle == nullptr || !queue().capturing()) return;
  if (program_.side == TR_HOST) cuda::refuse_capture("to run on the CPU: give it target=\"cuda\"");
  if (has_host_arrays) cuda::refuse_capture("to copy arrays in host memory: put them on the GPU");
  if (program_.checks_on_device != 0) {
    // An emitted program gives 1 + the site of the first such check.
    const std::int32_t site = program_.checks_on_device - 1;
    guarded(this, site, [](Call&) { cuda::refuse_capture("to learn whether a check has failed"); });
    std::rethrow_exception(failure_);
  }
  relaxed_.emplace();
  cuda::keep_with_graph(
      std::make_shared<std::vector<Kernel>>(kernels_, kernels_ + program_.kernel_count), queue());
}

void Call::run(const tr_value* program_arguments, tr_value* program_results) {
  arguments = program_arguments;
  results = program_results;
  if (program_.checks_on_device != 0) provide_status();
  if (program_.run(this) == 0) return;
  poll();
  check_kernels();  // A kernel's check comes earlier in the program, so it is the first cause.
  ensure(failure_ != nullptr, "a compiled program failed without a cause");
  std::rethrow_exception(failure_);
}

void Call::launch(std::int32_t kernel, const std::int64_t* extents, void** arguments,
                  bool together) {
  poll();
  if (std::any_of(extents, extents + 6, [](std::int64_t n) { return n <= 0; })) return;
  prepare_to_load(&kernels_[kernel]);
  if (together) {
    // Each barrier leaves the count fit for the next, so one serves all kernels of the stream.
    if (!arrivals_) {
      arrivals_ = queue().allocate(sizeof(std::uint32_t));
      cuda::api().memset_8(arrivals_->data, 0, sizeof(std::uint32_t), queue().stream());
    }
    arguments[0] = static_cast<void*>(&arrivals_->data);
  }
  kernels_[kernel].launch_with(stream_,
                               {.grid = {extents[0], extents[1], extents[2]},
                                .block = {extents[3], extents[4], extents[5]},
                                .together = together},
                               arguments);
  unchecked_kernels_ = program_.checks_on_device != 0;
}

void Call::check_kernels() {
  if (unchecked_kernels_) check_kernels_after([] {});
}

void Call::check_kernels_after(FunctionRef<void()> download) {
  unchecked_kernels_ = false;
  cuda::StagingBuffer buffer = queue().device().staging().acquire();
  cuda::api().copy(buffer.data(), status, sizeof(tr_status), queue().stream());
  buffer.mark(queue());
  download();
  buffer.wait();
  tr_status found{};
  std::memcpy(&found, buffer.data(), sizeof found);
  if (found.failed != 0) fail_check(found.failed - 1, found.details);
}

void Call::record_failure(std::int32_t site) noexcept {
  if (failed_.exchange(true)) return;
  try {
    throw;
  } catch (Error& error) {
    if (site >= 0 && site < program_.site_count) error.locate(program_.sites[site]);
    failure_ = std::current_exception();
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void Call::fail_check(std::int32_t site, std::span<const std::int64_t> details) const {
  ensure(site >= 0 && site < program_.site_count, "a check failed at an unknown site");
  const tr_site& check = program_.sites[site];
  ensure(check.exception != nullptr && check.message != nullptr, "a site that is no check failed");
  CheckFailed error(check.exception, fill_in(check.message, details));
  error.locate(check);
  throw error;  // NOLINT(*-throw-by-value-catch-by-reference)
}

const cuda::Queue* Call::queue_for(std::span<const tr_value> values) {
  const auto on_device = [](const tr_value& v) { return v.rank >= 0 && v.side == TR_DEVICE; };
  return std::ranges::any_of(values, on_device) ? &queue() : nullptr;
}

void Call::transfer(std::int32_t site, const tr_value& target, const tr_value& source) {
  poll();
  const auto copy = [&](const cuda::Queue* on) {
    recorded_transfer(Activity::Kind::site, site, target, source, on);
  };
  if (target.side == TR_HOST && source.side == TR_HOST) {
    copy(nullptr);
  } else if (target.side == TR_HOST && unchecked_kernels_) {
    check_kernels_after([&] { copy(&queue()); });
  } else {
    copy(&queue());
  }
}

}  // namespace treadle::runtime
