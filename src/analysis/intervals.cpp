#include "analysis/intervals.h"

#include <algorithm>

#include "analysis/elimination.h"
#include "ir/linear.h"
#include "ir/visit.h"

namespace treadle::analysis {

using namespace ir;

/// A guard and the meanings of its atoms, as cases that are each a set of linear inequalities.
class Intervals::Problem {
 public:
  Problem(const Intervals& intervals, const Expr& value, Expr guard)
      : intervals_(intervals), guard_(std::move(guard)), atoms_{1, Var("goal")} {
    require(condition(guard_, true));
    define_atoms(/*of_value=*/false);
    require(equal(Expr(atoms_[goal]), value));
    define_atoms(/*of_value=*/true);
  }

  Interval solve() const {
    std::vector<bool> hidden;
    for (const Expr& atom : atoms_) hidden.push_back(intervals_.varies(atom));
    Interval result;
    for (Case inequalities : cases_) {
      for (Inequality& each : inequalities) each.resize(atoms_.size());
      if (const auto shadow = eliminate(std::move(inequalities), hidden, goal)) {
        result = hull(result, interval_of(*shadow));
      }
    }
    result.exact &= exact_;
    return result;
  }

 private:
  using Case = std::vector<Inequality>;
  using Cases = std::vector<Case>;

  static constexpr size_t goal = 1;
  static constexpr size_t most_cases = 64;

  Cases unknown() {
    exact_ = false;
    return {{}};
  }

  Cases all_of(const Cases& a, const Cases& b) {
    if (b.size() > 1 && a.size() * b.size() > most_cases) {
      exact_ = false;
      return a;
    }
    Cases result;
    for (const Case& first : a) {
      for (const Case& second : b) {
        Case& joint = result.emplace_back(first);
        joint.insert(joint.end(), second.begin(), second.end());
      }
    }
    return result;
  }

  static Cases any_of(Cases a, const Cases& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
  }

  void require(const Cases& added) { cases_ = all_of(cases_, added); }

  /// larger >= smaller + margin.
  Cases at_least(const Expr& larger, const Expr& smaller, int64_t margin = 0) {
    auto sum = Linear::of(larger).plus(Linear::of(smaller), -1);
    if (sum) sum = sum->plus(Linear{{}, margin}, -1);
    if (!sum) return unknown();
    Inequality row{sum->constant};
    for (const auto& [atom, factor] : sum->terms) {
      const size_t column = std::ranges::find(atoms_, atom) - atoms_.begin();
      if (column == atoms_.size()) atoms_.push_back(atom);
      row.resize(std::max(row.size(), column + 1));
      row[column] = factor;
    }
    return {{row}};
  }

  Cases equal(const Expr& a, const Expr& b) { return all_of(at_least(a, b), at_least(b, a)); }

  Cases between(const Expr& value, const Expr& low, const Expr& high) {
    exact_ = false;
    return all_of(at_least(value, low), at_least(high, value));
  }

  Cases condition(const Expr& expr, bool holds) {
    if (expr.constant() != nullptr) return expr.is_true() == holds ? Cases{{}} : Cases{};
    if (expr.is(Op::Not)) return condition(expr[0], !holds);
    if (expr.is(Op::And) || expr.is(Op::Or)) {
      const Cases a = condition(expr[0], holds);
      const Cases b = condition(expr[1], holds);
      return expr.is(Op::And) == holds ? all_of(a, b) : any_of(a, b);
    }
    if (expr.is(Op::Select) || expr.is(Op::IfElse)) {
      return choice(expr[0], condition(expr[1], holds), condition(expr[2], holds));
    }
    // Equal loads in different places may give different values.
    if (expr.reads_memory()) return unknown();
    const bool compares = expr.is(Op::Lt) || expr.is(Op::Le) || expr.is(Op::Eq) || expr.is(Op::Ne);
    if (!compares || expr[0].type() != Type::Int64) {
      if (intervals_.varies(expr)) return unknown();
      return at_least(cast(Type::Int64, holds ? expr : negation(expr)), 1);
    }
    const Expr& a = expr[0];
    const Expr& b = expr[1];
    if (expr.is(Op::Lt)) return holds ? at_least(b, a, 1) : at_least(a, b);
    if (expr.is(Op::Le)) return holds ? at_least(b, a) : at_least(a, b, 1);
    return expr.is(Op::Eq) == holds ? equal(a, b) : any_of(at_least(a, b, 1), at_least(b, a, 1));
  }

  Cases choice(const Expr& test, const Cases& then, const Cases& otherwise) {
    return any_of(all_of(then, condition(test, true)), all_of(otherwise, condition(test, false)));
  }

  void define_atoms(bool of_value) {
    for (; defined_ < atoms_.size(); ++defined_) {
      const Expr atom = atoms_[defined_];
      if (intervals_.varies(atom)) require(meaning(atom, of_value));
    }
  }

  /// Only an atom of the value may ask for its operands' intervals, under the same guard.
  Cases meaning(const Expr& atom, bool of_value) {
    if (const Var* var = atom.var()) {
      const auto let = intervals_.lets_.find(*var);
      if (let == intervals_.lets_.end()) return {{}};
      return let->second.reads_memory() ? bounded_by_form(atom) : equal(atom, let->second);
    }
    if (atom.reads_memory()) return bounded_by_form(atom);
    if (atom.is(Op::Min) || atom.is(Op::Max)) {
      return choice(atom.is(Op::Min) ? le(atom[0], atom[1]) : le(atom[1], atom[0]),
                    equal(atom, atom[0]), equal(atom, atom[1]));
    }
    if (atom.is(Op::Select) || atom.is(Op::IfElse)) {
      return choice(atom[0], equal(atom, atom[1]), equal(atom, atom[2]));
    }
    if (atom.is(Op::Abs))
      return choice(le(0, atom[0]), equal(atom, atom[0]), equal(atom, -atom[0]));
    if (atom.operands().size() == 2 && atom[1].integer() > 0) {
      const Expr rest = atom[0] - atom[1] * atom;
      const auto rounded_down = [&] {
        return all_of(at_least(rest, 0), at_least(atom[1], rest, 1));
      };
      if (atom.is(Op::FloorDiv)) return rounded_down();
      if (atom.is(Op::TruncDiv)) {
        return choice(le(0, atom[0]), rounded_down(),
                      all_of(at_least(0, rest), at_least(rest, -atom[1], 1)));
      }
    }
    if (atom.is(Op::Rem) && !intervals_.varies(atom[1])) {
      const Expr most = max(apply(Op::Abs, {atom[1]}) - 1, 0);
      return choice(le(0, atom[0]), between(atom, 0, most), between(atom, -most, 0));
    }
    const bool scales = (atom.is(Op::Mul) && atom.rule() == Rule::Exact) || atom.is(Op::TruncDiv);
    return scales && of_value ? bounded_by_corners(atom) : bounded_by_form(atom);
  }

  /// A product, or a quotient by what does not vary, is extreme where its operands are.
  Cases bounded_by_corners(const Expr& atom) {
    const Interval a = intervals_.of(atom[0], guard_);
    const Interval b = intervals_.of(atom[1], guard_);
    if (!a.bounded() || !b.bounded() || (!atom.is(Op::Mul) && intervals_.varies(atom[1]))) {
      return unknown();
    }
    Expr low;
    Expr high;
    for (const Expr& x : {a.low, a.high}) {
      for (const Expr& y : {b.low, b.high}) {
        if (apply(Op::MulOverflows, {x, y}).is_true()) return unknown();
        const Expr corner = apply(*atom.op(), {x, y});
        low = low ? min(low, corner) : corner;
        high = high ? max(high, corner) : corner;
      }
    }
    return between(atom, low, high);
  }

  Cases bounded_by_form(const Expr& atom) {
    const Interval known = intervals_.by_form(atom);
    return known.bounded() ? between(atom, known.low, known.high) : unknown();
  }

  Interval interval_of(const Shadow& shadow) const {
    Interval result{{}, {}, boolean(true), shadow.exact};
    for (const Inequality& each : shadow.inequalities) {
      Expr rest = each[0];
      for (size_t k = goal + 1; k < each.size(); ++k) {
        if (each[k] != 0) rest = rest + each[k] * atoms_[k];
      }
      if (each[goal] == 0) {
        result.occurs = both(result.occurs, le(0, rest));
      } else if (each[goal] > 0) {
        const Expr low = ceil_div(-rest, each[goal]);
        result.low = result.low ? max(result.low, low) : low;
      } else {
        const Expr high = floor_div(rest, -each[goal]);
        result.high = result.high ? min(result.high, high) : high;
      }
    }
    if (result.bounded()) result.occurs = both(result.occurs, le(result.low, result.high));
    return result;
  }

  const Intervals& intervals_;
  Expr guard_;
  Exprs atoms_;  ///< The unknowns of the inequalities.
  size_t defined_ = goal + 1;
  Cases cases_{{}};
  bool exact_ = true;
};

Interval hull(const Interval& a, const Interval& b) {
  if (a.occurs.is_false()) return b;
  if (b.occurs.is_false()) return a;
  const auto outer = [&](Op op, const Expr& x, const Expr& y) {
    if (!x || !y) return Expr();
    const Expr joint = apply(op, {x, y});
    return a.occurs == b.occurs ? joint : select(a.occurs, select(b.occurs, joint, x), y);
  };
  return {outer(Op::Min, a.low, b.low), outer(Op::Max, a.high, b.high), either(a.occurs, b.occurs),
          a.exact && b.exact};
}

Intervals::Intervals(const Stmt& body, Contents contents) : contents_(std::move(contents)) {
  walk(body, [&](const Stmt& stmt) {
    for_each_declared_var(stmt, [&](const Var& var) { varying_.add(var); });
    if (const auto* let = stmt.as<Let>()) lets_.emplace(let->var, let->value);
  });
}

Interval Intervals::of(const Expr& value, const Expr& guard) const {
  auto& known = known_[guard];
  if (const auto found = known.find(value); found != known.end()) return found->second;
  const Interval result = Problem(*this, value, guard).solve();
  return known[value] = result;
}

}  // namespace treadle::analysis
