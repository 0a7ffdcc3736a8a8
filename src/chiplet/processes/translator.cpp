#include "chiplet/processes/translator.h"

#include <fmt/core.h>

#include <cmath>

namespace treadle::chiplet {
namespace {

/// So that 100 / 3 * 3 is not rounded to 99.
constexpr double rounding_slack = 1e-6;

Operation operation_of(const shared::Request& request) {
  switch (request.operation) {
    case TREADLE_SEND: return Operation::send;
    case TREADLE_RECEIVE: return Operation::receive;
    case TREADLE_BARRIER: return Operation::barrier;
    case TREADLE_LOCK: return Operation::lock;
    case TREADLE_UNLOCK: return Operation::unlock;
    case TREADLE_LAUNCH: return Operation::launch;
    case TREADLE_WAIT_LAUNCH: return Operation::wait_launch;
    case TREADLE_THREAD_JOIN: return Operation::join;
    case TREADLE_THREAD_END: return Operation::exit;
    case TREADLE_COMPUTE:
    case TREADLE_CYCLE:
    case TREADLE_THREAD_FORK: return Operation::compute;
    default: throw Mistake(fmt::format("call number {} is unknown", request.operation));
  }
}

}  // namespace

std::optional<Call> Translator::left_untimed(const shared::Request& next) {
  if (!first_half_) return std::nullopt;
  const bool completes =
      next.half == TREADLE_STATED && operation_of(next) == first_half_->operation;
  return completes ? std::nullopt : std::exchange(first_half_, std::nullopt);
}

Call Translator::call_of(const shared::Request& request) const {
  Call call = {.operation = operation_of(request), .id = request.id, .sequence = request.sequence};
  const char* name = name_of(call.operation);
  const auto node = [&](int32_t x, int32_t y) {
    const Node found = addresses_.node(x, y);
    if (found != none) return found;
    const bool narrow = addresses_.width == 1 && x > 0 && addresses_.nodes > 1;
    throw Mistake(fmt::format("{}: ({},{}) is off the mesh, which ends at {}{}", name, x, y,
                              addresses_.name(addresses_.nodes - 1),
                              narrow ? "; give its width with -w" : ""));
  };
  switch (call.operation) {
    case Operation::send:
    case Operation::receive:
      if (request.size < 0) throw Mistake(fmt::format("{}: the size is {}", name, request.size));
      call.bytes = request.size;
      [[fallthrough]];
    case Operation::launch:
    case Operation::wait_launch:
      call.destination = node(request.destination_x, request.destination_y);
      if (call.operation == Operation::wait_launch && request.source_x < 0 &&
          request.source_y < 0) {
        break;
      }
      call.source = node(request.source_x, request.source_y);
      break;
    case Operation::barrier:
      if (request.size < 0 || request.size > INT32_MAX) {
        throw Mistake(fmt::format("barrier {}: the count is {}", request.id, request.size));
      }
      call.count = request.size;
      [[fallthrough]];
    case Operation::lock:
    case Operation::unlock: call.source = node(request.source_x, request.source_y); break;
    default: break;
  }
  return call;
}

Call Translator::translate(const shared::Request& request) {
  Call call = call_of(request);
  if (request.cycles < 0) {
    throw Mistake(
        fmt::format("{}: {} is not a number of cycles", name_of(call.operation), request.cycles));
  }
  const auto whole = [](double cycles) {
    return static_cast<Cycle>(std::min(cycles, static_cast<double>(last_cycle)));
  };
  const double cycles = static_cast<double>(request.cycles) / clock_.rate;
  if (request.half == TREADLE_STATED) {
    stated_ = true;
    call.at = whole(std::ceil(cycles - rounding_slack));
    if (call.operation == Operation::receive) bytes_read_ -= std::min(bytes_read_, call.bytes);
    if (call.count == 0 && first_half_) call.count = first_half_->count;
    first_half_.reset();
    return call;
  }

  if (request.measured > 0 && request.half == TREADLE_WHOLE) {
    measured_ = true;
    fraction_ += static_cast<double>(request.measured) * clock_.gigahertz;
  }
  if (request.cycles > 0 && clock_.declares) {
    declared_ = true;
    fraction_ += cycles;
  }
  call.compute = whole(fraction_ + rounding_slack);
  fraction_ -= static_cast<double>(call.compute);
  if (request.half == TREADLE_WHOLE) return call;

  if (call.operation == Operation::receive) {
    call.operation = Operation::await_message;
    call.bytes = bytes_read_ += call.bytes;
    return call;
  }
  if (call.operation == Operation::wait_launch) {
    first_half_ = call;
    first_half_->compute = 0;
    call.operation = Operation::await_launch;
    return call;
  }
  const Call time_only = {.compute = std::exchange(call.compute, 0)};
  if (call.operation != Operation::send) first_half_ = call;
  return time_only;
}

shared::Answer Translator::answer(const shared::Request& request, const Fabric::Step& step) const {
  const auto own = [&](Cycle cycles) {
    return static_cast<int64_t>(
        std::min(static_cast<double>(cycles) * clock_.rate + rounding_slack, 0x1p62));
  };
  shared::Answer answer = {.cycle = own(step.end)};
  // A stated time is rounded up to the network's clock, which must not make the model's drift.
  const bool on_time =
      request.half == TREADLE_STATED && (step.begin - 1) * clock_.rate < request.cycles;
  if (on_time && (request.operation == TREADLE_SEND || step.end == step.begin)) {
    answer.cycle =
        request.cycles + std::min(own(step.end - step.begin), INT64_MAX - request.cycles);
  }
  if (step.launcher != none) {
    answer.x = static_cast<int32_t>(step.launcher % addresses_.width);
    answer.y = static_cast<int32_t>(step.launcher / addresses_.width);
  }
  return answer;
}

}  // namespace treadle::chiplet
