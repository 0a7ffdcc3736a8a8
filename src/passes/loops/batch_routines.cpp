#include "passes/loops/batch_routines.h"

#include <algorithm>
#include <map>

#include "analysis/dependences.h"
#include "analysis/sizes.h"
#include "ir/builder.h"
#include "ir/linear.h"
#include "passes/cleanup/remove_dead_code.h"
#include "passes/cleanup/simplify.h"
#include "passes/common.h"
#include "passes/loops/order_axes.h"
#include "passes/loops/parallelize.h"
#include "passes/scopes.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// Whether it calls a routine whose operands all start with a batch, here of one.
bool is_batch_of_one(const Stmt& stmt) {
  static const std::set<std::string, std::less<>> names{"lu",   "lu_solve", "cholesky", "fft",
                                                        "ifft", "rfft",     "irfft"};
  const auto* call = stmt.as<Library>();
  return call != nullptr && names.contains(call->name) && call->outputs[0].layout.shape[0] == 1;
}

/// Gives each iteration of a loop a part of some arrays, which so get a first dimension.
struct Widening {
  Expr iteration;  ///< From 0.
  std::map<Buffer, Allocate> arrays;

  Exprs indices(Exprs own) const {
    own.insert(own.begin(), iteration);
    return own;
  }

  void change(Buffer& buffer, Expr& offset) const {
    const auto wide = arrays.find(buffer);
    if (wide == arrays.end()) return;
    buffer = wide->second.buffer;
    offset = offset + iteration * wide->second.layout.strides[0];
  }

  Stmt of(const Stmt& stmt) const {
    const Stmt loads = rewrite_exprs(stmt, [&](const Expr& expr) {
      const auto wide = expr.loaded() != nullptr ? arrays.find(*expr.loaded()) : arrays.end();
      return wide == arrays.end() ? expr : load(wide->second.buffer, indices(expr.operands()));
    });
    return rewrite(loads, [&](const Stmt& inner) {
      return std::visit([&](auto node) { return change(node) ? Stmt(node, inner.where()) : inner; },
                        inner.node().kind);
    });
  }

  static bool change(auto& /*node*/) { return false; }
  bool change(Store& node) const {
    if (!arrays.contains(node.buffer)) return false;
    node = {arrays.at(node.buffer).buffer, indices(node.indices), node.value, node.atomic};
    return true;
  }
  bool change(Alias& node) const {
    change(node.source.buffer, node.source.offset);
    return true;
  }
  bool change(Bind& node) const {
    change(node.source, node.offset);
    return true;
  }
  bool change(Library& node) const {
    for (View& view : node.outputs) change(view.buffer, view.offset);
    for (Operand& input : node.inputs) {
      if (auto* view = std::get_if<View>(&input)) change(view->buffer, view->offset);
    }
    return true;
  }
};

class LoopBatcher {
 public:
  LoopBatcher(const Stmt& stmt, const analysis::Memory& memory, const analysis::Sizes& sizes)
      : stmt_(stmt), axis_(stmt.as<Loop>()->axis), memory_(memory), sizes_(sizes) {}

  /// Empty if it cannot be batched.
  Stmt batched(int64_t most_bytes) {
    if (!cut() || !are_separable()) return {};
    Expr bytes = 1;
    for (const Allocate& array : shared_)
      bytes = bytes + point_count(axes_over(array.layout.shape)) * size_of(array.buffer.type());
    const Expr most = max(min(floor_div(most_bytes, bytes), axis_.extent()), 1);
    if (sizes_.count(most) < 2) return {};

    Builder builder(stmt_.where());
    const Expr length = builder.let("length", most);
    bool possible = true;
    builder.loop("batch", 0, ceil_div(axis_.extent(), length), [&](const Expr& number) {
      const Expr first = builder.let("first", axis_.begin + number * length);
      const Expr count = builder.let("count", min(axis_.end - first, length));
      Widening widening{axis_.var - first};
      for (Allocate array : shared_) {
        const Buffer narrow = array.buffer;
        for (Expr& extent : array.layout.shape) extent = max(extent, 0);
        array.buffer = Buffer(narrow.name(), narrow.type(), narrow.rank() + 1);
        array.layout.strides.insert(array.layout.strides.begin(), product(array.layout.shape));
        array.layout.shape.insert(array.layout.shape.begin(), count);
        builder.add(widening.arrays[narrow] = array);
      }
      for (const Stmt& part : parts_) {
        const Stmt wide = widening.of(part);
        const Stmt all =
            is_batch_of_one(part)
                ? called_once(wide, first, count, widening)
                : duplicate({Loop{{axis_.var, first, first + count}, wide}, stmt_.where()});
        possible &= !all.empty();
        builder.add(all);
      }
    });
    return possible ? builder.finish() : Stmt();
  }

 private:
  /// Fills in the parts, of which each repeats the earlier Lets and Aliases that it can.
  bool cut() {
    const Stmt& body = stmt_.as<Loop>()->body;
    if (std::ranges::none_of(statements(body), is_batch_of_one) || may_jump_out(body) ||
        !raises_one_type(body) || axis_.extent().reads_memory()) {
      return false;
    }
    const analysis::Buffers written = analysis::effects_of(body).writes;
    FreeSymbols known = free_symbols(stmt_);
    if (std::ranges::any_of(known.buffers,
                            [&](const Buffer& each) { return memory_.layout(each) == nullptr; }))
      return false;
    known.vars.insert(axis_.var);
    const analysis::Buffers outer = known.buffers;
    Stmts repeated;
    Stmts part;
    for (const Stmt& each : statements(body)) {
      if (is_batch_of_one(each)) {
        if (!analysis::effects_of(seq(part)).writes.empty() || contains<Check>(seq(part)))
          parts_.push_back(seq(part));
        parts_.push_back(each);
        part = repeated;
      } else if (can_share(each)) {
        shared_.push_back(*each.as<Allocate>());
        known.buffers.insert(shared_.back().buffer);
      } else {
        part.push_back(each);
        if (each.is<Let>() && is_steady(each, {known.vars, outer}, written, memory_)) {
          repeated.push_back(each);
          known.vars.insert(each.as<Let>()->var);
        }
      }
    }
    parts_.push_back(seq(part));
    std::erase_if(parts_, [](const Stmt& each) { return each.empty(); });
    keep_own_arrays();
    std::set<Var> vars = free_symbols(stmt_).vars;
    vars.insert(axis_.var);
    return std::ranges::all_of(parts_, [&](const Stmt& each) {
      const FreeSymbols used = free_symbols(each);
      return std::ranges::includes(vars, used.vars) &&
             std::ranges::includes(known.buffers, used.buffers);
    });
  }

  bool can_share(const Stmt& stmt) const {
    bool fixed = stmt.is<Allocate>() && stmt.as<Allocate>()->storage == Storage::Host;
    if (fixed) for_each_expr(stmt, [&](const Expr& expr) { fixed &= is_invariant(expr, stmt_); });
    return fixed;
  }

  /// An array that only one part uses stays in it.
  void keep_own_arrays() {
    std::erase_if(shared_, [&](const Allocate& array) {
      const auto uses_it = [&](const Stmt& part) {
        return free_symbols(part).buffers.contains(array.buffer);
      };
      const auto user = std::ranges::find_if(parts_, uses_it);
      if (user == parts_.end()) return true;
      if (is_batch_of_one(*user) || std::ranges::count_if(parts_, uses_it) > 1) return false;
      *user = seq({{array, stmt_.where()}, *user});
      return true;
    });
  }

  bool are_separable() const {
    const analysis::Dependences dependences(memory_);
    const Stmts declarations(shared_.begin(), shared_.end());
    for (size_t later = 1; later < parts_.size(); ++later) {
      const Stmt copy = duplicate(Loop{axis_, seq({seq(declarations), parts_[later]})});
      Loop before = *copy.as<Loop>();
      before.axis.end = axis_.var;
      for (size_t earlier = 0; earlier < later; ++earlier) {
        if (dependences.between(before, parts_[earlier])) return false;
      }
    }
    return true;
  }

  /// The call for `count` iterations; empty unless their operands are evenly spaced, and the
  /// outputs apart.
  Stmt called_once(const Stmt& stmt, const Expr& first, const Expr& count,
                   const Widening& widening) const {
    Library call = *stmt.as<Library>();
    bool possible = true;
    const auto widen = [&](View& view, bool is_written) {
      const auto own = std::ranges::find(widening.arrays, view.buffer,
                                         [](const auto& entry) { return entry.second.buffer; });
      const bool is_own = own != widening.arrays.end();
      const Expr step = is_own ? own->second.layout.strides[0] : step_of(view.offset);
      view.layout.shape[0] = count;
      view.layout.strides[0] = step;
      const Stmt over_batch = Loop{axis_, {}};
      for_each_expr(Alias{view.buffer, {view.buffer, 0, view.layout}},
                    [&](const Expr& expr) { possible &= is_invariant(expr, over_batch); });
      if (!is_own) {
        possible &= is_invariant(view.offset - step * axis_.var, over_batch) &&
                    (!is_written || are_apart(view));
      }
      view.offset = substitute(view.offset, {{axis_.var, first}});
    };
    for (View& view : call.outputs) widen(view, true);
    const analysis::Buffers written = analysis::effects_of(stmt).writes;
    for (Operand& input : call.inputs) {
      widen(std::get<View>(input), false);
      possible &= !memory_.may_overlap({std::get<View>(input).buffer}, written);
    }
    return possible ? Stmt(call, stmt.where()) : Stmt();
  }

  Expr step_of(const Expr& offset) const {
    return substitute(offset, {{axis_.var, 1}}) - substitute(offset, {{axis_.var, 0}});
  }

  /// Whether the batch is of dense arrays that do not overlap.
  static bool are_apart(const View& view) {
    const Exprs& shape = view.layout.shape;
    const Exprs dense = Layout::dense(shape).strides;
    return std::equal(dense.begin() + 1, dense.end(), view.layout.strides.begin() + 1) &&
           le(dense[0], view.layout.strides[0]).is_true();
  }

  const Stmt& stmt_;
  const Axis& axis_;
  const analysis::Memory& memory_;
  const analysis::Sizes& sizes_;
  Stmts parts_;
  std::vector<Allocate> shared_;  ///< The arrays that parts hand on.
};

}  // namespace

Function batch_routines(const Function& function, int64_t most_bytes, Remarks& remarks) {
  if (!contains(function.body, is_batch_of_one)) return function;
  const analysis::Memory memory(function);
  const analysis::Sizes sizes(function);
  const Stmt body = rewrite(function.body, [&](const Stmt& stmt) {
    Stmt batched = stmt.is<Loop>() ? LoopBatcher(stmt, memory, sizes).batched(most_bytes) : Stmt();
    if (batched.empty()) return stmt;
    remarks.done(stmt.where(), "calls the library once for many iterations");
    return batched;
  });
  if (body.same_as(function.body)) return function;
  Function result = function.with_body(body);
  Remarks unheard;
  for (const auto pass : {simplify, remove_dead_code, parallelize, order_axes})
    result = pass(result, unheard);
  return result;
}

}  // namespace treadle::passes
