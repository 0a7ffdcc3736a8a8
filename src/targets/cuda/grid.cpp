#include "targets/cuda/grid.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "ir/validate.h"
#include "ir/verify.h"
#include "passes/common.h"
#include "passes/loops/parallelize.h"
#include "passes/scheduled.h"
#include "support/error.h"
#include "targets/cuda/architectures.h"
#include "targets/cuda/schedule/teams/team.h"
#include "targets/cuda/schedule/users_kernels.h"

namespace treadle::cuda {
namespace {

using namespace ir;

int direction_of(Over over) { return static_cast<int>(over) % 3; }
bool takes_blocks(Over over) { return over <= Over::GridZ; }
bool takes_threads(Over over) { return over <= Over::Z || over >= Over::BlockX; }

int threads_of(const Spread& spread) {
  constexpr std::array usual{warp_size, 8, 4};
  return spread.threads.value_or(usual.at(direction_of(spread.over)));
}

class NestOffloader {
 public:
  NestOffloader(const Function& function, const GridSchedule& schedule)
      : function_(function), schedule_(schedule), limits_(function), where_(function.where) {}

  Stmt offloaded_body() {
    const Stmt nest = chosen_nest();
    where_ = nest.where();
    check_spreads(nest);
    if (contains(nest, passes::is_kernel)) {
      refuse("it has a kernel already");
    }
    if (!limits_.can_run(nest)) {
      refuse("it ends early, calls a library, or moves or allocates memory, as no kernel can");
    }
    Builder builder(where_);
    builder.add(as_kernel(made_parallel(with_cells_read(nest, builder))));
    return replaced(function_.body, nest, builder.finish());
  }

  [[noreturn]] void refuse(std::string_view reason) const {
    throw CompileError(
        where_, fmt::format("cannot offload this nest of {}: {}", function_.name, reason), "");
  }

 private:
  const Spread* spread_of(const Axis& axis) const {
    const auto found = std::ranges::find(schedule_.loops, axis.var.name(), &Spread::loop);
    return found == schedule_.loops.end() ? nullptr : &*found;
  }

  bool is_named(const Stmt& stmt) const {
    return std::ranges::any_of(axes_of(stmt), [&](const Axis& axis) { return spread_of(axis); });
  }

  static Stmt replaced(const Stmt& within, const Stmt& old, const Stmt& fresh) {
    if (within.same_as(old)) return fresh;
    return map_children(within, [&](const Stmt& child) { return replaced(child, old, fresh); });
  }

  void find_nests(const Stmt& stmt, Stmts& nests) const {
    if (is_named(stmt)) return nests.push_back(stmt);
    for_each_child(stmt, [&](const Stmt& child) { find_nests(child, nests); });
  }

  Stmt chosen_nest() const {
    if (schedule_.loops.empty()) refuse("the schedule names no loop");
    Stmts nests;
    find_nests(function_.body, nests);
    if (nests.empty()) refuse(fmt::format("there is no loop over {}", schedule_.loops[0].loop));
    const int chosen = schedule_.nest.value_or(nests.size() == 1 ? 0 : -1);
    if (chosen < 0 || chosen >= std::ssize(nests)) {
      refuse(fmt::format("{} nests have these names: set `nest` to a number from 0 to {}",
                         nests.size(), nests.size() - 1));
    }
    return nests[chosen];
  }

  void check_spreads(const Stmt& nest) const {
    std::set<std::string> open;
    walk(nest, [&](const Stmt& stmt) {
      for (const Axis& axis : axes_of(stmt)) open.insert(axis.var.name());
    });
    for (const Spread& spread : schedule_.loops) {
      if (open.erase(spread.loop) == 0) {
        refuse(fmt::format("it has no loop over {}, or the schedule names it twice", spread.loop));
      }
      const bool sized = takes_threads(spread.over) && spread.over != Over::Warp;
      if (spread.threads && (!sized || *spread.threads < 1)) {
        refuse(fmt::format("{} cannot have {} threads", spread.loop, *spread.threads));
      }
    }
  }

  /// A kernel cannot see the host's cells, so it takes the values of those that it only reads.
  Stmt with_cells_read(const Stmt& nest, Builder& builder) const {
    const analysis::Effects effects = analysis::effects_of(nest);
    std::unordered_map<Expr, Expr> values;
    for (const Buffer& buffer : effects.reads) {
      if (buffer.rank() == 0 && limits_.memory().storage(buffer) == Storage::Register &&
          !limits_.memory().may_overlap({buffer}, effects.writes)) {
        values[load(buffer)] = builder.let(buffer.name(), load(buffer));
      }
    }
    return rewrite_exprs(
        nest, [&](const Expr& expr) { return values.contains(expr) ? values.at(expr) : expr; });
  }

  Stmt made_parallel(const Stmt& nest) const {
    const analysis::Dependences dependences(limits_.memory());
    passes::Remarks unheard;
    return rewrite(nest, [&](const Stmt& stmt) {
      if (!stmt.is<Loop>() || !is_named(stmt)) return stmt;
      Loop loop = *stmt.as<Loop>();
      loop.axis.schedule = Schedule::Unset;
      const auto parallel =
          passes::as_parallel({loop, stmt.where()}, limits_.memory(), dependences, unheard);
      if (const auto* reason = std::get_if<std::string>(&parallel)) {
        refuse(fmt::format("the iterations over {} must run in order: {}", loop.axis.var.name(),
                           *reason));
      }
      return std::get<Stmt>(parallel);
    });
  }

  /// Moves the named axes of the directly nested Maps to `nest_`, and gives what is inside them.
  Stmt peel(Stmt stmt) {
    while (const auto* map = stmt.as<Map>()) {
      Axes rest;
      for (Axis axis : map->axes) {
        axis.schedule = Schedule::Unset;
        const Spread* spread = spread_of(axis);
        (spread != nullptr && spread->over != Over::Warp ? nest_ : rest).push_back(axis);
      }
      stmt = passes::map_over(rest, map->body, stmt.where());
      if (!rest.empty()) break;
    }
    return stmt;
  }

  /// The schedule that the named loops within `body` share; null if there are none.
  const Spread* team_spread(const Stmt& body, bool inside_parallel = false) {
    for (const Axis& axis : axes_of(body)) {
      const Spread* spread = spread_of(axis);
      if (spread == nullptr) continue;
      if (inside_parallel || (spread->over != Over::Warp && spread->over != Over::BlockX)) {
        refuse(
            fmt::format("{} is a reduction, or is not directly inside the other loops: only Warp "
                        "or BlockX can take it, and within no other parallel loop",
                        spread->loop));
      }
      if (team_ != nullptr && (team_->over != spread->over || team_->threads != spread->threads)) {
        refuse(fmt::format("{} and {} need the same threads", team_->loop, spread->loop));
      }
      if (!can_share(body, limits_.memory())) {
        refuse(
            fmt::format("threads cannot share {}: it writes a register, or is a scan with a check",
                        spread->loop));
      }
      team_ = spread;
    }
    for_each_child(
        body, [&](const Stmt& child) { team_spread(child, inside_parallel || is_parallel(body)); });
    return team_;
  }

  Var claim(Schedule first, const Spread& spread, const Expr& extent) {
    const auto schedule =
        static_cast<Schedule>(static_cast<int>(first) + direction_of(spread.over));
    const Axis axis{Var(first == Schedule::GridX ? "block" : "thread"), 0, extent, schedule};
    if (!hardware_.emplace(schedule, axis).second) {
      refuse(fmt::format("{} needs a direction of the grid or block that another loop has",
                         spread.loop));
    }
    return axis.var;
  }

  /// A loop of the nest, and the block and thread that it is spread over.
  struct Level {
    Axis axis;
    Expr block;   ///< None if the threads take turns.
    Expr thread;  ///< 0 if it takes none.
    int threads = 1;
  };

  Level level_for(const Axis& axis, const Stmt& nest) {
    const Spread& spread = *spread_of(axis);
    Level level{axis, {}, 0};
    if (takes_threads(spread.over)) {
      level.threads = threads_of(spread);
      level.thread = claim(Schedule::BlockX, spread, level.threads);
    }
    if (takes_blocks(spread.over)) {
      if (!passes::is_invariant(axis.begin, nest) || !passes::is_invariant(axis.end, nest)) {
        refuse(
            fmt::format("the bounds of {} read memory or depend on an outer loop, so they "
                        "cannot size a grid",
                        spread.loop));
      }
      level.block = claim(Schedule::GridX, spread, ceil_div(axis.extent(), level.threads));
    }
    return level;
  }

  Team team_for(const Stmt& body) {
    const Spread* spread = team_spread(body);
    Team team{.thread = 0, .in_block = 0, .in_launch = 0};
    if (spread == nullptr) return team;
    for (const auto& [schedule, axis] : hardware_) {
      if (schedule < Schedule::BlockX) continue;
      team.in_block = team.in_block + axis.var * Expr(team.per_block);
      team.per_block *= static_cast<int>(std::min<int64_t>(axis.end.integer().value_or(1), 1025));
    }
    team.crew.threads = threads_of(*spread);
    if (team.crew.threads != warp_size &&
        (team.crew.threads % warp_size != 0 || team.per_block > 1 || contains<Scan>(body))) {
      refuse(
          fmt::format("the threads that share {} must be one warp, or else whole warps that fill "
                      "the block and run no scan",
                      spread->loop));
    }
    team.thread = claim(Schedule::BlockX, *spread, team.crew.threads);
    return team;
  }

  Stmt around(const Level& level, const Stmt& body, const Team& team) const {
    const auto& [axis, block, thread, threads] = level;
    const Expr turn = block ? block : Expr(Var("turn"));
    const Stmt counter(Let{axis.var, axis.begin + turn * threads + thread}, where_);
    if (block) return seq({counter, Stmt(If{lt(axis.var, axis.end), body, {}}, where_)});
    // The next turn uses the team's shared memory again.
    const Stmt wait = team.crew.threads > 1
                          ? Stmt(Barrier{team.crew.threads == warp_size ? Barrier::Scope::Warp
                                                                        : Barrier::Scope::Block},
                                 where_)
                          : Stmt();
    const Axis turns{*turn.var(), 0, ceil_div(axis.extent() - thread, threads)};
    return {Loop{turns, seq({counter, body, wait})}, where_};
  }

  Stmt as_kernel(const Stmt& nest) {
    const Stmt inside = peel(nest);
    if (nest_.empty()) {
      refuse("its outermost loop is a reduction or takes a warp, and so cannot span a grid");
    }
    std::vector<Level> levels;
    for (const Axis& axis : nest_) levels.push_back(level_for(axis, nest));
    const Team team = team_for(inside);
    const TeamCode code = for_team({Map{nest_, inside}, where_}, team, limits_, nullptr);
    if (!code.scratch.empty()) {
      refuse(fmt::format("{} is too large for registers or shared memory: allocate it outside",
                         passes::describe(code.scratch[0].buffer)));
    }
    Stmt body = code.body;
    for (size_t k = levels.size(); k-- > 0;) body = around(levels[k], body, team);
    Axes axes;
    for (const auto& [schedule, axis] : hardware_) axes.push_back(axis);
    return {Map{axes, seq({seq(code.shared), body})}, where_};
  }

  const Function& function_;
  const GridSchedule& schedule_;
  Limits limits_;
  SourceLocation where_;
  Axes nest_;
  const Spread* team_ = nullptr;
  std::map<Schedule, Axis> hardware_;
};

}  // namespace

Function offload_nest(const Function& function, const GridSchedule& schedule) {
  validate(function);
  NestOffloader offloader(function, schedule);
  Function result = function.with_body(offloader.offloaded_body());
  if (const auto fault = find_fault(result)) offloader.refuse(fault->rule);
  passes::Remarks unheard;
  complete_kernels(result, unheard);  // Refuses a block that is too large, now rather than later.
  if (schedule.architecture.empty()) return result;
  result.architecture = parse_architecture(schedule.architecture).name();
  if (!function.architecture.empty() && function.architecture != result.architecture) {
    offloader.refuse(fmt::format("another schedule is for {}", function.architecture));
  }
  return result;
}

}  // namespace treadle::cuda
