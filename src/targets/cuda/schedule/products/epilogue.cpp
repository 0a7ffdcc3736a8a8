#include "targets/cuda/schedule/products/epilogue.h"

#include <algorithm>

#include "passes/common.h"
#include "passes/speculation.h"

namespace treadle::cuda {
namespace {

using namespace ir;

/// A block has few threads for the memory that it moves, so each must have many loads on their way.
constexpr int rows_at_once = 16;

/// The loads that every iteration of the consumer makes, and could as well make first.
Exprs early_loads(const Product& product, const analysis::Memory& memory) {
  if (!product.consumer) return {};
  const Stmt& body = product.consumer->body;
  // What is stored last is stored after every load.
  Stmts stmts = statements(body);
  if (stmts.back().is<Store>()) stmts.pop_back();
  analysis::Buffers written = analysis::effects_of(seq(stmts)).writes;
  written.insert(product.c.buffer);
  Exprs evaluated;
  for (const Stmt& stmt : statements(body)) {
    if (!stmt.is<Let>() && !stmt.is<Store>()) break;
    for_each_expr(stmt, [&](const Expr& expr) { evaluated.push_back(expr); });
  }
  Exprs loads = passes::certain_parts(evaluated);
  std::erase_if(loads, [&](const Expr& part) {
    const auto is_known = [&](const Expr& index) { return passes::is_invariant(index, body); };
    return part.loaded() == nullptr || !std::ranges::all_of(part.operands(), is_known) ||
           memory.may_overlap({*part.loaded()}, written);
  });
  return loads;
}

class Epilogue {
 public:
  Epilogue(const Product& product, const FinishedTile& finished, const ProductTile& tile,
           const analysis::Memory& memory, Builder& builder)
      : product_(product),
        finished_(finished),
        builder_(builder),
        early_(early_loads(product, memory)),
        row_step_(tile.threads() / tile.columns),
        turns_(std::min(rows_at_once, tile.rows / row_step_)),
        rounds_(tile.rows / row_step_ / turns_),
        down_(builder.let("down", floor_div(finished.thread, tile.columns))),
        across_(builder.let("across", mod(finished.thread, tile.columns))),
        target_(product.c.buffer) {}

  void add() {
    if (!product_.consumer) {
      target_ = Buffer("C", product_.type(), static_cast<int>(product_.c.layout.shape.size()));
      builder_.add(Alias{target_, product_.c});
    }
    builder_.when(lt(column(), product_.columns()), [&] {
      builder_.loop("round", 0, rounds_, [&](const Expr& round) { add_round(round); });
    });
  }

 private:
  Expr column() const { return finished_.first_column + across_; }

  /// The indices in C of this thread's element in row `down` of the tile.
  Exprs indices(const Expr& down) const {
    Exprs at = finished_.batch;
    at.insert(at.end(), {finished_.first_row + down, column()});
    return at;
  }

  /// The consumer's counters there.
  Substitution counters(const Expr& down) const {
    Axes axes = product_.consumer->axes;
    Exprs shape = product_.c.layout.shape;
    Exprs at = indices(down);
    Substitution values;
    for (; !axes.empty() && !at.empty() && axes.back().extent() == shape.back(); axes.pop_back()) {
      values[axes.back().var] = axes.back().begin + at.back();
      shape.pop_back();
      at.pop_back();
    }
    // The dimensions that remain were reshaped.
    values.merge(passes::counters_at(axes, Layout::dense(shape).offset(at)));
    return values;
  }

  void add_round(const Expr& round) {
    const auto each_row = [&](const auto& body) {
      const auto add_turn = [&](const Expr& turn) {
        const Expr down = down_ + (round * turns_ + turn) * row_step_;
        body(turn, down, lt(finished_.first_row + down, product_.rows()));
      };
      builder_.loop("turn", 0, turns_, add_turn, Schedule::Unrolled);
    };
    std::unordered_map<Expr, Buffer> held;
    for (const Expr& element : early_) {
      const Buffer& registers = held[element] =
          builder_.allocate(element.loaded()->name(), element.type(), {turns_}, Storage::Register);
      each_row([&](const Expr& turn, const Expr& down, const Expr& exists) {
        builder_.store(
            registers, {turn},
            if_else(exists, substitute(element, counters(down)), constant(element.type(), 0)));
      });
    }
    each_row([&](const Expr& turn, const Expr& down, const Expr& exists) {
      builder_.when(exists, [&] { finish_element(turn, down, held); });
    });
  }

  void finish_element(const Expr& turn, const Expr& down,
                      const std::unordered_map<Expr, Buffer>& held) {
    Expr value = builder_.let("product", load(finished_.values, {down, across_}));
    builder_.store(target_, indices(down), value);
    if (!product_.consumer) return;
    const Stmt body = rewrite_exprs(duplicate(product_.consumer->body), [&](const Expr& expr) {
      if (expr == product_.element) return value;
      return held.contains(expr) ? load(held.at(expr), {turn}) : expr;
    });
    builder_.add(substitute(body, counters(down)));
  }

  const Product& product_;
  const FinishedTile& finished_;
  Builder& builder_;
  Exprs early_;
  int row_step_;
  int turns_;
  int rounds_;
  Expr down_;
  Expr across_;
  Buffer target_;
};

}  // namespace

void add_epilogue(const Product& product, const FinishedTile& finished, const ProductTile& tile,
                  const analysis::Memory& memory, Builder& builder) {
  Epilogue(product, finished, tile, memory, builder).add();
}

}  // namespace treadle::cuda
