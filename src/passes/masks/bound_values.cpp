#include "passes/masks/bound_values.h"
#include "passes/cleanup/simplify.h"

#include <algorithm>
#include <map>

#include "passes/axes.h"
#include "passes/common.h"
#include "passes/masks/packings.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// Bounds that still move after this many rounds through the function are given up,
constexpr int patient_rounds = 3;
/// and after this many all are.
constexpr int most_rounds = 8;
/// Sums of bounds below this cannot overflow.
constexpr int64_t largest_bound = int64_t{1} << 60;
constexpr int deepest_bound = 12;

/// Both ends are included. Each is an int64 expression of the parameters, or unset if unknown.
struct Interval {
  Expr low;
  Expr high;

  bool same_as(const Interval& other) const {
    const auto same = [](const Expr& a, const Expr& b) { return a && b ? a == b : !a && !b; };
    return same(low, other.low) && same(high, other.high);
  }
};

class ValueBounder {
 public:
  ValueBounder(const Function& function, analysis::Facts facts)
      : memory_(function),
        facts_(std::move(facts)),
        packings_(function, memory_, facts_),
        outside_(free_symbols(function.body)) {}

  /// Nothing unless the bounds settle.
  std::optional<Stmt> decided(const Stmt& body) {
    for (round_ = 0; round_ < most_rounds; ++round_) {
      moved_ = false;
      Stmt result = in_scope(body, {});
      if (!moved_) return result;
    }
    return std::nullopt;
  }

 private:
  /// For arrays that have just been overwritten in full, the bounds of what they hold now.
  using Fresh = std::map<Buffer, Interval>;

  Expr bound(Op op, const Expr& a, const Expr& b) const {
    if (!a || !b) return {};
    const Expr result = facts_.simplify(apply(op, {a, b}));
    return result.depth() <= deepest_bound ? result : Expr();
  }
  Interval hull(const Interval& a, const Interval& b) const {
    return {bound(Op::Min, a.low, b.low), bound(Op::Max, a.high, b.high)};
  }
  bool is_within(const Interval& x, int64_t low, int64_t high) const {
    return x.low && x.high && facts_.range(x.low).low >= low && facts_.range(x.high).high <= high;
  }
  bool is_below(const Expr& a, const Expr& b, Op how) const {
    return a && b && facts_.proves(apply(how, {a, b}));
  }

  Interval of_load(const Buffer& buffer) const {
    if (const auto fresh = fresh_.find(buffer); fresh != fresh_.end()) return fresh->second;
    std::optional<Interval> all;
    for (const Buffer& origin : memory_.origins(buffer)) {
      if (!is_allocated(origin)) return {};
      // One that holds nothing yet counts from the round after it does.
      const auto held = held_.find(origin);
      if (held != held_.end()) all = all ? hull(*all, held->second) : held->second;
    }
    return all.value_or(Interval{});
  }

  bool is_allocated(const Buffer& buffer) const { return !outside_.buffers.contains(buffer); }

  /// As if the operation could not overflow.
  Interval of_operation(const Expr& expr) {
    if (expr.is(Op::Cast)) return of(expr[0]);
    if (expr.operands().size() < 2) return {};
    const Interval b = of(expr.operands().back());
    const Interval a = of(expr[expr.operands().size() - 2]);
    const auto either_of = [&](Op op, const Expr& x, const Expr& y) {
      return x && y ? bound(op, x, y) : x ? x : y;
    };
    const auto is_modest = [&](const Interval& x, int64_t most) {
      return is_within(x, -most, most);
    };
    switch (*expr.op()) {
      case Op::Select:
      case Op::IfElse: return hull(a, b);
      case Op::Min: return {bound(Op::Min, a.low, b.low), either_of(Op::Min, a.high, b.high)};
      case Op::Max: return {either_of(Op::Max, a.low, b.low), bound(Op::Max, a.high, b.high)};
      case Op::Mod:
        return is_below(0, b.low, Op::Lt) ? Interval{0, bound(Op::Sub, b.high, 1)} : Interval{};
      case Op::And: return is_below(0, b.low, Op::Le) ? Interval{0, b.high} : Interval{};
      default: break;
    }
    if (!is_modest(a, largest_bound) || !is_modest(b, largest_bound)) return {};
    if (expr.is(Op::Add)) return {bound(Op::Add, a.low, b.low), bound(Op::Add, a.high, b.high)};
    if (expr.is(Op::Sub)) return {bound(Op::Sub, a.low, b.high), bound(Op::Sub, a.high, b.low)};
    if (expr.is(Op::FloorDiv) && b.low == b.high && b.low.integer() > 0)
      return {floor_div(a.low, b.low), floor_div(a.high, b.low)};
    if (expr.is(Op::Mul) && is_within(a, 0, INT32_MAX) && is_within(b, 0, INT32_MAX))
      return {bound(Op::Mul, a.low, b.low), bound(Op::Mul, a.high, b.high)};
    return {};
  }

  Interval of(const Expr& expr) {
    const Type type = expr.type();
    if (type == Type::Bool) return {0, 1};
    if (!is_integer(type) || type == Type::UInt64) return {};
    if (const auto value = expr.integer()) return {*value, *value};
    if (const auto known = known_.find(expr); known != known_.end()) return known->second;
    Interval result;
    if (const Var* var = expr.var()) {
      if (outside_.vars.contains(*var) && type == Type::Int64) result = {expr, expr};
      if (vars_.contains(*var)) result = vars_.at(*var);
    } else {
      result = expr.loaded() != nullptr ? of_load(*expr.loaded()) : of_operation(expr);
    }
    if (type != Type::Int64) {
      const int64_t least = identity(Op::Max, type).integer;
      const int64_t most = identity(Op::Min, type).integer;
      if (!is_within(result, least, most)) result = {least, most};
    }
    return known_[expr] = result;
  }

  Expr with_decisions(const Expr& expr) {
    return rewrite(expr, [&](const Expr& part) {
      if ((!part.is(Op::Lt) && !part.is(Op::Le)) || part[0].type() != Type::Int64) return part;
      const Interval a = of(part[0]);
      const Interval b = of(part[1]);
      if (is_below(a.high, b.low, *part.op())) return boolean(true);
      return is_below(b.high, a.low, part.is(Op::Lt) ? Op::Le : Op::Lt) ? boolean(false) : part;
    });
  }

  void hold(const Buffer& buffer, const Interval& values) {
    if (!is_integer(buffer.type())) return;
    for (const Buffer& origin : memory_.origins(buffer)) {
      if (!is_allocated(origin)) continue;
      const auto [held, is_new] = held_.try_emplace(origin, values);
      Interval wider = hull(held->second, values);
      if (!is_new && wider.same_as(held->second)) continue;
      held->second = round_ < patient_rounds ? wider : Interval{};
      moved_ = true;
    }
  }

  /// The Store by which `stmt` sets every element of an array; null if there is none.
  const Store* filling_store(const Stmt& stmt) const {
    const Stmt& body = stmt.is<Map>() ? stmt.as<Map>()->body : stmt;
    const auto* store =
        (body.is<Seq>() && !body.empty() ? body.as<Seq>()->stmts.back() : body).as<Store>();
    if (store == nullptr || store->atomic) return nullptr;
    const Exprs& shape = memory_.layout(store->buffer)->shape;
    return covering_counters(axes_of(stmt), store->indices, shape) ? store : nullptr;
  }

  /// An array that is not filled by the first statement that names it may hold anything.
  void note_first_uses(const Stmt& stmt, analysis::Buffers& unused) {
    if (const auto* array = stmt.as<Allocate>();
        array != nullptr && is_integer(array->buffer.type())) {
      if (product(array->layout.shape) != 0) unused.insert(array->buffer);
      return;
    }
    if (unused.empty()) return;
    const Store* store = filling_store(stmt);
    const Packing* packing = packings_.of(stmt);
    for (const Buffer& buffer : free_symbols(stmt).buffers) {
      if (unused.erase(buffer) == 0) continue;
      const bool fills = packing != nullptr ? packing->targets().contains(buffer)
                                            : store != nullptr && store->buffer == buffer;
      if (!fills || analysis::effects_of(stmt).reads.contains(buffer)) hold(buffer, {});
    }
  }

  void note_definitions(const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>()) vars_[let->var] = of(let->value);
    if (const auto* store = stmt.as<Store>())
      hold(store->buffer, store->atomic ? Interval{} : of(store->value));
    if (stmt.is<Library>() || stmt.is<Transfer>()) {
      for (const Buffer& buffer : analysis::effects_of(stmt).writes) hold(buffer, {});
    }
    for (const Axis& axis : axes_of(stmt)) {
      const Interval end = of(axis.end);
      vars_[axis.var] = {of(axis.begin).low,
                         is_within(end, -largest_bound, INT64_MAX) ? end.high - 1 : Expr()};
    }
  }

  Stmt in_scope(const Stmt& scope, Fresh fresh) {
    analysis::Buffers unused;
    Stmts result;
    const auto use = [&](const Fresh& now) {
      fresh_ = now;
      known_.clear();
    };
    for (const Stmt& original : statements(scope)) {
      note_first_uses(original, unused);
      if (!fresh.empty()) {
        const analysis::Buffers written = analysis::effects_of(original).writes;
        std::erase_if(fresh,
                      [&](const auto& f) { return memory_.may_overlap({f.first}, written); });
      }
      use(fresh);
      note_definitions(original);
      const Stmt stmt = map_children(original, [&](const Stmt& s) { return in_scope(s, fresh); });
      use(fresh);
      result.push_back(map_exprs(stmt, [&](const Expr& expr) { return with_decisions(expr); }));
      if (const auto* reduce = stmt.as<Reduce>()) {
        for (const auto& [total, op, value] : reduce->reductions) {
          if (op == Op::Min) vars_[total] = {of(value).low, {}};
        }
      }
      const Store* store = filling_store(original);
      if (store != nullptr && is_integer(store->buffer.type()))
        fresh[store->buffer] = of(store->value);
    }
    return seq(result);
  }

  analysis::Memory memory_;
  analysis::Facts facts_;
  Packings packings_;
  FreeSymbols outside_;              ///< The parameters.
  std::map<Buffer, Interval> held_;  ///< Of all that an allocation ever holds.
  std::unordered_map<Var, Interval> vars_;
  Fresh fresh_;
  std::unordered_map<Expr, Interval> known_;  ///< At the statement in hand.
  int round_ = 0;
  bool moved_ = false;
};

}  // namespace

Function bound_values(const Function& function, Remarks& remarks) {
  const bool checks_an_array = contains(function.body, [](const Stmt& stmt) {
    const auto* check = stmt.as<Check>();
    return check != nullptr && check->exception == "IndexError" && check->condition.reads_memory();
  });
  if (!checks_an_array) return function;
  auto facts = analysis::Facts::throughout(function);
  const auto body = ValueBounder(function, std::move(facts)).decided(function.body);
  return body ? simplify(function.with_body(*body), remarks) : function;
}

}  // namespace treadle::passes
