#include "passes/contractions/triangles_in_place.h"

#include <algorithm>

#include "analysis/dependences.h"
#include "analysis/facts.h"
#include "analysis/polytope.h"
#include "passes/common.h"
#include "passes/contractions/plain_product.h"
#include "passes/scopes.h"

namespace treadle::passes {
namespace {

using namespace ir;

bool fills_triangle(const Stmt& stmt) {
  const auto* call = stmt.as<Library>();
  return call != nullptr && (call->name == "syrk" || call->name == "gemmt");
}

/// Maps around Lets and Stores, which make one array from one element of the triangle each.
struct Spread {
  Stmts maps;  ///< Outermost first.
  Axes axes;
  Stmt body;
  std::vector<Store> stores;  ///< Their indices use none of the Lets,
  Expr element;               ///< nor does this.

  const Buffer& target() const { return stores[0].buffer; }

  static std::optional<Spread> of(const Stmt& nest, const Buffer& triangle) {
    Spread made{.body = nest};
    for (; made.body.is<Map>(); made.body = body_of(made.body)) {
      made.maps.push_back(made.body);
      for (const Axis& axis : axes_of(made.body)) made.axes.push_back(axis);
    }
    Substitution lets;
    for (const Stmt& stmt : statements(made.body)) {
      if (const auto* let = stmt.as<Let>()) {
        lets[let->var] = substitute(let->value, lets);
      } else if (stmt.is<Store>() && !stmt.as<Store>()->atomic) {
        made.stores.push_back(*substitute(stmt, lets).as<Store>());
      } else {
        return std::nullopt;
      }
    }
    bool is_one = true;
    walk_exprs(nest, [&](const Expr& expr) {
      if (expr.loaded() == nullptr || *expr.loaded() != triangle) return;
      is_one &= !made.element || made.element == expr;
      made.element = expr;
    });
    const auto is_loaded = [](const Axis& axis) { return axis.extent().reads_memory(); };
    if (!is_one || !made.element || made.stores.empty() || made.axes.size() != 2 ||
        substitute(made.element, lets) != made.element ||
        std::ranges::any_of(made.element.operands(), &Expr::reads_memory) ||
        std::ranges::any_of(made.axes, is_loaded)) {
      return std::nullopt;
    }
    const analysis::Effects effects = analysis::effects_of(nest);
    if (effects.writes.size() != 1 || effects.reads.contains(made.target())) return std::nullopt;
    return made;
  }
};

class TriangleSharer {
 public:
  TriangleSharer(const Stmt& scope, const analysis::Memory& memory, const analysis::Facts& facts)
      : stmts_(statements(scope)), memory_(memory), facts_(facts) {}

  /// The scope with the triangle that statement `at` fills in place; empty if it cannot be.
  Stmt shared(size_t at) {
    Stmt call = stmts_[at];
    if (call.is<If>() && call.as<If>()->otherwise.empty()) call = call.as<If>()->then;
    if (!fills_triangle(call)) return {};
    const Buffer& triangle = call.as<Library>()->outputs[0].buffer;
    const std::vector<size_t> users = users_of(triangle);
    if (users.size() != 3 || users[1] != at || !memory_.is_alone(triangle)) return {};
    const auto spread = Spread::of(stmts_[users[2]], triangle);
    if (!spread || spread->target().type() != triangle.type() || spread->target().rank() != 2)
      return {};
    std::vector<size_t> earlier = users_of(spread->target());
    std::erase_if(earlier, [&](size_t user) { return user >= users[2]; });
    if (earlier.empty()) return {};
    if (earlier.size() == 1 && mirror(*spread, stmts_[users[2]])) {
      stmts_[earlier[0]] = {};
      return substitute(seq(stmts_), {{spread->target(), triangle}});
    }
    if (earlier[0] > at || earlier.size() > 2 || !memory_.is_alone(spread->target())) return {};
    Stmt none;
    if (!move_into_target(*spread, call, stmts_[at],
                          earlier.size() == 2 ? stmts_[earlier[1]] : none, stmts_[users[2]])) {
      return {};
    }
    stmts_[users[0]] = {};
    return seq(stmts_);
  }

 private:
  /// The buffer's Allocate, and each statement that names it; none unless the scope allocates it.
  std::vector<size_t> users_of(const Buffer& buffer) const {
    std::vector<size_t> users;
    for (size_t at = 0; at < stmts_.size(); ++at) {
      if (users.empty() ? allocates(stmts_[at], buffer)
                        : free_symbols(stmts_[at]).buffers.contains(buffer)) {
        users.push_back(at);
      }
    }
    return users;
  }

  /// For `b[i, j] = f(a[max(i, j), min(i, j)])`: makes the upper half first, and then the lower.
  bool mirror(const Spread& spread, Stmt& nest) const {
    const Exprs& at = spread.stores[0].indices;
    if (spread.stores.size() != 1 || spread.maps.size() != 1 ||
        !std::ranges::is_permutation(at, indices_of(spread.axes)) ||
        spread.element.operands() != Exprs{max(at[0], at[1]), min(at[0], at[1])} ||
        *memory_.layout(spread.target()) != *memory_.layout(*spread.element.loaded())) {
      return false;
    }
    const auto half = [&](const Expr& where, const Exprs& source) {
      const Stmt body = rewrite_exprs(spread.body, [&](const Expr& expr) {
        return expr == spread.element ? load(*expr.loaded(), source) : expr;
      });
      return duplicate(map_over(spread.axes, {If{where, body, {}}, nest.where()}, nest.where()));
    };
    const bool only_copies = spread.stores[0].value == spread.element;
    nest = seq({half(lt(at[0], at[1]), {at[1], at[0]}),
                only_copies ? Stmt() : half(le(at[1], at[0]), at)});
    return true;
  }

  /// For a nest that stores each element at its own place, give or take a constant. The routine
  /// writes there, and `fill`, which came before, now follows it and keeps clear of those places.
  bool move_into_target(const Spread& spread, const Stmt& call, Stmt& around_call, Stmt& fill,
                        Stmt& nest) const {
    const auto own = std::ranges::find_if(spread.stores, [&](const Store& store) {
      return constant_offset(store.indices[0], spread.element[0]) >= 0 &&
             constant_offset(store.indices[1], spread.element[1]) >= 0;
    });
    if (own == spread.stores.end()) return false;
    const auto output = view_in_target(call.as<Library>()->outputs[0], spread, own->indices);
    const Stmt late_fill = fill.empty() ? fill : outside(spread, own->indices, fill);
    if (!output || late_fill.empty() != fill.empty()) return false;

    const Var product("product", spread.element.type());
    Stmt body = seq({{Let{product, load(spread.target(), own->indices)}, nest.where()},
                     substitute(spread.body, spread.element, product)});
    const analysis::Dependences dependences(memory_);
    for (auto map = spread.maps.rbegin(); map != spread.maps.rend(); ++map) {
      if (dependences.carried(axes_of(*map), body)) return false;
      body = map_over(axes_of(*map), body, map->where());
    }
    Library moved = *call.as<Library>();
    moved.outputs[0] = *output;
    around_call = rewrite(around_call, [&](const Stmt& stmt) {
      return stmt.same_as(call) ? Stmt(moved, call.where()) : stmt;
    });
    nest = seq({late_fill, body});
    fill = {};
    return true;
  }

  /// What `view` of the triangle becomes if the nest's element lies at `place` in the target.
  std::optional<View> view_in_target(const View& view, const Spread& spread,
                                     const Exprs& place) const {
    const Layout& whole = *memory_.layout(view.buffer);
    const Layout& target = *memory_.layout(spread.target());
    const Exprs corner{place[0] - spread.element[0], place[1] - spread.element[1]};
    analysis::Facts facts = facts_;
    for (const Expr& extent : view.layout.shape) facts.assume(lt(0, extent));
    for (const size_t d : {0, 1}) {
      if (!facts.proves(le(corner[d] + whole.shape[d], target.shape[d]))) return std::nullopt;
    }
    View moved{spread.target(), target.offset(corner), {whole.shape, target.strides}};
    if (view.offset != 0) return std::nullopt;
    if (view.layout == whole) return moved;
    return transposed(view).layout == whole ? std::optional(transposed(moved)) : std::nullopt;
  }

  /// `fill` for the elements that are at `place` in no iteration; empty if it is no plain fill.
  static Stmt outside(const Spread& spread, const Exprs& place, const Stmt& fill) {
    const auto* store = fill.is<Map>() ? body_of(fill).as<Store>() : nullptr;
    if (store == nullptr || store->atomic || !analysis::effects_of(fill).reads.empty()) return {};
    analysis::Polytope points;
    for (const Axis& axis : spread.axes) points.add(axis);
    for (const size_t d : {0, 1}) {
      if (!points.add(both(le(place[d], store->indices[d]), le(store->indices[d], place[d]))))
        return {};
    }
    if (!points.eliminate(spread.axes[1].var) || !points.eliminate(spread.axes[0].var)) return {};
    const Stmt body(If{negation(points.condition()), body_of(fill), {}}, fill.where());
    return map_over(axes_of(fill), body, fill.where());
  }

  Stmts stmts_;
  const analysis::Memory& memory_;
  const analysis::Facts& facts_;
};

}  // namespace

Function triangles_in_place(const Function& function, Remarks& remarks) {
  if (!contains(function.body, fills_triangle)) return function;
  const analysis::Memory memory(function);
  const auto facts = analysis::Facts::throughout(function);
  bool changed = false;
  const Stmt body = rewrite(function.body, [&](const Stmt& scope) {
    const Stmts stmts = scope.is<Seq>() && !changed ? statements(scope) : Stmts();
    for (size_t at = 0; at < stmts.size(); ++at) {
      if (!contains(stmts[at], fills_triangle)) continue;
      Stmt shared = TriangleSharer(scope, memory, facts).shared(at);
      if (shared.empty()) continue;
      remarks.done(stmts[at].where(), "computes its triangle of products where the result lies");
      changed = true;
      return shared;
    }
    return scope;
  });
  return changed ? triangles_in_place(function.with_body(body), remarks) : function;
}

}  // namespace treadle::passes
