#include "passes/reductions/crossed_sums.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/reduction_shape.h"
#include "passes/common.h"
#include "passes/loops/neighbours.h"
#include "passes/site.h"

namespace treadle::passes {

using namespace ir;

namespace {

constexpr double fewest_crossed_lines = 64;
constexpr size_t most_crossed_totals = 4;

/// A Map over the lines of a matrix, which reduces each and then finishes with the results.
struct LineSums {
  Axis lines;
  Axis terms;
  std::vector<Reduction> reductions;  ///< With no Let's variable in them.
  Stmt finish;

  static std::optional<LineSums> of(const Stmt& stmt) {
    const auto* map = stmt.as<Map>();
    const auto leading = map != nullptr ? analysis::leading_reduce(map->body) : std::nullopt;
    if (!leading || map->axes.size() != 1 || map->axes[0].schedule != Schedule::Unset ||
        leading->node().axes.size() != 1 ||
        leading->node().reductions.size() > most_crossed_totals) {
      return std::nullopt;
    }
    Substitution lets;
    for (const Stmt& each : statements(seq({seq(leading->lets), leading->node().body}))) {
      const auto* let = each.as<Let>();
      if (let == nullptr) return std::nullopt;
      lets[let->var] = substitute(let->value, lets);
    }
    LineSums made{map->axes[0], leading->node().axes[0], leading->node().reductions,
                  without_unused_lets(seq({seq(leading->lets), seq(leading->rest)}))};
    for (Reduction& each : made.reductions) each.value = substitute(each.value, lets);
    if (!is_invariant(made.terms.begin, stmt) || !is_invariant(made.terms.end, stmt))
      return std::nullopt;
    return made;
  }

  analysis::Buffers reads() const {
    analysis::Buffers all;
    for (const Reduction& each : reductions) all.merge(analysis::loaded_buffers(each.value));
    return all;
  }

  /// The Map again, with the results of pieces for its terms.
  Stmt from_pieces(const std::vector<Buffer>& partial, const Expr& count,
                   const SourceLocation& where) const {
    Reduce reduce{{{Var("piece"), 0, count}}, {}, reductions};
    for (size_t k = 0; k < partial.size(); ++k)
      reduce.reductions[k].value = load(partial[k], {reduce.axes[0].var, lines.var - lines.begin});
    return duplicate({Map{{lines}, seq({{reduce, where}, finish})}, where});
  }
};

class CrossedSumFinder {
 public:
  using Sweep =
      FunctionRef<std::optional<PartialSums>(const CrossedSums&, const analysis::Sizes&, Builder&)>;

  CrossedSumFinder(const Function& function, double least_bytes, Remarks& remarks, Sweep sweep)
      : memory_(function),
        sizes_(function),
        least_bytes_(least_bytes),
        remarks_(remarks),
        sweep_(sweep) {}

  Stmt sweep_in(const Stmt& stmt) {
    if (is_parallel(stmt)) return stmt;
    return join_neighbours(map_children(stmt, [&](const Stmt& child) { return sweep_in(child); }),
                           memory_, [&](const Stmt& a, const Stmt& b) { return swept(a, b); });
  }

 private:
  /// The size of the elements that both read at each point, side by side along a row.
  int shared_bytes(const CrossedSums& sums) const {
    std::unordered_map<Expr, int> readers;
    for (const int side : {1, 2}) {
      for (const Reduction& each : side == 1 ? sums.along : sums.down) {
        walk(each.value, [&](const Expr& part) {
          if (part.loaded() != nullptr && uses(part, sums.rows.var) &&
              sizes_.stride(*memory_.layout(*part.loaded()), part.operands(), sums.columns.var) ==
                  1) {
            readers[part] |= side;
          }
        });
      }
    }
    int bytes = 0;
    for (const auto& [element, sides] : readers) bytes += sides == 3 ? size_of(element.type()) : 0;
    return bytes;
  }

  /// Has `terms` compute what `finish` stores, and not load it. False if they may still load it.
  bool forward(const Stmt& finish, std::vector<Reduction>& terms) const {
    std::unordered_map<Expr, Expr> known;
    analysis::Buffers written;
    bool exact = true;
    const auto evaluated = [&](const Expr& expr) {
      std::unordered_map<Expr, Expr> done = known;
      const auto visit = [&](const auto& self, const Expr& part) -> Expr {
        if (const auto found = done.find(part); found != done.end()) return found->second;
        if (part.loaded() != nullptr && memory_.may_overlap({*part.loaded()}, written))
          exact = false;
        Exprs operands = part.operands();
        for (Expr& operand : operands) operand = self(self, operand);
        return done[part] = with_operands(part, operands);
      };
      return visit(visit, expr);
    };
    for (const Stmt& stmt : statements(finish)) {
      if (const auto* let = stmt.as<Let>()) {
        known[let->var] = evaluated(let->value);
        continue;
      }
      const auto* store = stmt.as<Store>();
      if (store == nullptr || store->atomic || memory_.may_overlap({store->buffer}, written) ||
          std::ranges::any_of(store->indices, &Expr::reads_memory)) {
        return false;
      }
      known[load(store->buffer, store->indices)] = evaluated(store->value);
      written.insert(store->buffer);
    }
    for (Reduction& each : terms) each.value = evaluated(each.value);
    return exact;
  }

  std::optional<CrossedSums> crossed(const LineSums& rows, const LineSums& columns,
                                     bool rows_first) const {
    CrossedSums sums{{Var("row"), 0, rows.lines.extent()},
                     {Var("column"), 0, columns.lines.extent()},
                     rows.reductions,
                     columns.reductions};
    const Substitution counters{{rows.lines.var, rows.lines.begin + sums.rows.var},
                                {rows.terms.var, rows.terms.begin + sums.columns.var},
                                {columns.lines.var, columns.lines.begin + sums.columns.var},
                                {columns.terms.var, columns.terms.begin + sums.rows.var}};
    for (auto* side : {&sums.along, &sums.down}) {
      for (Reduction& each : *side) each.value = substitute(each.value, counters);
    }
    if (sizes_.points({sums.rows, sums.columns}) * shared_bytes(sums) <= least_bytes_ ||
        std::min(sizes_.count(sums.rows.end), sizes_.count(sums.columns.end)) <
            fewest_crossed_lines) {
      return std::nullopt;
    }
    const LineSums& first = rows_first ? rows : columns;
    const LineSums& second = rows_first ? columns : rows;
    sums.chained = memory_.may_overlap(analysis::effects_of(first.finish).writes, second.reads());
    if (sums.chained && !(rows_first && forward(substitute(rows.finish, counters), sums.down)))
      return std::nullopt;
    return sums;
  }

  Stmt swept(const Stmt& first, const Stmt& second) {
    const auto a = LineSums::of(first);
    const auto b = a ? LineSums::of(second) : std::nullopt;
    if (!b || a->lines.extent() != b->terms.extent() || b->lines.extent() != a->terms.extent())
      return {};
    for (const bool rows_first : {true, false}) {
      const auto sums = rows_first ? crossed(*a, *b, true) : crossed(*b, *a, false);
      Builder builder(first.where());
      const auto partial = sums ? sweep_(*sums, sizes_, builder) : std::nullopt;
      if (!partial) continue;
      for (const bool of_rows : {rows_first, !rows_first}) {
        const bool is_first = of_rows == rows_first;
        builder.add((is_first ? a : b)
                        ->from_pieces(of_rows ? partial->along : partial->down,
                                      of_rows ? partial->strips : partial->pieces,
                                      (is_first ? first : second).where()));
      }
      remarks_.done(second.where(),
                    "takes the sums of rows and of columns in one pass over memory");
      const Expr suits = both(partial->suits, lt(0, min(sums->rows.end, sums->columns.end)));
      const Stmt fused = builder.finish();
      sizes_.learn(fused);
      return suits.is_true() ? fused : Stmt(If{suits, fused, seq({first, second})}, first.where());
    }
    return {};
  }

  analysis::Memory memory_;
  analysis::Sizes sizes_;
  double least_bytes_;
  Remarks& remarks_;
  Sweep sweep_;
};

}  // namespace

std::vector<CrossedSums::Row> CrossedSums::rows_from(const Expr& first, int count, const Expr& end,
                                                     Builder& builder) const {
  std::vector<Row> some;
  for (int r = 0; r < count; ++r) {
    const Expr exists = r == 0 || mod(rows.end, count) == 0 ? boolean(true) : lt(first + r, end);
    some.push_back({{{rows.var, builder.let("row", select(exists, first + r, end - 1))}}, exists});
  }
  return some;
}

Expr CrossedSums::with_rows(const Expr& total, size_t k, const std::vector<Row>& some,
                            const Expr& column) const {
  const auto& [result, op, value] = down[k];
  const Expr in_column = substitute(value, {{columns.var, column}});
  Expr all;
  for (const auto& [counters, exists] : some) {
    const Expr term = select(exists, substitute(in_column, counters), identity(op, value.type()));
    all = all ? combine(op, all, term) : term;
  }
  return combine(op, total, all);
}

PartialSums::PartialSums(const CrossedSums& sums, const Expr& strips, const Expr& pieces,
                         Builder& builder)
    : strips(strips), pieces(pieces) {
  for (const Reduction& each : sums.along)
    along.push_back(builder.allocate("row_sums", each.value.type(), {strips, sums.rows.end}));
  for (const Reduction& each : sums.down)
    down.push_back(builder.allocate("column_sums", each.value.type(), {pieces, sums.columns.end}));
}

Function sweep_crossed_sums(const Function& function, double least_bytes, Remarks& remarks,
                            CrossedSumFinder::Sweep sweep) {
  if (!contains<Reduce>(function.body)) return function;
  return function.with_body(
      CrossedSumFinder(function, least_bytes, remarks, sweep).sweep_in(function.body));
}

}  // namespace treadle::passes
