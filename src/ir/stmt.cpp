#include "ir/stmt.h"

namespace treadle::ir {

template <Statement Node>
Stmt::Stmt(Node node, SourceLocation where)
    : node_(std::make_shared<const StmtNode>(StmtNode{std::move(node), std::move(where)})) {}

// Instantiated here alone: the variant's members are slow to compile.
template Stmt::Stmt(Seq, SourceLocation);
template Stmt::Stmt(Let, SourceLocation);
template Stmt::Stmt(Store, SourceLocation);
template Stmt::Stmt(Loop, SourceLocation);
template Stmt::Stmt(Map, SourceLocation);
template Stmt::Stmt(Reduce, SourceLocation);
template Stmt::Stmt(Scan, SourceLocation);
template Stmt::Stmt(While, SourceLocation);
template Stmt::Stmt(If, SourceLocation);
template Stmt::Stmt(Block, SourceLocation);
template Stmt::Stmt(Leave, SourceLocation);
template Stmt::Stmt(Return, SourceLocation);
template Stmt::Stmt(Check, SourceLocation);
template Stmt::Stmt(Allocate, SourceLocation);
template Stmt::Stmt(Free, SourceLocation);
template Stmt::Stmt(Alias, SourceLocation);
template Stmt::Stmt(Slot, SourceLocation);
template Stmt::Stmt(Bind, SourceLocation);
template Stmt::Stmt(Transfer, SourceLocation);
template Stmt::Stmt(Library, SourceLocation);
template Stmt::Stmt(Barrier, SourceLocation);
template Stmt::Stmt(Shuffle, SourceLocation);
template Stmt::Stmt(Mma, SourceLocation);

Stmt::Stmt() {
  static const Stmt nothing = Seq{};
  node_ = nothing.node_;
}

const SourceLocation& Stmt::where() const { return node_->where; }

bool Stmt::empty() const { return is<Seq>() && as<Seq>()->stmts.empty(); }

Stmt seq(const Stmts& stmts) {
  Stmts flat;
  flat.reserve(stmts.size());
  for (const Stmt& stmt : stmts) {
    if (const auto* nested = stmt.as<Seq>()) {
      flat.insert(flat.end(), nested->stmts.begin(), nested->stmts.end());
    } else {
      flat.push_back(stmt);
    }
  }
  return flat.size() == 1 ? flat[0] : Stmt(Seq{std::move(flat)});
}

Stmts statements(const Stmt& stmt) { return stmt.is<Seq>() ? stmt.as<Seq>()->stmts : Stmts{stmt}; }

Layout Layout::dense(Exprs shape) {
  Exprs strides(shape.size(), 1);
  for (size_t d = shape.size(); d-- > 1;) strides[d - 1] = strides[d] * shape[d];
  return {std::move(shape), std::move(strides)};
}

Expr Layout::offset(const Exprs& indices) const {
  Exprs at = indices;
  // Row `k // n` and column `k % n` of dense rows are element `k`, whatever `n` is.
  for (size_t d = 1; d < at.size() && d < shape.size(); ++d) {
    if (!at[d].is(Op::Mod) || at[d - 1] != floor_div(at[d][0], at[d][1]) ||
        (at[d][1] != shape[d] && at[d][1] != max(shape[d], 1)) ||
        strides[d - 1] != strides[d] * shape[d]) {
      continue;
    }
    at[d - 1] = 0;
    at[d] = Expr(at[d][0]);
  }
  Expr sum = 0;
  for (size_t d = 0; d < at.size(); ++d) sum = sum + at[d] * strides[d];
  return sum;
}

}  // namespace treadle::ir
