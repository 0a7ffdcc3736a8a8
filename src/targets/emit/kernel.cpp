#include "targets/emit/kernel.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ir/visit.h"
#include "passes/scheduled.h"
#include "support/cuda_limits.h"
#include "support/error.h"
#include "support/interruption.h"
#include "targets/emit/mma.h"
#include "targets/polls.h"

namespace treadle::targets {
namespace {

/// What CUDA calls a thread's indices, in the order of Schedule.
constexpr std::array hardware_indices{"blockIdx.x",  "blockIdx.y",  "blockIdx.z",
                                      "threadIdx.x", "threadIdx.y", "threadIdx.z"};

class KernelPrinter final : StatementPrinter {
 public:
  KernelPrinter(Unit& unit, const ir::Map& map)
      : StatementPrinter(unit, Side::Device, map.body), map_(map) {}

  Kernel print_whole(const ir::Stmt& stmt, const Frame& host) {
    const Frame::Scope scope(frame_);
    frame_.names.claim("status");
    frame_.names.claim("arrivals");
    // The launch needs the extents, and the threads only their indices.
    ir::Axes unbounded = map_.axes;
    for (ir::Axis& axis : unbounded) axis.end = 0;
    std::vector<Capture> parameters = capture(ir::Map{unbounded, map_.body}, host);
    if (unit_.checks_on_device || ir::contains<ir::Library>(map_.body)) {
      frame_.prelude.use("tr_abi");
      parameters.push_back({"tr_status*", "status", "call->status"});
    }
    const bool together = passes::waits_for_grid(map_.body);
    if (together) parameters.insert(parameters.begin(), {"uint32_t*", "arrivals", "0"});
    std::vector<std::string> declarations;
    declarations.reserve(parameters.size());
    for (const Capture& parameter : parameters) declarations.push_back(declaration(parameter));

    const std::string head =
        fmt::format("extern \"C\" __global__ void __launch_bounds__({})\n", most_threads());
    frame_.out.open(listed("(", declarations, ")"));
    if (unit_.checks_on_device) print_status_test();
    for (const ir::Axis& axis : map_.axes) {
      const size_t direction =
          static_cast<size_t>(axis.schedule) - static_cast<size_t>(ir::Schedule::GridX);
      declare(axis.var, {hardware_indices.at(direction)}, true);
      unit_.facts.assume(axis);
      unit_.facts.assume(ir::lt(axis.var, cuda_limits::extents.at(direction)));
    }
    print_and_close(map_.body);

    std::string& name = unit_.outlined[head + frame_.out.text()];
    if (name.empty()) {
      name = unit_.outlined_name(stmt);
      unit_.kernel_code += fmt::format("{}{}{}\n", head, name, frame_.out.text());
    }
    return {unit_.kernels.number(name), std::move(parameters), together};
  }

 private:
  int64_t most_threads() const {
    int64_t threads = 1;
    for (const ir::Axis& axis : map_.axes) {
      if (axis.schedule < ir::Schedule::BlockX) continue;
      threads *=
          std::clamp<int64_t>(unit_.facts.range(axis.end).high, 1, cuda_limits::block_threads);
    }
    return std::min<int64_t>(threads, cuda_limits::block_threads);
  }

  void print_status_test() {
    // Threads that work together must all see the same answer.
    const bool together = ir::contains<ir::Barrier, ir::Shuffle, ir::Mma>(map_.body);
    frame_.out.line(fmt::format("if ({}(status)) return;",
                                frame_.prelude.use(together ? "tr_block_failed" : "tr_failed")));
  }

  void print_check(const ir::Stmt& stmt, const ir::Check& check) {
    const Code failed = print_expression(ir::negation(check.condition), frame_);
    const Frame::Scope scope(frame_);
    frame_.out.open(fmt::format("if ({})", failed.text));
    frame_.out.open(
        fmt::format("if ({}(status, {}))", frame_.prelude.use("tr_claim"), unit_.site(stmt)));
    const Codes details = print_expressions(check.details, frame_);
    for (size_t k = 0; k < details.size(); ++k) {
      frame_.out.line(fmt::format("status->details[{}] = {};", k, details[k].text));
    }
    frame_.out.close();
    frame_.out.line("return;");
    frame_.out.close();
  }

  void print_transfer(const ir::Transfer& transfer) {
    const auto& [target, source] = transfer;
    const Codes offsets = print_expressions({target.offset, source.offset}, frame_);
    frame_.out.line(fmt::format("{}({}, {});", frame_.prelude.use("tr_start_transfer"),
                                address(target.buffer, offsets[0]),
                                address(source.buffer, offsets[1])));
  }

  void print_poll(const ir::Library& poll) {
    static constexpr std::array tests{"tr_failed", "tr_warp_failed", "tr_block_failed",
                                      "tr_grid_failed"};
    const auto voters = static_cast<Voters>(std::get<ir::Expr>(poll.inputs[0]).integer().value());
    frame_.out.line(fmt::format("{} = {}(status + 1{});", place(poll.outputs[0].buffer).name,
                                frame_.prelude.use(tests.at(static_cast<size_t>(voters))),
                                voters == Voters::Grid ? ", arrivals" : ""));
  }

  void print_for_side(const ir::Stmt& stmt) override {
    if (const auto* check = stmt.as<ir::Check>()) return print_check(stmt, *check);
    if (const auto* barrier = stmt.as<ir::Barrier>()) {
      if (transfers_) frame_.out.line(frame_.prelude.use("tr_finish_transfers") + "();");
      if (barrier->scope == ir::Barrier::Scope::Grid)
        return frame_.out.line(frame_.prelude.use("tr_wait_for_grid") + "(arrivals);");
      const bool of_warp = barrier->scope == ir::Barrier::Scope::Warp;
      return frame_.out.line(of_warp ? "__syncwarp();" : "__syncthreads();");
    }
    if (const auto* shuffle = stmt.as<ir::Shuffle>()) {
      const Codes operands = print_expressions({shuffle->value, shuffle->lane}, frame_);
      return declare(shuffle->var, operations_.call("shuffle", shuffle->var.type(), operands));
    }
    if (const auto* mma = stmt.as<ir::Mma>()) return print_mma(*mma, frame_);
    if (const auto* transfer = stmt.as<ir::Transfer>()) return print_transfer(*transfer);
    if (const auto* call = stmt.as<ir::Library>(); call != nullptr && call->name == poll_routine)
      return print_poll(*call);
    const auto* allocate = stmt.as<ir::Allocate>();
    if (allocate == nullptr || allocate->storage != ir::Storage::Shared) {
      throw InternalError("a kernel holds a statement that cannot run on a GPU");
    }
    declare_array(*allocate, "__shared__ __align__(16) ", false);
  }

  const ir::Map& map_;
  const bool transfers_ = ir::contains<ir::Transfer>(map_.body);
};

}  // namespace

Kernel print_kernel(const ir::Stmt& stmt, const Frame& host, Unit& unit) {
  return KernelPrinter(unit, *stmt.as<ir::Map>()).print_whole(stmt, host);
}

}  // namespace treadle::targets
