#include "passes/common.h"

#include <fmt/core.h>

#include <set>

namespace treadle::passes {

using namespace ir;

Stmt map_over(const Axes& axes, const Stmt& body, const SourceLocation& where) {
  return axes.empty() ? body : Stmt(Map{axes, body}, where);
}

Stmt loops_over(const Axes& axes, Stmt body, const SourceLocation& where) {
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis)
    body = Stmt(Loop{*axis, body}, where);
  return body;
}

Expr combine(Op op, const Expr& a, const Expr& b) {
  return apply(op, {a, b}, is_inexact(a.type()) ? Rule::Accumulates : Rule::Wraps);
}

Expr scan_start(Op op, Type type) {
  if (op != Op::Add || !is_inexact(type)) return identity(op, type);
  return Scalar{Type::Complex128, 0, {-0.0, -0.0}}.to(type);
}

Expr point_count(const Axes& axes) {
  Expr count = 1;
  for (const Axis& axis : axes) count = count * max(axis.extent(), 0);
  return count;
}

Substitution counters_at(const Axes& axes, Expr point) {
  Substitution counters;
  for (size_t d = axes.size(); d-- > 0;) {
    // There is an iteration, so no extent is below 1; saying so lets the division be unsigned.
    const Expr extent = max(axes[d].extent(), 1);
    counters[axes[d].var] = axes[d].begin + (d == 0 ? point : mod(point, extent));
    point = floor_div(point, extent);
  }
  return counters;
}

Axis piece_of(const Axis& axis, const Expr& index, const Expr& count, int64_t unit) {
  const Expr units = ceil_div(max(axis.extent(), 0), unit);
  const auto start = [&](const Expr& piece) {
    return axis.begin + floor_div(piece * units, count) * unit;
  };
  return {axis.var, start(index), min(start(index + 1), axis.end), axis.schedule};
}

bool raises_one_type(const Stmt& stmt) {
  std::set<std::string> types;
  walk(stmt, [&](const Stmt& inner) {
    const auto* check = inner.as<Check>();
    if (check == nullptr) return;
    types.insert(check->exception + (check->exception == "IndexError" ? "" : check->message));
  });
  return types.size() <= 1;
}

bool is_invariant(const Expr& expr, const Stmt& stmt) {
  if (expr.constant() != nullptr) return true;
  if (expr.reads_memory()) return false;
  const std::set<Var> used = vars_in(expr);
  return !contains(stmt, [&](const Stmt& inner) {
    bool declares = false;
    for_each_declared_var(inner, [&](const Var& var) { declares |= used.contains(var); });
    return declares;
  });
}

bool is_modest(const Expr& expr, const analysis::Facts& facts) {
  constexpr int64_t largest = int64_t{1} << 57;  // Above any extent that Facts allows.
  return expr.type() == Type::Int64 && !expr.reads_memory() &&
         facts.proves(within(expr, -largest, largest));
}

std::optional<int64_t> constant_offset(const Expr& expr, const Expr& base) {
  return (expr - base).integer();
}

Exprs loads_in(const Expr& expr) {
  Exprs loads;
  walk(expr, [&](const Expr& part) {
    if (part.loaded() != nullptr) loads.push_back(part);
  });
  return loads;
}

std::string describe(const Buffer& buffer) {
  return buffer.name().empty() ? "a temporary array" : fmt::format("'{}'", buffer.name());
}

}  // namespace treadle::passes
