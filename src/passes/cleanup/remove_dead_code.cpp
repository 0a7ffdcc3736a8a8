#include "passes/cleanup/remove_dead_code.h"

#include <algorithm>
#include <unordered_set>

#include "analysis/sources.h"
#include "ir/visit.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// The scalars whose values reach nothing but stores to such scalars. Without a loop, the sweep
/// finds those by itself.
analysis::Buffers idle_cells(const Stmt& body, const analysis::Memory& memory) {
  if (!contains<Loop, While>(body)) return {};
  analysis::Buffers idle;
  Exprs needed;
  walk(body, [&](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    if (const Buffer* cell = stmt.is<Allocate>() ? declared_buffer(stmt) : nullptr;
        cell != nullptr && cell->rank() == 0 && memory.is_alone(*cell)) {
      idle.insert(*cell);
    } else if (!stmt.is<Let>() && (store == nullptr || !idle.contains(store->buffer))) {
      for_each_expr(stmt, [&](const Expr& expr) { needed.push_back(expr); });
      for_each_buffer(stmt, [&](const Buffer& buffer) {
        if (idle.contains(buffer)) needed.push_back(load(buffer));
      });
    }
  });
  if (idle.empty()) return idle;
  const analysis::ValueSources sources = analysis::value_sources(body);
  std::unordered_set<Expr> seen;
  while (!needed.empty() && !idle.empty()) {
    const Expr expr = needed.back();
    needed.pop_back();
    if (!seen.insert(expr).second) continue;
    if (expr.loaded() != nullptr) idle.erase(*expr.loaded());
    for (const Expr& operand : expr.operands()) needed.push_back(operand);
    for (auto [at, end] = sources.equal_range(expr); at != end; ++at) needed.push_back(at->second);
  }
  return idle;
}

/// Goes through a function backwards, and keeps what something later needs.
class Sweeper {
 public:
  explicit Sweeper(const Function& function)
      : memory_(function), idle_(idle_cells(function.body, memory_)) {
    for (const Parameter& parameter : function.parameters) {
      if (const auto* array = std::get_if<ArrayParameter>(&parameter)) read_.insert(array->buffer);
    }
  }

  Stmt sweep(const Stmt& body) {
    Stmts stmts = statements(body);
    for (auto stmt = stmts.rbegin(); stmt != stmts.rend(); ++stmt) {
      *stmt = what_is_needed_of(*stmt);
      for_each_expr(*stmt, [&](const Expr& expr) { need(expr); });
      for_each_buffer(*stmt, [&](const Buffer& buffer) {
        (stmt->is<Store>() ? named_ : read_).insert(buffer);
      });
    }
    return seq(stmts);
  }

 private:
  void need(const Expr& expr) {
    walk(expr, [&](const Expr& part) {
      if (const Var* var = part.var()) used_.insert(*var);
      if (const Buffer* buffer = part.loaded()) read_.insert(*buffer);
    });
  }

  bool is_read(const Buffer& buffer) const {
    return (read_.contains(buffer) && !idle_.contains(buffer)) || !memory_.is_alone(buffer);
  }

  bool is_dead(const Stmt& stmt) const {
    if (const auto* let = stmt.as<Let>()) return !used_.contains(let->var);
    if (const auto* store = stmt.as<Store>()) return !is_read(store->buffer);
    if (const auto* library = stmt.as<Library>()) {
      return std::ranges::none_of(library->outputs,
                                  [&](const View& output) { return is_read(output.buffer); });
    }
    const Buffer* declared = declared_buffer(stmt);
    return declared != nullptr && !read_.contains(*declared) && !named_.contains(*declared);
  }

  Stmt what_is_needed_of(const Stmt& stmt) {
    if (is_dead(stmt)) return {};
    if (stmt.is<Loop>() || stmt.is<While>()) {
      // The next iteration comes later too.
      for (const Buffer& buffer : analysis::effects_of(stmt).reads) read_.insert(buffer);
    }
    if (const auto* reduce = stmt.as<Reduce>()) {
      std::vector<Reduction> reductions = reduce->reductions;
      std::erase_if(reductions,
                    [&](const Reduction& each) { return !used_.contains(each.result); });
      for (const Reduction& reduction : reductions) need(reduction.value);
      const Stmt body = sweep(reduce->body);
      if (!reductions.empty()) return {Reduce{reduce->axes, body, reductions}, stmt.where()};
      return body.empty() ? body : Stmt(Map{reduce->axes, body}, stmt.where());
    }
    bool has_children = false;
    bool all_empty = true;
    const Stmt swept = map_children(stmt, [&](const Stmt& child) {
      Stmt kept = sweep(child);
      has_children = true;
      all_empty &= kept.empty();
      return kept;
    });
    return has_children && all_empty && !stmt.is<While>() ? Stmt() : swept;
  }

  analysis::Memory memory_;
  analysis::Buffers idle_;
  std::unordered_set<Var> used_;
  std::unordered_set<Buffer> read_;
  std::unordered_set<Buffer> named_;
};

}  // namespace

Function remove_dead_code(const Function& function, Remarks& /*remarks*/) {
  // A sweep keeps what a loop reads, even for a value that the sweep then finds dead.
  const Function once = function.with_body(Sweeper(function).sweep(function.body));
  return once.with_body(Sweeper(once).sweep(once.body));
}

}  // namespace treadle::passes
