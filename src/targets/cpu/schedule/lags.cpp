#include "targets/cpu/schedule/lags.h"

#include <algorithm>
#include <map>

#include "passes/common.h"
#include "passes/sweeps/shifts.h"
#include "targets/cpu/schedule/straight.h"

namespace treadle::cpu {
namespace {

using namespace ir;
using passes::Shift;
using passes::TimeLoop;

constexpr int64_t farthest_reach = 16;

/// Given the most rows between iterations of two stages that touch one element.
std::optional<Lags> lags_for(size_t count, bool is_ring,
                             FunctionRef<std::optional<int64_t>(size_t, size_t)> reach_between) {
  std::vector reach(count, std::vector<int64_t>(count));
  for (size_t a = 0; a < count; ++a) {
    for (size_t b = a; b < count; ++b) {
      const auto rows = reach_between(a, b);
      if (!rows || *rows > farthest_reach) return std::nullopt;
      reach[a][b] = reach[b][a] = *rows;
    }
  }
  std::vector<int64_t> lags(count, 0);
  for (size_t gap = 1; gap <= count; ++gap) {
    for (size_t later = 0; later < count; ++later) {
      int64_t between = 0;
      for (size_t back = 0; back < gap; ++back) between += lags[(later + count - back) % count];
      lags[later] += std::max<int64_t>(reach[(later + count - gap) % count][later] - between, 0);
    }
  }
  return Lags{lags, is_ring};
}

std::optional<Lags> lags_on_line(const TimeLoop& loop, const analysis::Dependences& dependences) {
  // Two stages may be in different steps, so each side has a time of its own.
  const auto as_rows = [&](const TimeLoop::Stage& stage) {
    const Stmt row = passes::map_over({stage.axes.begin() + 1, stage.axes.end()}, stage.body, {});
    return *substitute(duplicate(Loop{stage.axes[0], row}), {{loop.time.var, Var("time")}})
                .as<Loop>();
  };
  return lags_for(loop.stages.size(), /*is_ring=*/false, [&](size_t a, size_t b) {
    return dependences.reach(as_rows(loop.stages[a]), as_rows(loop.stages[b]));
  });
}

/// How far from its own row a stage touches each array that the loop writes.
struct RowsTouched {
  std::multimap<Buffer, Shift> shifts;
  analysis::Buffers writes;
};

/// Nothing unless all those rows are near on a ring of `length`.
std::optional<RowsTouched> rows_touched(const TimeLoop& loop, const TimeLoop::Stage& stage,
                                        const Expr& length, const analysis::Memory& memory,
                                        analysis::Facts facts) {
  const Axis& rows = stage.axes[0];
  for (const Axis& axis : stage.axes) facts.assume(axis);
  const Expr position = rows.extent() == 1 ? rows.begin : rows.var;
  RowsTouched touched{.writes = analysis::effects_of(stage.body).writes};
  bool are_near = true;
  Substitution lets{{rows.var, position}};
  for (const Stmt& stmt : statements(stage.body)) {
    for_each_access(substitute(stmt, lets), [&](const Expr& element) {
      const Buffer& array = *element.loaded();
      analysis::Buffers others = loop.written;
      const bool is_written = others.erase(array) > 0;
      are_near &= !memory.may_overlap({array}, others);
      if (!is_written) return;
      const auto origin = loop.origins.find(array);
      const Expr row = element[loop.outermost] +
                       (origin == loop.origins.end() ? 0 : origin->second[loop.outermost]);
      const auto shift = passes::shift_between(row, position, length, facts);
      are_near &= shift.has_value();
      if (shift) touched.shifts.emplace(array, *shift);
    });
    if (const auto* let = stmt.as<Let>()) lets[let->var] = substitute(let->value, lets);
  }
  return are_near ? std::optional(touched) : std::nullopt;
}

int64_t reach_on_ring(const RowsTouched& a, const RowsTouched& b) {
  int64_t reach = 0;
  for (const auto& [array, mine] : a.shifts) {
    if (!a.writes.contains(array) && !b.writes.contains(array)) continue;
    for (const auto& [other, theirs] : b.shifts) {
      if (other == array)
        reach = std::max({reach, mine.most - theirs.least, theirs.most - mine.least});
    }
  }
  return reach;
}

std::optional<Lags> lags_on_ring(const TimeLoop& loop, const Expr& length,
                                 const analysis::Memory& memory, const analysis::Facts& facts) {
  std::vector<RowsTouched> touched;
  for (const TimeLoop::Stage& stage : loop.stages) {
    const auto rows = rows_touched(loop, stage, length, memory, facts);
    if (!rows || !facts.proves(both(le(0, stage.axes[0].begin), le(stage.axes[0].end, length))))
      return std::nullopt;
    touched.push_back(*rows);
  }
  return lags_for(touched.size(), /*is_ring=*/true,
                  [&](size_t a, size_t b) { return reach_on_ring(touched[a], touched[b]); });
}

}  // namespace

std::optional<Lags> lags_of(const TimeLoop& loop, const analysis::Dependences& dependences,
                            const analysis::Memory& memory, const analysis::Facts& facts) {
  auto lags = lags_on_line(loop, dependences);
  for (auto array = loop.written.begin(); !lags && array != loop.written.end(); ++array)
    lags = lags_on_ring(loop, memory.layout(*array)->shape[loop.outermost], memory, facts);
  return lags;
}

}  // namespace treadle::cpu
