// The rewriting half of visit.h.

#include <algorithm>

#include "ir/fields.h"
#include "ir/visit.h"

namespace treadle::ir {
namespace {

using Rewritten = std::unordered_map<Expr, Expr>;

/// What to do to each kind of field; a kind without a function is left alone.
struct Changes {
  std::optional<FunctionRef<Expr(const Expr&)>> expr;
  std::optional<FunctionRef<Stmt(const Stmt&)>> stmt;
  const std::unordered_map<Buffer, Buffer>* buffers = nullptr;
  const std::unordered_map<Label, Label>* labels = nullptr;
  const Substitution* declared = nullptr;
  bool changed = false;

  void operator()(Expr& field) {
    if (expr) set(field, (*expr)(field));
  }
  void operator()(Stmt& field) {
    if (!stmt) return;
    const Stmt other = (*stmt)(field);
    changed |= !other.same_as(field);
    field = other;
  }
  void operator()(Buffer& field) {
    if (buffers != nullptr && buffers->contains(field)) set(field, buffers->at(field));
  }
  void operator()(Label& field) {
    if (labels != nullptr && labels->contains(field)) set(field, labels->at(field));
  }
  void operator()(Var& field) {
    if (declared != nullptr) set(field, *declared->at(field).var());
  }

  template <class Field>
  void set(Field& field, const Field& other) {
    changed |= field != other;
    field = other;
  }
};

Stmt change_fields(const Stmt& stmt, Changes changes) {
  return std::visit(
      [&](auto node) {
        for_each_field(node, changes);
        if (!changes.changed) return stmt;
        if constexpr (std::is_same_v<decltype(node), Seq>) {
          return seq(node.stmts);
        } else {
          return Stmt(std::move(node), stmt.where());
        }
      },
      stmt.node().kind);
}

Expr rewrite_once(const Expr& expr, FunctionRef<Expr(const Expr&)> change, Rewritten& done) {
  if (expr.operands().empty()) return change(expr);
  if (const auto found = done.find(expr); found != done.end()) return found->second;
  Exprs operands = expr.operands();
  for (Expr& operand : operands) operand = rewrite_once(operand, change, done);
  const Expr rebuilt = with_operands(expr, operands);
  // Folding may leave a variable, a load or an operand, which has been through `change` already.
  const bool folded = (expr.op() != nullptr && rebuilt.op() == nullptr) ||
                      std::ranges::find(operands, rebuilt) != operands.end();
  return done[expr] = folded ? rebuilt : change(rebuilt);
}

Expr substituted(const Expr& expr, const Substitution& values) {
  if (expr.var() == nullptr) return expr;
  const auto found = values.find(*expr.var());
  return found == values.end() ? expr : found->second;
}

}  // namespace

Expr rewrite(const Expr& expr, FunctionRef<Expr(const Expr&)> change) {
  Rewritten done;
  return rewrite_once(expr, change, done);
}

Stmt rewrite(const Stmt& stmt, FunctionRef<Stmt(const Stmt&)> change) {
  return change(map_children(stmt, [&](const Stmt& child) { return rewrite(child, change); }));
}

Stmt rewrite_exprs(const Stmt& stmt, FunctionRef<Expr(const Expr&)> change) {
  Rewritten done;
  return rewrite(stmt, [&](const Stmt& inner) {
    return map_exprs(inner, [&](const Expr& expr) { return rewrite_once(expr, change, done); });
  });
}

Expr substitute(const Expr& expr, const Expr& part, const Expr& value) {
  return rewrite(expr, [&](const Expr& each) { return each == part ? value : each; });
}

Stmt substitute(const Stmt& stmt, const Expr& part, const Expr& value) {
  return rewrite_exprs(stmt, [&](const Expr& each) { return each == part ? value : each; });
}

Stmt map_children(const Stmt& stmt, FunctionRef<Stmt(const Stmt&)> change) {
  return change_fields(stmt, {.stmt = change});
}

Stmt map_exprs(const Stmt& stmt, FunctionRef<Expr(const Expr&)> change) {
  return change_fields(stmt, {.expr = change});
}

Expr substitute(const Expr& expr, const Substitution& values) {
  return rewrite(expr, [&](const Expr& part) { return substituted(part, values); });
}

Stmt substitute(const Stmt& stmt, const Substitution& values) {
  return rewrite_exprs(stmt, [&](const Expr& part) { return substituted(part, values); });
}

Stmt substitute(const Stmt& stmt, const std::unordered_map<Buffer, Buffer>& buffers) {
  const Stmt loads_renamed = rewrite_exprs(stmt, [&](const Expr& part) {
    const auto found = part.loaded() != nullptr ? buffers.find(*part.loaded()) : buffers.end();
    return found == buffers.end() ? part : load(found->second, part.operands());
  });
  return rewrite(loads_renamed,
                 [&](const Stmt& inner) { return change_fields(inner, {.buffers = &buffers}); });
}

Stmt duplicate(const Stmt& stmt) {
  Substitution vars;
  std::unordered_map<Buffer, Buffer> buffers;
  std::unordered_map<Label, Label> labels;
  walk(stmt, [&](const Stmt& inner) {
    for_each_declared_var(
        inner, [&](const Var& var) { vars[var] = Var(var.name(), var.type(), var.hint()); });
    if (const Buffer* buffer = declared_buffer(inner)) {
      buffers[*buffer] = Buffer(buffer->name(), buffer->type(), buffer->rank());
    }
    if (const auto* block = inner.as<Block>()) labels[block->label] = Label(block->label.name());
  });
  return rewrite(substitute(substitute(stmt, vars), buffers), [&](const Stmt& inner) {
    return change_fields(inner, {.labels = &labels, .declared = &vars});
  });
}

}  // namespace treadle::ir
