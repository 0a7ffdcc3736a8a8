#include "targets/cpu/schedule/overlap_rows.h"

#include <algorithm>

#include "analysis/cost.h"
#include "analysis/dependences.h"
#include "ir/builder.h"
#include "passes/common.h"
#include "passes/scopes.h"
#include "targets/cpu/schedule/straight.h"

namespace treadle::cpu {
namespace {

using namespace ir;

constexpr int64_t overlapped_rows = 4;
constexpr int64_t greatest_row_lag = 4;
/// A core looks far enough ahead to overlap shorter rows by itself.
constexpr double shortest_overlapped_row = 48;
/// It has too few registers for several cells with more operations than this.
constexpr double most_cell_operations = 64;

struct Table {
  Axis rows;
  Axis places;
  Stmt cell;

  /// A Loop over rows of one length, whose cells are straight-line code.
  static std::optional<Table> of(const Stmt& stmt) {
    Stmts stmts = stmt.is<Loop>() ? statements(body_of(stmt)) : Stmts();
    if (stmts.empty() || !stmts.back().is<Loop>()) return std::nullopt;
    const Loop row = *stmts.back().as<Loop>();
    stmts.pop_back();
    if (!std::ranges::all_of(stmts, &Stmt::is<Let>) || !is_straight(row.body)) return std::nullopt;
    Table table{axes_of(stmt)[0], row.axis, seq({seq(stmts), row.body})};
    for (const Expr& bound : {table.rows.begin, table.rows.end, row.axis.begin, row.axis.end}) {
      if (!passes::is_invariant(bound, stmt)) return std::nullopt;
    }
    return table;
  }

  Stmt cell_at(const Expr& row, const Expr& place) const {
    return substitute(duplicate(cell), {{rows.var, row}, {places.var, place}});
  }
};

/// The least lag at which the cells that are done together are independent.
std::optional<int64_t> lag_of(const Table& table, const analysis::Dependences& dependences) {
  for (int64_t lag = 0; lag <= greatest_row_lag; ++lag) {
    if (!dependences.ordered({table.rows, table.places}, table.cell, table.cell, table.rows.var,
                             Expr(table.rows.var) * lag + table.places.var)) {
      return lag;
    }
  }
  return std::nullopt;
}

Stmt in_groups_of_rows(const Table& table, int64_t lag, const Stmt& loop) {
  const Axis& places = table.places;
  const int64_t spread = lag * (overlapped_rows - 1);
  Builder builder(loop.where());
  const Expr groups =
      builder.let("groups", select(lt(spread, places.extent()),
                                   floor_div(max(table.rows.extent(), 0), overlapped_rows), 0));
  builder.loop("group", 0, groups, [&](const Expr& group) {
    const Expr first = table.rows.begin + group * overlapped_rows;
    // Each row in turn, between places that are given for the first and slant back from there.
    const auto add_corner = [&](const Expr& begin, const Expr& end) {
      builder.loop("row", 0, overlapped_rows, [&](const Expr& row) {
        builder.loop("place", max(begin - row * lag, places.begin),
                     min(end - row * lag, places.end),
                     [&](const Expr& place) { builder.add(table.cell_at(first + row, place)); });
      });
    };
    add_corner(places.begin, places.begin + spread);
    builder.loop("front", places.begin + spread, places.end, [&](const Expr& front) {
      for (int64_t row = 0; row < overlapped_rows; ++row)
        builder.add(table.cell_at(first + row, front - row * lag));
    });
    add_corner(places.end, places.end + spread);
  });
  builder.add(Loop{{table.rows.var, table.rows.begin + groups * overlapped_rows, table.rows.end},
                   body_of(loop)});
  return builder.finish();
}

}  // namespace

Function overlap_rows(const Function& function, passes::Remarks& remarks) {
  const analysis::Memory memory(function);
  const analysis::Sizes sizes(function);
  const analysis::Dependences dependences(memory);
  const auto suits = [&](const Table& table, const Stmt& loop) {
    // The Lets ahead of a row move into its cells.
    const Stmts stmts = statements(body_of(loop));
    return sizes.planned_count(table.places.extent()) >= shortest_overlapped_row &&
           sizes.planned_count(table.rows.extent()) >= overlapped_rows &&
           analysis::estimate(table.cell, sizes).work() <= most_cell_operations &&
           !memory.conflict(analysis::effects_of(seq({stmts.begin(), stmts.end() - 1})),
                            analysis::effects_of(stmts.back()));
  };
  return function.with_body(passes::rewrite_outer(function.body, [&](const Stmt& stmt) {
    const auto table = Table::of(stmt);
    const auto lag = table && suits(*table, stmt) ? lag_of(*table, dependences) : std::nullopt;
    if (!lag) return Stmt();
    remarks.done(stmt.where(), "goes along several rows at once");
    return in_groups_of_rows(*table, *lag, stmt);
  }));
}

}  // namespace treadle::cpu
