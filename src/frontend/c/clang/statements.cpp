#include <clang/AST/StmtOpenMP.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/c/clang/lifter.h"
#include "frontend/c/graph/integers.h"

namespace treadle::c {
namespace {

using llvm::dyn_cast;
using llvm::isa;

bool is_constant_false(const clang::Expr* condition, const clang::ASTContext& context) {
  bool holds = true;
  return condition != nullptr && !condition->HasSideEffects(context) &&
         condition->EvaluateAsBooleanCondition(holds, context) && !holds;
}

}  // namespace

SourceLocation File::place(clang::SourceLocation location) {
  const clang::SourceManager& sources = context.getSourceManager();
  location = sources.getExpansionLoc(location);
  const clang::PresumedLoc presumed = sources.getPresumedLoc(location);
  if (presumed.isInvalid()) return {};
  auto& file = files_[presumed.getFilename()];
  if (!file) file = std::make_shared<const SourceFile>(SourceFile{presumed.getFilename()});
  const int column = static_cast<int>(presumed.getColumn()) - 1;
  SourceLocation result{file, static_cast<int>(presumed.getLine()), column, column};
  locations_[{file->name, result.line, column}] = location;
  return result;
}

clang::SourceLocation File::location(const SourceLocation& place) const {
  if (!place) return {};
  const auto found = locations_.find({place.file->name, place.line, place.column});
  return found == locations_.end() ? clang::SourceLocation() : found->second;
}

void Lifter::refuse(const std::string& reason) const { throw Refusal{out_.location(), reason}; }

void Lifter::move_to(const clang::Stmt* stmt) {
  out_.set_location(file_.place(stmt->getBeginLoc()));
}

Draft lift(File& file, const Uses& uses, std::span<const clang::Stmt* const> statements) {
  try {
    return Lifter(file, uses, /*by_rows=*/false).lift(statements);
  } catch (const Lifter::NeedsRows&) {
    return Lifter(file, uses, /*by_rows=*/true).lift(statements);
  }
}

Draft Lifter::lift(std::span<const clang::Stmt* const> statements) {
  start_ = statements.front()->getBeginLoc();
  first_ = statements.front();
  last_ = statements.back();
  move_to(statements.front());
  draft_.name = uses_.function().getName();
  draft_.where = out_.location();
  for (const clang::Stmt* stmt : statements) changed_.merge(changed_in(stmt));
  const clang::SourceManager& sources = context_.getSourceManager();
  std::vector<const clang::VarDecl*> outer_pointers;
  for (const clang::VarDecl* variable : changed_) {
    if (variable->getType()->isPointerType() &&
        sources.isBeforeInTranslationUnit(variable->getLocation(), start_)) {
      outer_pointers.push_back(variable);
    }
  }
  std::ranges::sort(outer_pointers, {}, &clang::VarDecl::getID);
  for (const clang::VarDecl* variable : outer_pointers) {
    const Place pointer = variable_place(variable);
    pointers_[variable] = {};
    assign_pointer(pointer, outer_pointee(pointer));
  }
  for (const clang::Stmt* stmt : statements) statement(stmt);
  return_outputs();
  draft_.body = ir::seq({prologue_.finish(), out_.finish()});
  return draft_;
}

void Lifter::statement(const clang::Stmt* stmt) {
  if (stmt == nullptr || isa<clang::NullStmt>(stmt)) return;
  move_to(stmt);
  if (++size_ > most_statements) refuse("it is too long");
  if (const auto* expr = dyn_cast<clang::Expr>(stmt)) return effect(expr);
  if (const auto* choice = dyn_cast<clang::IfStmt>(stmt)) return if_statement(*choice);
  if (const auto* hinted = dyn_cast<clang::AttributedStmt>(stmt)) {
    return statement(hinted->getSubStmt());
  }
  if (const auto* compound = dyn_cast<clang::CompoundStmt>(stmt)) {
    for (const clang::Stmt* part : compound->body()) statement(part);
  } else if (const auto* declaration = dyn_cast<clang::DeclStmt>(stmt)) {
    for (const clang::Decl* each : declaration->decls()) {
      if (const auto* variable = dyn_cast<clang::VarDecl>(each))
        declare(variable, variable->getInit());
      const auto* name = dyn_cast<clang::TypedefNameDecl>(each);
      if (name != nullptr && name->getUnderlyingType()->isVariablyModifiedType()) {
        refuse("it declares a type of variable size");
      }
    }
  } else if (const auto* counted = dyn_cast<clang::ForStmt>(stmt)) {
    {
      const llvm::SaveAndRestore header(header_, loop_depth_ + 1);
      statement(counted->getInit());
    }
    move_to(stmt);
    loop(counted->getCond(), counted->getBody(), counted->getInc(), true);
  } else if (const auto* tested = dyn_cast<clang::WhileStmt>(stmt)) {
    loop(tested->getCond(), tested->getBody(), nullptr, true);
  } else if (const auto* repeated = dyn_cast<clang::DoStmt>(stmt)) {
    loop(repeated->getCond(), repeated->getBody(), nullptr, false);
  } else if (isa<clang::BreakStmt, clang::ContinueStmt>(stmt)) {
    if (breaks_.empty()) refuse("it jumps out of an enclosing loop");
    leave(*(isa<clang::BreakStmt>(stmt) ? breaks_ : continues_).back());
  } else if (const auto* exit = dyn_cast<clang::ReturnStmt>(stmt)) {
    if (frames_.empty()) refuse("it returns from the function");
    Frame& frame = *frames_.back();
    if (exit->getRetValue() != nullptr) {
      frame.result ? initialise(*frame.result, exit->getRetValue()) : effect(exit->getRetValue());
    }
    leave(frame.end);
  } else if (isa<clang::OMPParallelForDirective, clang::OMPParallelForSimdDirective,
                 clang::OMPSimdDirective>(stmt)) {
    directive(*llvm::cast<clang::OMPLoopDirective>(stmt));
  } else {
    refuse(isa<clang::SwitchStmt>(stmt)                   ? "it has a 'switch'"
           : isa<clang::GotoStmt, clang::LabelStmt>(stmt) ? "it has a 'goto' or a label"
           : isa<clang::OMPExecutableDirective>(stmt)     ? "it has this OpenMP directive"
                                                          : "it has a statement of this kind");
  }
}

void Lifter::branch(const ir::Expr& condition, FunctionRef<void()> then,
                    FunctionRef<void()> otherwise) {
  if (condition.constant() != nullptr) return condition.is_true() ? then() : otherwise();
  const llvm::SaveAndRestore deeper(branch_depth_, branch_depth_ + 1);
  Pointers other = pointers_;
  const ir::Stmt first = out_.nested(then);
  std::swap(other, pointers_);
  const ir::Stmt second = out_.nested(otherwise);
  merge_pointers(other);

  // `if (x > most) most = x` is a maximum.
  if (const auto* only = first.as<ir::Store>(); only && only->indices.empty() && second.empty()) {
    const ir::Expr chosen =
        choose(condition, only->value, load(only->buffer), context_.getLangOpts().FastMath);
    if (chosen.is(ir::Op::Min) || chosen.is(ir::Op::Max))
      return out_.store(only->buffer, {}, chosen);
  }
  out_.add(ir::If{condition, first, second});
}

void Lifter::if_statement(const clang::IfStmt& stmt) {
  const auto is_label = [](const clang::Stmt* x) {
    return isa<clang::LabelStmt, clang::SwitchCase>(x);
  };
  if (any_part(&stmt, is_label)) refuse("it has a 'switch' or a label");
  branch(
      condition(stmt.getCond()), [&] { statement(stmt.getThen()); },
      [&] { statement(stmt.getElse()); });
}

void Lifter::leave(Target& target) {
  target.arrivals.push_back(pointers_);
  out_.add(ir::Leave{target.label});
}

void Lifter::block(Target& target, FunctionRef<void()> body) {
  out_.add(ir::Block{target.label, out_.nested(body)});
  for (const Pointers& arrival : target.arrivals) merge_pointers(arrival);
}

/// Each operand of `&&` is an exit of its own, so that one that can be counted is.
void Lifter::leave_unless(const clang::Expr* test, Target& target) {
  if (test == nullptr) return;
  const auto* joint = dyn_cast<clang::BinaryOperator>(test->IgnoreParens());
  if (joint != nullptr && joint->getOpcode() == clang::BO_LAnd) {
    leave_unless(joint->getLHS(), target);
    const llvm::SaveAndRestore deeper(branch_depth_, branch_depth_ + 1);
    return leave_unless(joint->getRHS(), target);
  }
  const llvm::SaveAndRestore header(header_, loop_depth_);
  out_.when(negation(condition(test)), [&] { leave(target); });
}

void Lifter::loop(const clang::Expr* test, const clang::Stmt* body, const clang::Expr* step,
                  bool tests_first) {
  const SourceLocation where = out_.location();
  const bool once = !tests_first && is_constant_false(test, context_);
  const llvm::SaveAndRestore deeper(loop_depth_, loop_depth_ + (once ? 0 : 1));
  if (loop_depth_ > deepest_nest) refuse("its loops nest too deeply");
  Target end{ir::Label("break")};
  const auto trip = [&] {
    if (tests_first) leave_unless(test, end);
    Target next{ir::Label("continue")};
    breaks_.push_back(&end);
    continues_.push_back(&next);
    block(next, [&] { statement(body); });
    breaks_.pop_back();
    continues_.pop_back();
    out_.set_location(where);
    if (step != nullptr) effect(step);
    if (!tests_first) leave_unless(test, end);
  };
  if (once) return block(end, trip);

  const Pointers entry = pointers_;
  const int started_at = clock_;
  const size_t first_use = pointer_uses_.size();
  // Whether each pointer that a trip takes from the one before points into what it did at first.
  const auto comes_round = [&] {
    return std::all_of(
        pointer_uses_.begin() + first_use, pointer_uses_.end(), [&](const auto& use) {
          const auto before = entry.find(use.first);
          if (use.second > started_at || before == entry.end() || !before->second.target)
            return true;
          const auto& now = pointers_[use.first].target;
          return now && now->path == before->second.target->path;
        });
  };
  block(end, [&] {
    out_.add(ir::While{out_.nested([&] {
      trip();
      if (comes_round()) return;
      // Two pointers that are swapped are back after two trips.
      trip();
      if (!comes_round()) refuse("a pointer moves from one array to another");
    })});
  });
}

void Lifter::directive(const clang::OMPLoopDirective& directive) {
  // Under -fopenmp-simd, all but `simd` is ignored.
  const bool threads =
      !isa<clang::OMPSimdDirective>(directive) && !context_.getLangOpts().OpenMPSimd;
  draft_.threaded |= threads;
  const llvm::SaveAndRestore outer_locals(locals_);
  const llvm::SaveAndRestore outer_reduced(reduced_);
  const auto make_private = [&](const clang::Expr* name) {
    const clang::VarDecl* variable = named_variable(name);
    if (variable == nullptr || variable->getType()->isPointerType()) return;
    if (threads) declare(variable, nullptr);
  };
  for (const clang::OMPClause* clause : directive.clauses()) {
    if (const auto* privates = dyn_cast<clang::OMPPrivateClause>(clause)) {
      for (const clang::Expr* name : privates->varlists()) make_private(name);
    } else if (const auto* reduction = dyn_cast<clang::OMPReductionClause>(clause)) {
      const clang::DeclarationName operation = reduction->getNameInfo().getName();
      if (operation.isIdentifier() && operation.getAsString() != "min" &&
          operation.getAsString() != "max") {
        refuse("it has a reduction of its own making");
      }
      for (const clang::Expr* name : reduction->varlists()) reduced_.insert(named_variable(name));
    } else if (!isa<clang::OMPSharedClause, clang::OMPDefaultClause, clang::OMPScheduleClause,
                    clang::OMPCollapseClause, clang::OMPNumThreadsClause, clang::OMPIfClause,
                    clang::OMPSimdlenClause, clang::OMPSafelenClause, clang::OMPAlignedClause,
                    clang::OMPProcBindClause>(clause)) {
      refuse("it has the OpenMP clause '" +
             llvm::omp::getOpenMPClauseName(clause->getClauseKind()).str() + "'");
    }
    for (const clang::Stmt* part : clause->children()) {
      const auto* expr = llvm::dyn_cast_or_null<clang::Expr>(part);
      if (expr != nullptr && expr->HasSideEffects(context_)) refuse("a clause has side effects");
    }
  }
  if (isa<clang::OMPParallelForDirective>(directive)) {
    for (const clang::Expr* counter : directive.counters()) make_private(counter);
  }
  statement(directive.getRawStmt());
}

}  // namespace treadle::c
