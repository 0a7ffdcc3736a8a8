#pragma once

#include <string>

#include "analysis/facts.h"
#include "ir/visit.h"

/// Small pieces that several passes use.
namespace treadle::passes {

/// `body` in a Map over `axes`; with no axes, `body` itself.
ir::Stmt map_over(const ir::Axes& axes, const ir::Stmt& body, const SourceLocation& where);

/// `body` in one Loop for each of `axes`.
ir::Stmt loops_over(const ir::Axes& axes, ir::Stmt body, const SourceLocation& where);

/// `op` as a reduction applies it: integers wrap.
ir::Expr combine(ir::Op op, const ir::Expr& a, const ir::Expr& b);

/// What a Scan starts from. Unlike a sum, the running sum of negative zeros keeps their sign.
ir::Expr scan_start(ir::Op op, ir::Type type);

/// The number of iterations of `axes`.
ir::Expr point_count(const ir::Axes& axes);

/// The counters of `axes` in iteration number `point`, the last axis fastest.
ir::Substitution counters_at(const ir::Axes& axes, ir::Expr point);

/// Piece `index` of `count` nearly equal pieces of `axis`, each starting a multiple of `unit` in.
ir::Axis piece_of(const ir::Axis& axis, const ir::Expr& index, const ir::Expr& count, int64_t unit);

/// Whether every Check in `stmt` raises the same exception, or an IndexError, so that their
/// order does not matter.
bool raises_one_type(const ir::Stmt& stmt);

/// Whether `expr` has one value throughout `stmt`: it loads nothing, and uses nothing declared
/// there.
bool is_invariant(const ir::Expr& expr, const ir::Stmt& stmt);

/// Whether it is an int64 that loads nothing, and lies so far from the type's ends that its
/// difference from another such cannot overflow.
bool is_modest(const ir::Expr& expr, const analysis::Facts& facts);

/// `expr - base`, if that is a constant.
std::optional<int64_t> constant_offset(const ir::Expr& expr, const ir::Expr& base);

/// Each load in `expr`, once.
ir::Exprs loads_in(const ir::Expr& expr);

/// How a remark names a buffer.
std::string describe(const ir::Buffer& buffer);

}  // namespace treadle::passes
