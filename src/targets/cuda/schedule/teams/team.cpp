#include "targets/cuda/schedule/teams/team.h"

#include <algorithm>

#include "passes/common.h"
#include "passes/reductions/totals.h"
#include "targets/cuda/schedule/teams/failures.h"
#include "targets/cuda/schedule/teams/hazards.h"
#include "targets/cuda/schedule/teams/lanes.h"

namespace treadle::cuda {
namespace {

using namespace ir;

constexpr int64_t largest_private_bytes = 1024;
/// A block has 48 KiB without asking; reductions need a little of it.
constexpr int64_t shared_budget = 40 << 10;

/// What the writers of one kernel's teams have in common.
struct KernelDraft {
  const Stmt& map;
  const Limits& limits;
  const Timing* timing;
  analysis::Dependences dependences{limits.memory()};
  TeamCode code;
  analysis::Buffers in_registers;
  int64_t shared_used = 0;
};

/// One of the equal parts into which a team divides.
struct Part {
  Team team;
  Expr index;
  Expr count;
};

Part part_of(const Team& whole, Crew crew) {
  const int in_block = whole.crew.threads / crew.threads;
  const Expr here = floor_div(whole.thread, crew.threads);
  // Threads lie side by side, to share lines of memory; warps spread over the multiprocessors.
  const Expr index =
      crew.threads == 1 ? whole.block * in_block + here : here * whole.blocks + whole.block;
  const Expr count = whole.blocks * in_block;
  return {
      {crew, whole.per_block * in_block, mod(whole.thread, crew.threads),
       whole.in_block * in_block + here, whole.in_launch * count + index, whole.launched * count},
      index,
      count};
}

/// Single threads, whose warps lie on different multiprocessors as far as there are any.
Part spread_threads_of(const Team& whole) {
  Part part = part_of(whole, {});
  part.index = part_of(whole, {1, warp_size}).index * warp_size + mod(whole.thread, warp_size);
  part.team.in_launch = whole.in_launch * part.count + part.index;
  return part;
}

class TeamWriter {
 public:
  /// There are `copies` such teams in each of the kernel's. Leaving `quit` ends this one's work.
  TeamWriter(KernelDraft& kernel, Team team, Expr copies, Label quit)
      : kernel_(kernel),
        team_(std::move(team)),
        copies_(std::move(copies)),
        quit_(std::move(quit)),
        hazards_(kernel.limits.memory(), kernel.dependences),
        builder_(kernel.map.where()) {}

  /// If the code `repeats`, it ends so that its memory can be used again.
  Stmt write(const Stmt& body, bool repeats) {
    if (team_.crew == Crew{}) return alone(body);
    return builder_.nested([&] {
      for (const Stmt& stmt : statements(body)) add_together(stmt);
      if (repeats && owns_memory_) barrier();
    });
  }

 private:
  Stmt alone(const Stmt& stmt) {
    if (stmt.is<Allocate>()) return placed(stmt);
    return map_children(is_parallel(stmt) ? passes::in_order(stmt) : stmt,
                        [&](const Stmt& child) { return alone(child); });
  }

  Stmt placed(const Stmt& stmt) {
    const Allocate& array = *stmt.as<Allocate>();
    if (array.storage == Storage::Register) {
      kernel_.in_registers.insert(array.buffer);
      return stmt;
    }
    owns_memory_ = true;
    const Type type = array.buffer.type();
    const Buffer pool(array.buffer.name(), type, 1);
    const auto part = [&](const Expr& offset) {
      return Stmt(Alias{array.buffer, {pool, offset, array.layout}}, stmt.where());
    };
    const auto whole = [&](int64_t elements, Storage storage) {
      return Stmt(Allocate{pool, Layout::dense({std::max<int64_t>(elements, 1)}), storage},
                  stmt.where());
    };
    const auto most = kernel_.limits.most_elements(array.layout.shape);
    if (most && team_.crew == Crew{} && *most * size_of(type) <= largest_private_bytes)
      return seq({whole(*most, Storage::Register), part(0)});
    if (const int64_t bytes = most.value_or(shared_budget) * size_of(type) * team_.per_block;
        most && team_.crew.threads > 1 && team_.crew.blocks == 1 &&
        kernel_.shared_used + bytes <= shared_budget) {
      kernel_.shared_used += bytes;
      kernel_.code.shared.push_back(whole(*most * team_.per_block, Storage::Shared));
      return part(team_.in_block * *most);
    }
    const Expr exact = product(array.layout.shape);
    const Expr elements =
        passes::is_invariant(exact, kernel_.map) ? max(exact, 0) : Expr(most.value());
    kernel_.code.scratch.push_back({pool, elements * copies_});
    if (team_.crew != Crew{} || !kernel_.limits.memory().is_alone(array.buffer))
      return part(team_.in_launch * elements);
    // Neighbouring threads, which go through their arrays in step, then share lines of memory.
    Layout interleaved = array.layout;
    for (Expr& stride : interleaved.strides) stride = stride * team_.launched;
    return {Alias{array.buffer, {pool, team_.in_launch, interleaved}}, stmt.where()};
  }

  void barrier() {
    builder_.add(Barrier{team_.crew.blocks > 1             ? Barrier::Scope::Grid
                         : team_.crew.threads == warp_size ? Barrier::Scope::Warp
                                                           : Barrier::Scope::Block});
    hazards_.now = {};
  }

  void order_before(const Hazards::Touch& touch) {
    if (hazards_.needs_barrier(touch)) barrier();
    hazards_.add(touch);
  }

  void order_before(const Stmt& stmt, bool by_first = false) {
    analysis::Effects effects = analysis::effects_of(stmt);
    const auto is_private = [&](const Buffer& buffer) {
      return kernel_.in_registers.contains(buffer);
    };
    std::erase_if(effects.reads, is_private);
    std::erase_if(effects.writes, is_private);
    order_before({effects, stmt, by_first});
  }

  Stmt together(const Stmt& scope, bool repeats) {
    return builder_.nested([&] {
      const size_t loop = repeats ? hazards_.open_loop() : 0;
      for (const Stmt& stmt : statements(scope)) add_together(stmt);
      if (!repeats) return;
      if (hazards_.ends_with_hazard(loop)) barrier();
      hazards_.close_loop(loop);
    });
  }

  void add_together(const Stmt& stmt) {
    builder_.set_location(stmt.where());
    if (is_parallel(stmt)) {
      if (can_share(stmt, kernel_.limits.memory()) && !writes_registers(stmt)) return share(stmt);
      return builder_.add(together(passes::in_order(stmt), false));
    }
    if (stmt.is<Allocate>()) return builder_.add(placed(stmt));
    if (const auto* store = stmt.as<Store>();
        store != nullptr && !kernel_.in_registers.contains(store->buffer))
      return delegate(stmt, {});
    if (const Crew crew = crew_for(stmt); crew != team_.crew && !writes_registers(stmt))
      return delegate(stmt, crew);

    order_before(map_children(stmt, [](const Stmt& /*child*/) { return Stmt(); }));
    const Hazards::Unordered before = hazards_.now;
    const bool has_body = stmt.is<If>() || stmt.is<Block>() || stmt.is<While>();
    Hazards::Unordered after = has_body ? Hazards::Unordered{} : before;
    builder_.add(map_children(stmt, [&](const Stmt& child) {
      hazards_.now = before;
      Stmt code = together(child, stmt.is<Loop>() || stmt.is<While>());
      after.add(hazards_.now);
      return code;
    }));
    hazards_.now = after;
    if (const auto* leave = stmt.as<Leave>()) hazards_.leave(leave->label);
    if (const auto* block = stmt.as<Block>()) hazards_.arrive(block->label);
  }

  Crew crew_for(const Stmt& stmt) const {
    if (kernel_.timing != nullptr) return kernel_.timing->part_for(stmt, team_.crew);
    return stmt.is<Map>() || stmt.is<Reduce>() ? Crew{} : team_.crew;
  }

  /// Of those that were made while writing, and that no analysis knows.
  bool writes_registers(const Stmt& stmt) const {
    return std::ranges::any_of(analysis::effects_of(stmt).writes, [&](const Buffer& buffer) {
      return kernel_.in_registers.contains(buffer);
    });
  }

  Stmt for_part(const Part& part, const Stmt& body, const Label& quit) {
    return TeamWriter(kernel_, part.team, copies_ * part.count, quit).write(body, true);
  }

  /// Adds the code that `share` writes for each thread's part of `work`. Should a check fail in any
  /// part, all threads stop after it.
  void add_checked(const Stmt& work, FunctionRef<void(const Label& quit)> share) {
    if (!contains<Check>(work)) return share(quit_);
    Failures failures(builder_, work);
    failures.add_deferring(builder_.nested([&] { share(failures.end()); }));
    failures.raise(across_team({Op::Or}, {failures.noted()})[0], quit_);
  }

  /// The first thread, warp or block runs `stmt` for all.
  void delegate(const Stmt& stmt, Crew crew) {
    order_before(stmt, crew == Crew{});
    const Part part = part_of(team_, crew);
    add_checked(stmt, [&](const Label& quit) {
      builder_.when(eq(part.index, 0), [&] { builder_.add(for_part(part, stmt, quit)); });
    });
  }

  void share(const Stmt& stmt) {
    order_before(stmt);
    const Crew crew = crew_for(stmt);
    const bool spreads = crew == Crew{} && team_.crew.blocks > 1 && walks_alone(stmt);
    const Part part = spreads ? spread_threads_of(team_) : part_of(team_, crew);
    if (const auto* scan = stmt.as<Scan>()) {
      const Stmt body = for_part(part_of(team_, {}), scan->body, quit_);
      return builder_.when(eq(part.index, 0), [&] {
        scan_in_warp(builder_, part.team.thread, {scan->axis, scan->prefix, body});
      });
    }
    const Axes axes = axes_of(stmt);
    const Expr points = passes::point_count(axes);
    // A constant count lets the loop be unrolled, with all its loads in flight at once.
    const Expr later = mod(points, part.count) == 0 ? 0 : part.index;
    const Expr steps = builder_.let("steps", ceil_div(points - later, part.count));
    const auto counters = [&](const Expr& step) {
      return passes::counters_at(axes, step * part.count + part.index);
    };
    if (const auto* map = stmt.as<Map>()) {
      return add_checked(stmt, [&](const Label& quit) {
        builder_.loop("step", 0, steps, [&](const Expr& step) {
          builder_.add(substitute(for_part(part, map->body, quit), counters(step)));
        });
      });
    }

    Reduce reduce = with_terms_in_body(*stmt.as<Reduce>());
    passes::Totals totals(builder_, reduce, ceil_div(points, part.count));
    add_checked(stmt, [&](const Label& quit) {
      reduce.body = for_part(part, reduce.body, quit);
      totals.add(steps, [&](const Expr& step, const Expr& /*lane*/) {
        return passes::add_iteration(builder_, reduce, counters(step));
      });
    });
    Exprs values = totals.joined();
    std::vector<Op> ops;
    for (size_t k = 0; k < values.size(); ++k) {
      // All threads of a part hold its total.
      ops.push_back(reduce.reductions[k].op);
      values[k] = select(eq(part.team.thread, 0), values[k], identity(ops[k], values[k].type()));
    }
    passes::declare_results(builder_, reduce, across_team(ops, values));
  }

  /// So that what the terms load is ordered after what the body stores.
  Reduce with_terms_in_body(Reduce reduce) const {
    for (Reduction& reduction : reduce.reductions) {
      const Var term("term", reduction.value.type());
      reduce.body = seq({reduce.body, Stmt(Let{term, reduction.value}, builder_.location())});
      reduction.value = term;
    }
    return reduce;
  }

  /// Combines each of `values` over the team's threads, which all get the results.
  Exprs across_team(const std::vector<Op>& ops, Exprs values) {
    const Expr lane = mod(team_.thread, warp_size);
    for (size_t k = 0; k < values.size(); ++k)
      values[k] = across_warp(builder_, lane, ops[k], values[k]);
    if (team_.crew == Crew{1, warp_size}) return values;

    // `writer`s leave their values in memory; after `wait`, each warp combines all of them.
    const auto exchange = [&](const std::vector<Buffer>& buffers, const Expr& writer,
                              const Expr& place, const Expr& count, FunctionRef<void()> wait) {
      builder_.when(writer, [&] {
        for (size_t k = 0; k < values.size(); ++k) builder_.store(buffers[k], {place}, values[k]);
      });
      wait();
      for (size_t k = 0; k < values.size(); ++k)
        values[k] = across_elements(builder_, lane, ops[k], buffers[k], count);
    };
    const bool of_grid = team_.crew.blocks > 1;
    const int warps = team_.crew.threads / warp_size;
    std::vector<Buffer> of_warps;
    std::vector<Buffer> of_blocks;
    for (const Expr& value : values) {
      kernel_.code.shared.emplace_back(
          Allocate{of_warps.emplace_back("warp_totals", value.type(), 1), Layout::dense({warps}),
                   Storage::Shared},
          builder_.location());
      if (of_grid)
        kernel_.code.scratch.push_back(
            {of_blocks.emplace_back("block_totals", value.type(), 1), team_.blocks});
    }
    owns_memory_ = true;
    const Buffer& last = of_grid ? of_blocks[0] : of_warps[0];
    order_before({.effects = {.writes = {last}}});
    if (of_grid) {
      exchange(of_warps, eq(lane, 0), floor_div(team_.thread, warp_size), warps,
               [&] { builder_.add(Barrier{Barrier::Scope::Block}); });
      exchange(of_blocks, eq(team_.thread, 0), team_.block, team_.blocks, [&] { barrier(); });
    } else {
      exchange(of_warps, eq(lane, 0), floor_div(team_.thread, warp_size), warps,
               [&] { barrier(); });
    }
    hazards_.add({.effects = {.reads = {last}}});
    return values;
  }

  KernelDraft& kernel_;
  Team team_;
  Expr copies_;
  Label quit_;
  Hazards hazards_;
  Builder builder_;
  bool owns_memory_ = false;  ///< Whether its code has arrays of its own.
};

}  // namespace

Expr TeamCode::scratch_bytes() const {
  Expr bytes = 0;
  for (const Scratch& each : scratch) bytes = bytes + each.elements * size_of(each.buffer.type());
  return bytes;
}

TeamCode for_team(const Stmt& map, const Team& team, const Limits& limits, const Timing* timing) {
  KernelDraft kernel{map, limits, timing};
  const Label quit("kernel");
  const Stmt body = TeamWriter(kernel, team, 1, quit).write(map.as<Map>()->body, false);
  kernel.code.body = team.crew == Crew{} ? body : Stmt(Block{quit, body}, map.where());
  return kernel.code;
}

}  // namespace treadle::cuda
