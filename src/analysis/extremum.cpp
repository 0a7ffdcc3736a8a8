#include "analysis/extremum.h"

#include <algorithm>
#include <unordered_set>

#include "analysis/memory.h"
#include "ir/visit.h"

namespace treadle::analysis {
namespace {

using namespace ir;

Exprs conjuncts(const Expr& condition) {
  const bool chooses = condition.is(Op::Select) || condition.is(Op::IfElse);
  if (!condition.is(Op::And) && !(chooses && condition[2].is_false())) return {condition};
  Exprs all = conjuncts(condition[0]);
  for (const Expr& part : conjuncts(condition[1])) all.push_back(part);
  return all;
}

bool is_cell_store(const Stmt& stmt) {
  const auto* store = stmt.as<Store>();
  return store != nullptr && store->indices.empty() && !store->atomic;
}

/// The statements of `scope`, with `x = select(...); cell = x` as one if nothing else uses `x`.
Stmts with_stores_whole(const Stmt& scope) {
  const Stmts stmts = statements(scope);
  Stmts result;
  for (auto at = stmts.begin(); at != stmts.end(); ++at) {
    const Let* let = result.empty() ? nullptr : result.back().as<Let>();
    if (let != nullptr && is_cell_store(*at) && at->as<Store>()->value == let->var &&
        let->value.reads_memory() && let->value.op() != nullptr &&
        !free_symbols(seq({at + 1, stmts.end()})).vars.contains(let->var)) {
      result.back() = substitute(*at, {{let->var, let->value}});
    } else {
      result.push_back(*at);
    }
  }
  return result;
}

class Finder {
 public:
  explicit Finder(Buffer cell) : cell_(std::move(cell)) {}

  std::optional<Extremum> find(const Stmt& body) {
    const Stmt alone = follow(body, {});
    const auto is_used = [&](const auto& entry) { return used_.contains(entry.first); };
    const auto differs = [&](const auto& entry) { return entry.second != occasions_.at(cell_); };
    if (failed_ || !op_ || std::ranges::any_of(occasions_, is_used) ||
        std::ranges::any_of(occasions_, differs))
      return std::nullopt;
    // Among equals, only integers cannot tell the last from the first.
    if (takes_equals_ && (is_float(cell_.type()) || !companions_.empty())) return std::nullopt;
    return Extremum{*op_, companions_, alone};
  }

 private:
  /// The variables that hold what their cells do now.
  using Current = std::set<Var>;

  /// `condition` makes a cell `value`; otherwise it is `kept`, or if that is unset, left as it is.
  struct Change {
    Expr condition;
    Expr value;
    Expr kept;
  };

  const Buffer* cell_in(const Expr& expr) const {
    const auto reading = expr.var() != nullptr ? readings_.find(*expr.var()) : readings_.end();
    if (reading != readings_.end()) return &reading->second;
    return expr.operands().empty() ? expr.loaded() : nullptr;
  }

  bool holds(const Expr& expr, const Buffer& cell, const Current& current) const {
    return cell_in(expr) != nullptr && *cell_in(expr) == cell &&
           (expr.var() == nullptr || current.contains(*expr.var()));
  }

  Buffers cells_in(const Expr& expr) const {
    Buffers cells;
    walk(expr, [&](const Expr& part) {
      if (const Buffer* cell = cell_in(part)) cells.insert(*cell);
    });
    return cells;
  }

  Expr whole(const Expr& expr) const { return substitute(expr, lets_); }
  bool mentions_cell(const Expr& expr) const { return cells_in(whole(expr)).contains(cell_); }
  void use(const Expr& expr) { used_.merge(cells_in(whole(expr))); }

  Stmt follow(const Stmt& scope, Current current) {
    int place = ++places_;
    Stmts kept;
    for (const Stmt& stmt : with_stores_whole(scope)) {
      const Buffers written = effects_of(stmt).writes;
      const Current before = current;
      std::erase_if(current, [&](const Var& var) { return written.contains(readings_.at(var)); });
      const auto* branch = stmt.as<If>();
      if (const auto* let = stmt.as<Let>()) {
        follow_let(*let, current);
        kept.push_back(stmt);
      } else if (branch != nullptr && mentions_cell(branch->condition)) {
        kept.push_back(follow_branch(stmt, place, before));
      } else if (is_cell_store(stmt) &&
                 (written.contains(cell_) || mentions_cell(stmt.as<Store>()->value))) {
        follow_selects(*stmt.as<Store>(), place, before);
        if (written.contains(cell_)) kept.push_back(stmt);
      } else {
        const Current& inside = branch != nullptr || stmt.is<Block>() ? before : current;
        kept.push_back(map_children(stmt, [&](const Stmt& s) { return follow(s, inside); }));
        for_each_expr(stmt, [&](const Expr& expr) { use(expr); });
        for_each_buffer(stmt, [&](const Buffer& buffer) { used_.insert(buffer); });
        if (may_jump_out(stmt)) place = ++places_;
      }
    }
    return seq(kept);
  }

  void follow_let(const Let& let, Current& current) {
    if (!let.value.reads_memory()) {
      lets_[let.var] = whole(let.value);
    } else if (let.value.operands().empty()) {
      readings_.emplace(let.var, *let.value.loaded());
      current.insert(let.var);
    } else {
      use(let.value);
    }
  }

  Stmt follow_branch(const Stmt& stmt, int place, const Current& current) {
    const If& branch = *stmt.as<If>();
    failed_ |= !branch.otherwise.empty();
    // A condition that loads may come out otherwise in another statement.
    if (branch.condition.reads_memory()) place = ++places_;
    Stmts kept;
    for (const Stmt& inner : statements(branch.then)) {
      const auto* let = inner.as<Let>();
      if (is_cell_store(inner)) {
        const Store& store = *inner.as<Store>();
        note(store.buffer, {whole(branch.condition), whole(store.value), {}}, place, current);
        if (store.buffer != cell_) continue;
      } else if (let == nullptr) {
        failed_ = true;
      } else {
        if (let->value.reads_memory()) use(let->value);
        lets_[let->var] = whole(let->value);
      }
      kept.push_back(inner);
    }
    return {If{branch.condition, seq(kept), {}}, stmt.where()};
  }

  void follow_selects(const Store& store, int place, const Current& current) {
    if (store.value.reads_memory()) place = ++places_;
    Expr value = whole(store.value);
    while (value.is(Op::Select) || value.is(Op::IfElse)) {
      const Change change = holds(value[1], store.buffer, current)
                                ? Change{negation(value[0]), value[2], value[1]}
                                : Change{value[0], value[1], value[2]};
      note(store.buffer, change, place, current);
      value = change.kept;
    }
    failed_ |= !holds(value, store.buffer, current);
  }

  void note(const Buffer& cell, const Change& change, int place, const Current& current) {
    occasions_[cell][place].insert(change.condition);
    use(change.value);
    if (cell != cell_) {
      Expr& value = companions_.try_emplace(cell, change.value).first->second;
      if (value && value != change.value) value = {};
      return;
    }
    const auto is_best = [&](const Expr& x) {
      const bool stays = !change.kept || holds(change.kept, cell_, current);
      return stays ? holds(x, cell_, current) : x == change.kept;
    };
    int contests = 0;  // Comparisons of the new value with the best so far.
    for (const Expr& part : conjuncts(change.condition)) {
      const bool compares = part.is(Op::Lt) || part.is(Op::Le);
      const bool rises = compares && is_best(part[0]) && part[1] == change.value;
      if (!rises && !(compares && is_best(part[1]) && part[0] == change.value)) {
        use(part);
        continue;
      }
      const Op op = rises ? Op::Max : Op::Min;
      failed_ |= op_.value_or(op) != op;
      op_ = op;
      takes_equals_ |= part.is(Op::Le);
      ++contests;
    }
    failed_ |= contests != 1;
  }

  Buffer cell_;
  Substitution lets_;  ///< Those that load nothing, and those in the arm of a change.
  std::unordered_map<Var, Buffer> readings_;
  Buffers used_;  ///< Scalars whose values serve more than their own changes.
  /// For the cell and its companions, the conditions that change it at each place. A place is a run
  /// of statements that are all executed or none, and in which equal conditions come out alike.
  std::map<Buffer, std::map<int, std::unordered_set<Expr>>> occasions_;
  std::map<Buffer, Expr> companions_;
  std::optional<Op> op_;
  int places_ = 0;
  bool takes_equals_ = false;
  bool failed_ = false;
};

}  // namespace

std::optional<Extremum> extremum_in(const Stmt& body, const Buffer& cell) {
  if (!is_float(cell.type()) && !is_integer(cell.type())) return std::nullopt;
  return Finder(cell).find(body);
}

}  // namespace treadle::analysis
