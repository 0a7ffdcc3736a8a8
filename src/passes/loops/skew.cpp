#include "passes/loops/skew.h"

#include <algorithm>

#include "ir/linear.h"
#include "ir/visit.h"
#include "passes/common.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// A row may have to lag so many places behind the one before it.
constexpr int64_t greatest_lag = 4;

/// The body of a Loop over rows, as one Loop along the row.
std::optional<Loop> along_row(const Stmt& body, const analysis::Facts& facts) {
  const auto goes_along = [](const Stmt& stmt) {
    return (stmt.is<Loop>() || stmt.is<Map>()) && axes_of(stmt).size() == 1;
  };
  const Stmts stmts = statements(body);
  const auto first = std::ranges::find_if(stmts, &Stmt::is<Loop>);
  if (first == stmts.end()) return std::nullopt;
  if (stmts.size() == 1) return *first->as<Loop>();

  const Axis& leading = first->as<Loop>()->axis;
  const Var place(leading.var.name());
  const Expr begin = leading.begin - (first == stmts.begin() ? 0 : 1);
  Expr end = begin;
  Stmts pieces;
  Stmts loose;  // Statements that are no loop along the row take one place together.
  const auto add = [&](const Stmt& piece, const Expr& length) {
    pieces.emplace_back(If{within(place, end, end + length), piece, {}}, body.where());
    end = end + length;
  };
  for (auto stmt = stmts.begin(); stmt != stmts.end(); ++stmt) {
    const Axis axis = goes_along(*stmt) ? axes_of(*stmt)[0] : Axis{};
    if (stmt < first || !axis.var || axis.begin != end + (loose.empty() ? 0 : 1)) {
      loose.push_back(*stmt);
      continue;
    }
    if (!facts.proves(le(axis.begin, axis.end))) return std::nullopt;
    if (!loose.empty()) add(seq(std::exchange(loose, {})), 1);
    for_each_child(*stmt, [&](const Stmt& inner) {
      add(substitute(inner, {{axis.var, place}}), axis.extent());
    });
  }
  if (!loose.empty()) add(seq(loose), 1);

  // No piece may use what another declares.
  const FreeSymbols outer = free_symbols(body);
  for (const Stmt& piece : pieces) {
    FreeSymbols used = free_symbols(piece);
    used.vars.erase(place);
    if (!std::ranges::includes(outer.vars, used.vars) ||
        !std::ranges::includes(outer.buffers, used.buffers))
      return std::nullopt;
  }
  return Loop{{place, begin, end}, seq(pieces)};
}

/// Narrows `rows` to those in which `slack`, which is linear in their counter, is not negative.
void keep_not_negative(Axis& rows, const Expr& slack) {
  const int64_t slope = Linear::of(slack).factor_of(rows.var);
  const Expr at_zero = substitute(slack, {{rows.var, 0}});
  if (slope > 0) rows.begin = max(rows.begin, ceil_div(-at_zero, slope));
  if (slope < 0) rows.end = min(rows.end, floor_div(at_zero, -slope) + 1);
}

/// The expressions of which `bound` is the greatest or the least, as `op` says.
Exprs limits_in(const Expr& bound, Op op) {
  if (!bound.is(op)) return {bound};
  Exprs limits = limits_in(bound[0], op);
  for (const Expr& limit : limits_in(bound[1], op)) limits.push_back(limit);
  return limits;
}

}  // namespace

Stmt in_wavefronts(const Stmt& loop, const analysis::Dependences& dependences,
                   const analysis::Facts& facts) {
  const auto& [rows, body] = *loop.as<Loop>();
  if (may_jump_out(body) || !raises_one_type(body)) return {};
  const auto row = along_row(body, facts);
  if (!row) return {};
  const Axis& places = row->axis;
  const auto is_linear = [&](const Expr& bound) {
    return is_invariant(bound - Expr(rows.var) * Linear::of(bound).factor_of(rows.var), loop);
  };
  const Exprs begins =
      is_linear(places.begin) ? Exprs{places.begin} : limits_in(places.begin, Op::Max);
  const Exprs ends = is_linear(places.end) ? Exprs{places.end} : limits_in(places.end, Op::Min);
  for (const Exprs& bounds : {{rows.begin, rows.end}, begins, ends}) {
    if (!std::ranges::all_of(bounds, is_linear)) return {};
  }
  for (int64_t lag = 0; lag <= greatest_lag; ++lag) {
    const Expr delay = Expr(rows.var) * lag;
    if (dependences.ordered({rows, places}, row->body, row->body, rows.var, delay + places.var))
      continue;
    const auto in_row = [&](const Expr& number, const Expr& place) {
      return substitute(delay + place, {{rows.var, number}});
    };
    Axis fronts{Var("front")};
    const Expr place = fronts.var - delay;
    Axis crossed = rows;
    for (const Expr& begin : begins) {
      const Expr first = min(in_row(rows.begin, begin), in_row(rows.end - 1, begin));
      fronts.begin = begin == begins[0] ? first : max(fronts.begin, first);
      keep_not_negative(crossed, place - begin);
    }
    for (const Expr& end : ends) {
      const Expr last = max(in_row(rows.begin, end), in_row(rows.end - 1, end));
      fronts.end = end == ends[0] ? last : min(fronts.end, last);
      keep_not_negative(crossed, end - 1 - place);
    }
    const Stmt front(Map{{crossed}, substitute(row->body, {{places.var, place}})}, loop.where());
    return {If{lt(rows.begin, rows.end), Stmt(Loop{fronts, front}, loop.where()), {}},
            loop.where()};
  }
  return {};
}

}  // namespace treadle::passes
