#include "passes/masks/total_by_bins.h"

#include <algorithm>

#include "analysis/sizes.h"
#include "passes/common.h"
#include "passes/masks/bin_tables.h"
#include "passes/speculation.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// With fewer, a pass over the data for each bin is as quick.
constexpr double fewest_bins = 4;
constexpr double fewest_binned_elements = 512;
constexpr int deepest_inlined = 64;

void add_conjuncts(const Expr& condition, Exprs& all) {
  if (!condition.is(Op::And)) return all.push_back(condition);
  for (const Expr& side : condition.operands()) add_conjuncts(side, all);
}

/// A value as the condition under which it is not `op`'s identity, and what it is then.
std::pair<Expr, Expr> mask_and_term(Op op, const Expr& value) {
  const Expr neutral = identity(op, value.type());
  if ((value.is(Op::Select) || value.is(Op::IfElse)) && value[2] == neutral)
    return {value[0], value[1]};
  if (op == Op::Add && value.is(Op::Cast) && value[0].type() == Type::Bool)
    return {value[0], constant(value.type(), 1)};
  if (op == Op::Or && value.type() == Type::Bool) return {value, boolean(true)};
  return {};
}

struct Analyses {
  analysis::Memory memory;
  analysis::Facts facts;
  analysis::Sizes sizes;
};

class BinFinder {
 public:
  BinFinder(const Stmt& loop, const Analyses& known, Remarks& remarks)
      : loop_(loop),
        bins_(axes_of(loop)[0]),
        known_(known),
        outside_(free_symbols(loop)),
        written_(analysis::effects_of(loop).writes),
        tables_(bins_, loop.where()),
        remarks_(remarks) {}

  Stmt with_tables() {
    const Stmt rest = map_children(loop_, [&](const Stmt& body) { return visit(body, {}); });
    return found_ ? seq({tables_.finish(), rest}) : loop_;
  }

 private:
  /// `expr` as it can be evaluated ahead of the loop, for any iteration of it and of `axes`.
  Expr ahead(const Expr& expr, const Axes& axes) const {
    bool can_move = true;
    walk(expr, [&](const Expr& part) {
      if (const Var* var = part.var()) {
        can_move &= *var == bins_.var || outside_.vars.contains(*var) || values_.contains(*var) ||
                    std::ranges::count(axes, *var, &Axis::var) > 0;
      }
      if (const Buffer* buffer = part.loaded()) {
        can_move &= outside_.buffers.contains(*buffer) &&
                    !known_.memory.may_overlap(analysis::Buffers{*buffer}, written_);
      }
    });
    if (!can_move) return {};
    return substitute(safe_anywhere(expr, known_.memory, known_.facts), values_);
  }

  bool has_fixed_bounds(const Stmt& stmt) const {
    return std::ranges::all_of(axes_of(stmt), [&](const Axis& axis) {
      return is_invariant(axis.begin, loop_) && is_invariant(axis.end, loop_);
    });
  }

  Stmt visit(const Stmt& stmt, Axes columns) {
    if (const auto* let = stmt.as<Let>()) {
      const Expr value = ahead(let->value, columns);
      if (value && value.depth() <= deepest_inlined) values_[let->var] = value;
      return stmt;
    }
    if (stmt.is<While>() || stmt.is<Scan>() || !has_fixed_bounds(stmt)) return stmt;
    if (stmt.is<Reduce>()) return from_tables(stmt, columns);
    for (const Axis& axis : axes_of(stmt)) columns.push_back(axis);
    if (known_.sizes.points(columns) > most_columns || columns.size() > 4) return stmt;
    return map_children(stmt, [&](const Stmt& child) { return visit(child, columns); });
  }

  std::optional<BinTest> test_in(const Expr& mask, const Axes& elements,
                                 const Axes& columns) const {
    const auto is_key = [&](const Expr& e) {
      return varies_along(e, elements) && !uses(e, bins_.var);
    };
    const auto is_end = [&](const Expr& e) {
      return !varies_along(e, elements) && uses(e, bins_.var);
    };
    Exprs tests;
    add_conjuncts(mask, tests);
    std::erase_if(tests, [&](const Expr& test) {
      return !(test.is(Op::Eq) || test.is(Op::Le) || test.is(Op::Lt)) ||
             is_complex(test[0].type()) || test[0].type() == Type::Bool ||
             varies_along(test, columns) || tables_.uses_total(test);
    });
    for (const Expr& test : tests) {
      for (const int side : {0, 1}) {
        if (test.is(Op::Eq) && is_key(test[side]) && is_end(test[1 - side]))
          return equality(elements, test[side], test[1 - side]);
      }
      for (const Expr& upper : tests) {
        if (is_end(test[0]) && is_key(test[1]) && upper[0] == test[1] && is_end(upper[1]))
          return BinTest{elements, test[1], test[0], upper[1]};
      }
    }
    return std::nullopt;
  }

  /// Labels of a narrow type need no search either.
  BinTest equality(const Axes& elements, const Expr& key, const Expr& label) const {
    const Type type = label.type();
    if (label.is(Op::Cast) && label[0].type() == Type::Int64 && is_integer(type) &&
        size_of(type) < 8) {
      const analysis::Range range = known_.facts.range(label[0]);
      if (identity(Op::Max, type).integer <= range.low &&
          range.high <= identity(Op::Min, type).integer)
        return {elements, cast(Type::Int64, key), label[0], label[0]};
    }
    return {elements, key, label, label};
  }

  Stmt from_tables(const Stmt& stmt, const Axes& columns) {
    Reduce reduce = *stmt.as<Reduce>();
    if (!reduce.body.empty() || known_.sizes.points(reduce.axes) < fewest_binned_elements)
      return stmt;
    Axes all = columns;
    all.insert(all.end(), reduce.axes.begin(), reduce.axes.end());
    Stmts result;
    std::erase_if(reduce.reductions, [&](const Reduction& each) {
      const Type type = each.result.type();
      // Their results depend on the order of the terms.
      if (is_complex(type) || (is_float(type) && each.op == Op::Mul)) return false;
      const Expr value = ahead(each.value, all);
      const auto [mask, term] = value ? mask_and_term(each.op, value) : std::pair<Expr, Expr>();
      const auto test = mask ? test_in(mask, reduce.axes, columns) : std::nullopt;
      if (!test) return false;
      values_[each.result] = tables_.add({*test, columns, each.op, mask, term});
      result.emplace_back(Let{each.result, values_[each.result]}, stmt.where());
      return true;
    });
    if (result.empty()) return stmt;
    found_ = true;
    remarks_.done(stmt.where(), "is reduced for all bins at once, in a pass over the data");
    if (!reduce.reductions.empty()) result.emplace_back(reduce, stmt.where());
    return seq(result);
  }

  static constexpr double most_columns = 1 << 16;

  const Stmt& loop_;
  Axis bins_;
  const Analyses& known_;
  FreeSymbols outside_;
  analysis::Buffers written_;
  BinTables tables_;
  Substitution values_;  ///< Of the loop's variables that can be computed ahead of it.
  bool found_ = false;
  Remarks& remarks_;
};

bool is_masked_reduce(const Stmt& stmt) {
  return stmt.is<Reduce>() && std::ranges::any_of(stmt.as<Reduce>()->reductions, [](const auto& r) {
           return static_cast<bool>(mask_and_term(r.op, r.value).first);
         });
}

}  // namespace

Function total_by_bins(const Function& function, Remarks& remarks) {
  if (!contains(function.body, is_masked_reduce)) return function;
  Analyses known{analysis::Memory(function), analysis::Facts::throughout(function),
                 analysis::Sizes(function)};
  const auto visit = [&](const auto& self, const Stmt& original) -> Stmt {
    if (is_parallel(original)) return original;
    Stmt stmt = map_children(original, [&](const Stmt& child) { return self(self, child); });
    const auto* loop = stmt.as<Loop>();
    if (loop == nullptr || !contains(loop->body, is_masked_reduce) || may_jump_out(loop->body) ||
        known.sizes.count(loop->axis.extent()) < fewest_bins) {
      return stmt;
    }
    return BinFinder(stmt, known, remarks).with_tables();
  };
  return function.with_body(visit(visit, function.body));
}

}  // namespace treadle::passes
