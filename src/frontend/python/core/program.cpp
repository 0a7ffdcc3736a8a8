#include "frontend/python/core/program.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/python/core/limits.h"
#include "frontend/python/core/state.h"
#include "ir/evaluate.h"

namespace treadle::python {
namespace {

thread_local State* current_state = nullptr;

/// Forgets what a path learnt, but for the facts about parameters.
class PathScope {
 public:
  PathScope() : assumed_(state().assumed.size()), lasting_(state().lasting.size()) {
    facts_.emplace(state().facts);
    state().counted.clear();
  }
  PathScope(const PathScope&) = delete;
  PathScope& operator=(const PathScope&) = delete;
  ~PathScope() {
    State& s = state();
    facts_.reset();
    s.counted.clear();
    s.assumed.resize(assumed_);
    for (size_t k = lasting_; k < s.lasting.size(); ++k) s.facts.assume(s.lasting[k]);
  }

 private:
  size_t assumed_;
  size_t lasting_;
  std::optional<analysis::Facts::Scope> facts_;
};

Expr with_pins(const Expr& expr) {
  return state().pins.empty() ? expr : substitute(expr, state().pins);
}

/// A condition that implies this one in every iteration of the loops around it.
Expr in_all_iterations(const Expr& condition) {
  if ((!condition.is(Op::Le) && !condition.is(Op::Lt)) || condition[0].type() != Type::Int64)
    return condition;
  Expr slack = condition[1] - condition[0];
  const ir::Axes& counters = state().counters;
  for (auto axis = counters.rbegin(); axis != counters.rend(); ++axis) {
    const int64_t factor = ir::Linear::of(slack).factor_of(axis->var);
    slack = slack + factor * ((factor > 0 ? axis->begin : axis->end - 1) - axis->var);
  }
  return ir::apply(*condition.op(), {0, slack});
}

void pin(const ir::Var& var) {
  const Expr value = cast(var.type(), Expr(var.hint().value_or(0)));
  guard(eq(var, value));
  state().pins.emplace(var, value);
}

}  // namespace

State::State() : outer_(std::exchange(current_state, this)) {}

State::~State() {
  // A closure and the scope that holds it refer to each other.
  for (const BoxPtr& box : boxes) box->state = {};
  current_state = outer_;
}

State& state() { return *current_state; }

ir::Builder& code() { return state().code; }

void emit(const ir::Stmt& stmt) {
  code().add(stmt);
  for (const ir::Stmt& part : statements(stmt)) state().facts.assume_after(part);
}

Expr let(std::string name, const Expr& value) {
  if (value.constant() != nullptr || value.var() != nullptr) return value;
  const ir::Var var(std::move(name), value.type());
  emit({ir::Let{var, value}, code().location()});
  return var;
}

ir::Stmt path(FunctionRef<void()> body) {
  const PathScope scope;
  return code().nested([&] {
    try {
      body();
    } catch (const PathEnds& end) {
      code().add(end.last);
    }
  });
}

uint64_t now() { return ir::Label("").id(); }

uint64_t birth_of(const ir::Symbol& symbol) {
  return state().parameters.contains(symbol.id()) ? 0 : symbol.id();
}

uint64_t birth_of(const Expr& expr) {
  uint64_t youngest = 0;
  walk(expr, [&](const Expr& part) {
    if (part.var() != nullptr) youngest = std::max(youngest, birth_of(*part.var()));
  });
  return youngest;
}

void assume(const Expr& condition) {
  state().assumed.push_back(condition);
  state().facts.assume(condition);
}

void assume_extent(const Expr& extent) {
  state().facts.assume(within(extent, 0, int64_t{1} << 48));
}

bool proves(const Expr& condition) {
  if (condition.constant() != nullptr) return condition.is_true();
  const Exprs& assumed = state().assumed;
  if (std::ranges::find(assumed, condition) != assumed.end()) return true;
  return state().facts.proves(with_pins(condition));
}

Expr simplified(const Expr& expr) {
  return expr.constant() != nullptr ? expr : state().facts.simplify(with_pins(expr));
}

void guard(const Expr& condition) {
  State& s = state();
  if (std::ranges::find(s.function.guards, condition) != s.function.guards.end()) return;
  s.function.guards.push_back(condition);
  s.lasting.push_back(condition);
  s.facts.assume(condition);
}

bool expect(const Expr& condition) {
  if (proves(condition)) return true;
  const Expr sufficient = with_pins(in_all_iterations(condition));
  if (hinted_value(sufficient) != 1) return false;
  if (!sufficient.is_true()) guard(sufficient);
  state().facts.assume(with_pins(condition));
  return true;
}

std::optional<bool> decide(const Expr& condition) {
  if (proves(negation(condition))) return false;
  if (expect(condition)) return true;
  if (expect(negation(condition))) return false;
  return std::nullopt;
}

Expr settled(const Expr& expr) {
  walk(expr, [](const Expr& part) {
    if (part.var() != nullptr && state().pinnable.erase(*part.var()) != 0) pin(*part.var());
  });
  return simplified(expr);
}

int64_t constant_of(const Expr& expr, std::string_view what) {
  const Expr plain = settled(expr);
  if (const auto known = plain.integer()) return *known;
  const auto hint = hinted_value(plain);
  if (!hint) {
    std::string remedy = "Make it a constant, an integer argument or an expression of shapes.";
    if (!state().loops.empty()) {
      remedy += fmt::format(" It may depend on the counter of a loop of at most {} iterations.",
                            limits::unrolled_iterations);
    }
    throw NotConstant(fmt::format("cannot compile {} that is known only at run time", what), remedy,
                      birth_of(plain));
  }
  if (plain.var() != nullptr) {
    pin(*plain.var());
  } else {
    guard(eq(plain, cast(plain.type(), Expr(*hint))));
  }
  return *hint;
}

Expr at_least_zero(const Expr& extent) {
  return simplified(expect(le(0, extent)) ? extent : max(extent, 0));
}

At::At(SourceLocation where) : outer_(code().location()) {
  State& s = state();
  s.code.set_location(std::move(where));
  if (s.nesting >= limits::nesting) {
    refuse(fmt::format("cannot compile code that is nested more than {} deep", limits::nesting),
           "Split it into several statements.");
  }
  if (++s.steps > limits::steps) {
    refuse(fmt::format("cannot compile more than {} statements and expressions, counted after "
                       "inlining and unrolling",
                       limits::steps),
           "Compile a part of the function, or loop over an array instead of a tuple or a list.");
  }
  ++s.nesting;
}

At::~At() {
  --state().nesting;
  code().set_location(std::move(outer_));
}

}  // namespace treadle::python
