#include "targets/cpu/schedule/divide_in_floats.h"

#include <algorithm>

#include "analysis/varying.h"
#include "ir/visit.h"
#include "targets/cpu/features.h"
#include "targets/cpu/schedule/hoist_divisions.h"

namespace treadle::cpu {
namespace {

using namespace ir;

Expr wrapping(Op op, const Expr& a, const Expr& b) { return apply(op, {a, b}, Rule::Wraps); }
Expr real(const Expr& value) { return cast(Type::Float64, value); }
Expr inverse_of(const Expr& b) { return apply(Op::Div, {constant(Type::Float64, 1), real(b)}); }

/// Half a unit on the dividend keeps a quotient of up to 32 bits so far from any integer that no
/// rounding carries it across one.
Expr short_quotient(const Expr& a, const Expr& b, bool floors) {
  const Expr half = apply(Op::CopySign, {constant(Type::Float64, 0.5), real(floors ? b : a)});
  return cast(a.type(), apply(floors ? Op::Floor : Op::Trunc, {(real(a) + half) * inverse_of(b)}));
}

/// The first estimate is out by a few thousand at most, and the second is one of the two nearest
/// integers. An estimate of 2^63 converts to -2^63, which is the same in wrapping arithmetic.
Expr long_quotient(const Expr& a, const Expr& b, bool floors) {
  const Expr inverse = inverse_of(b);
  const auto rest_after = [&](const Expr& quotient) {
    return wrapping(Op::Sub, a, wrapping(Op::Mul, quotient, b));
  };
  const Expr rough = cast(Type::Int64, real(a) * inverse);
  const Expr near = wrapping(
      Op::Add, rough, cast(Type::Int64, apply(Op::Rint, {real(rest_after(rough)) * inverse})));
  // The right remainder has the sign of the divisor, or in C that of the dividend.
  const Expr rest = rest_after(near);
  const Expr overshot = both(ne(rest, 0), lt(apply(Op::Xor, {rest, floors ? b : a}), 0));
  const Expr back = floors ? Expr(-1) : select(lt(apply(Op::Xor, {a, b}), 0), 1, -1);
  return wrapping(Op::Add, near, select(overshot, back, 0));
}

Expr in_floats(const Expr& expr) {
  if (!divides_by_variable(expr) || expr.type() == Type::UInt64) return expr;
  if (expr.type() == Type::Int64 && vector_bytes() < 64) return expr;
  const Expr &a = expr[0], &b = expr[1];
  const bool floors = expr.is(Op::FloorDiv) || expr.is(Op::Mod);
  const Expr quotient = (size_of(a.type()) < 8 ? short_quotient : long_quotient)(a, b, floors);
  const bool is_rest = expr.is(Op::Mod) || expr.is(Op::Rem);
  const Expr zero = constant(a.type(), 0);
  return select(eq(b, zero), zero,
                is_rest ? wrapping(Op::Sub, a, wrapping(Op::Mul, quotient, b)) : quotient);
}

/// Whether `body` divides, and never for an index. Loads from all over keep vectors out anyway.
bool divides_only_values(const Stmt& body) {
  analysis::Varying divided;
  const auto divides = [&](const Expr& expr) {
    bool found = divided.reaches(expr);
    walk(expr, [&](const Expr& part) { found |= divides_by_variable(part); });
    return found;
  };
  bool has_any = false;
  bool in_index = false;
  walk(body, [&](const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>(); let != nullptr && divides(let->value))
      divided.add(let->var);
    if (const auto* store = stmt.as<Store>())
      in_index |= std::ranges::any_of(store->indices, divides);
  });
  walk_exprs(body, [&](const Expr& expr) {
    has_any |= divides_by_variable(expr);
    if (expr.loaded() != nullptr) in_index |= std::ranges::any_of(expr.operands(), divides);
  });
  return has_any && !in_index;
}

}  // namespace

Function divide_in_floats(const Function& function, passes::Remarks& remarks) {
  return function.with_body(rewrite(function.body, [&](const Stmt& stmt) {
    const auto* map = stmt.as<Map>();
    if (map == nullptr || map->axes.back().schedule != Schedule::Simd ||
        !divides_only_values(map->body))
      return stmt;
    Stmt changed =
        map_children(stmt, [](const Stmt& body) { return rewrite_exprs(body, in_floats); });
    if (!changed.same_as(stmt)) remarks.done(stmt.where(), "divides its integers as floats");
    return changed;
  }));
}

}  // namespace treadle::cpu
