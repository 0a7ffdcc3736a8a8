#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "frontend/c/graph/draft.h"
#include "frontend/c/graph/integers.h"
#include "ir/visit.h"

namespace treadle::c {

/// Goes forward through a draft, knowing what some cells hold, and writes it anew.
/// follower.cpp has straight code and branches, and count_loops.cpp has loops.
class Follower {
 public:
  explicit Follower(const Draft& draft);

  /// `body` anew, as a scope of its own.
  ir::Stmt scoped(const ir::Stmt& body);

 private:
  /// What cells hold. No value loads.
  using Values = std::map<ir::Buffer, ir::Expr>;

  struct Counting;

  ir::Stmt scoped(FunctionRef<void()> body);
  void follow(const ir::Stmt& stmt);
  void assign(const ir::Buffer& cell, const ir::Expr& value);
  void follow_branch(const ir::If& branch);
  void follow_block(const ir::Block& block);
  ir::Expr value(const ir::Expr& expr, const ir::Expr& guard = ir::boolean(true),
                 bool ends_loop = false);
  /// `value` in a form that may be copied to wherever it is used.
  ir::Expr held(const std::string& name, const ir::Expr& value);
  bool in_scope(const ir::Expr& expr) const;

  void follow_loop(const ir::Stmt& loop);
  ir::Expr with_bounds_read(const ir::Expr& test, const std::set<ir::Buffer>& written);
  Counting probe(const ir::Stmts& body, const std::set<ir::Buffer>& written);
  void count_trips(Counting& counting);
  Values follow_trips(const ir::Stmts& body, const Counting& counting, const ir::Axis& axis);

  ir::Builder out_;
  Integers integers_;
  /// Nothing where control cannot reach.
  std::optional<Values> values_ = Values();
  ir::Substitution lets_;
  std::set<ir::Var> scope_;
  std::map<ir::Label, std::vector<Values>> arrivals_;
  /// Set while only the values matter, and what is written will be dropped.
  bool probing_ = false;
};

}  // namespace treadle::c
