#include "frontend/c/clang/search.h"

#include <clang/AST/Attr.h>
#include <clang/AST/StmtOpenMP.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/Lex/Lexer.h>
#include <fmt/core.h>

#include "frontend/c/clang/lifter.h"
#include "ir/visit.h"

namespace treadle::c {
namespace {

using llvm::dyn_cast;
using llvm::isa;
using Statements = std::span<const clang::Stmt* const>;

/// Each further nest lifts those before it again.
constexpr int most_nests = 24;

bool is_nest(const clang::Stmt* stmt) {
  if (const auto* hinted = dyn_cast<clang::AttributedStmt>(stmt)) stmt = hinted->getSubStmt();
  // Macros end in `while (0)`.
  const auto* repeated = dyn_cast<clang::DoStmt>(stmt);
  if (repeated != nullptr) {
    const auto* literal = dyn_cast<clang::IntegerLiteral>(repeated->getCond()->IgnoreParens());
    return literal == nullptr || literal->getValue() != 0;
  }
  return isa<clang::ForStmt, clang::WhileStmt, clang::OMPLoopDirective>(stmt);
}

/// The statement whose last token is that of `stmt`.
const clang::Stmt* last_statement(const clang::Stmt* stmt) {
  const clang::Stmt* last = nullptr;
  if (isa<clang::ForStmt, clang::WhileStmt, clang::IfStmt, clang::AttributedStmt,
          clang::OMPLoopDirective>(stmt)) {
    for_each_part(stmt, [&](const clang::Stmt* part) { last = part; });
  }
  return last != nullptr ? last_statement(last) : stmt;
}

class Search {
 public:
  Search(clang::ASTContext& context, const Request& request)
      : file_(context, request.associative),
        sources_(context.getSourceManager()),
        request_(request) {}

  std::vector<Region> regions;

  void in_function(const clang::FunctionDecl& function) {
    const clang::Stmt* body = function.getBody();
    if (!sources_.isInMainFile(body->getBeginLoc()) || !any_part(body, is_nest)) return;
    if (function.hasAttr<clang::OptimizeNoneAttr>()) return;
    uses_.emplace(function);
    among({&body, 1});
  }

 private:
  void within(const clang::Stmt* stmt) {
    // What stands in an OpenMP region is run by a team, and may be shared among it.
    if (isa<clang::Expr, clang::OMPExecutableDirective>(stmt)) return;
    if (const auto* block = dyn_cast<clang::CompoundStmt>(stmt)) {
      return among({block->body_begin(), block->size()});
    }
    if (const auto* hinted = dyn_cast<clang::AttributedStmt>(stmt))
      return within(hinted->getSubStmt());
    for_each_part(stmt, [&](const clang::Stmt* part) { among({&part, 1}); });
  }

  void among(Statements all) {
    for (size_t first = 0; first < all.size(); ++first) {
      if (!is_nest(all[first])) {
        within(all[first]);
        continue;
      }
      auto made = attempt(all.subspan(first, 1), {});
      if (const auto* refusal = std::get_if<Refusal>(&made)) {
        report(all[first], *refusal);
        within(all[first]);
        continue;
      }
      size_t last = first;
      for (size_t next = first + 1, nests = 1; next < all.size() && nests < most_nests; ++next) {
        if (!is_nest(all[next])) continue;
        auto longer = attempt(all.subspan(first, next + 1 - first), all.subspan(next + 1));
        if (!std::holds_alternative<Region>(longer)) break;
        made = std::move(longer);
        last = next;
        ++nests;
      }
      keep(std::get<Region>(std::move(made)), all.subspan(first, last + 1 - first));
      first = last;
    }
  }

  std::variant<Region, Refusal> attempt(Statements own, Statements following) {
    const SourceLocation start = file_.place(own.front()->getBeginLoc());
    try {
      for (const clang::Stmt* stmt : own) {
        if (declares_for(stmt, following))
          return Refusal{start, "a later statement needs its scope"};
      }
      Region region(lift(file_, *uses_, own), request_.settings);
      if (!locate(region, own))
        return Refusal{start, "it starts or ends within a macro or a header"};
      return region;
    } catch (const Refusal& refusal) {
      return refusal;
    } catch (const std::exception& error) {
      return Refusal{start, error.what()};
    }
  }

  static bool declares_for(const clang::Stmt* stmt, Statements following) {
    const auto* declaration = dyn_cast<clang::DeclStmt>(stmt);
    if (declaration == nullptr) return false;
    return std::ranges::any_of(declaration->decls(), [&](const clang::Decl* each) {
      const auto names_it = [&](const clang::Stmt* part) { return named_variable(part) == each; };
      return !isa<clang::VarDecl>(each) || std::ranges::any_of(following, [&](const auto* later) {
        return any_part(later, names_it);
      });
    });
  }

  /// Finds the region's text, with its last semicolon.
  bool locate(Region& region, Statements own) const {
    const clang::LangOptions& language = file_.context.getLangOpts();
    const clang::Stmt* last = last_statement(own.back());
    const clang::CharSourceRange range = clang::Lexer::makeFileCharRange(
        clang::CharSourceRange::getTokenRange(own.front()->getBeginLoc(), last->getEndLoc()),
        sources_, language);
    if (range.isInvalid() || !sources_.isWrittenInMainFile(range.getBegin())) return false;
    // Text in a macro's argument may be used twice, or made a string.
    if (sources_.isMacroArgExpansion(own.front()->getBeginLoc())) return false;
    clang::SourceLocation end = range.getEnd();
    if (!isa<clang::CompoundStmt, clang::NullStmt>(last)) {
      clang::Token next;
      if (clang::Lexer::getRawToken(end, next, sources_, language, /*IgnoreWhiteSpace=*/true) ||
          !next.is(clang::tok::semi)) {
        return false;
      }
      end = next.getEndLoc();
    }
    region.begin = sources_.getFileOffset(range.getBegin());
    region.end = sources_.getFileOffset(end);
    region.first_line = sources_.getPresumedLineNumber(range.getBegin());
    region.last_line = sources_.getPresumedLineNumber(end);
    return true;
  }

  /// Which of the two is faster must not decide a result.
  bool rounds_as_clang_does(const Region& region) const {
    bool reorders = region.settings.fastmath;
    walk_exprs(region.graph.body,
               [&](const ir::Expr& expr) { reorders |= expr.rule() == ir::Rule::Accumulates; });
    // A pragma keeps Clang from fusing in the original loops, but not in what they call.
    const clang::TargetInfo& target = file_.context.getTargetInfo();
    const auto mode = file_.context.getLangOpts().getDefaultFPContractMode();
    const bool can_fuse = target.hasFeature("fma") || !target.getTriple().isX86();
    const bool fuses = mode == clang::LangOptions::FPM_Fast ||
                       (mode != clang::LangOptions::FPM_Off && region.calls);
    return !reorders && !(can_fuse && fuses);
  }

  /// Empty if it might be faster than the original loops.
  static std::string why_it_cannot_gain(const Region& region) {
    const ir::Scalar* work = region.work.constant();
    if (work != nullptr && work->number.real() < regions::least_work_of_call)
      return "it does too little work to gain";
    return region.is_one_chain() ? "its iterations must run in order, so nothing can be gained"
                                 : "";
  }

  void keep(Region region, Statements own) {
    const std::string reason = request_.settings.target == "auto" ? why_it_cannot_gain(region) : "";
    if (!reason.empty()) {
      for (const clang::Stmt* stmt : own) {
        if (is_nest(stmt)) report(stmt, {{}, reason});
      }
      return;
    }
    region.settings.may_race = region.settings.target == "auto" && rounds_as_clang_does(region);
    if (request_.explains) report(region, own);
    regions.push_back(std::move(region));
  }

  void say(clang::DiagnosticsEngine::Level level, clang::SourceLocation where,
           const std::string& text) const {
    if (!request_.explains) return;
    clang::DiagnosticsEngine& diagnostics = file_.context.getDiagnostics();
    diagnostics.Report(where, diagnostics.getCustomDiagID(level, "%0")) << text;
  }

  void report(const clang::Stmt* nest, const Refusal& refusal) {
    say(clang::DiagnosticsEngine::Remark, nest->getBeginLoc(),
        "loop not lifted: " + refusal.reason);
    const clang::SourceLocation cause = file_.location(refusal.where);
    if (cause.isValid() && cause != sources_.getExpansionLoc(nest->getBeginLoc())) {
      say(clang::DiagnosticsEngine::Note, cause, "here");
    }
  }

  void report(const Region& region, Statements own) {
    passes::Remarks remarks;
    region.forecast(remarks);
    const std::string lifted = fmt::format("loop lifted, in the region of lines {} to {}",
                                           region.first_line, region.last_line);
    for (const clang::Stmt* stmt : own) {
      any_part(stmt, [&](const clang::Stmt* part) {
        if (!is_nest(part) || isa<clang::AttributedStmt, clang::OMPLoopDirective>(part))
          return false;
        const clang::SourceLocation where = sources_.getExpansionLoc(part->getBeginLoc());
        std::string text = lifted;
        for (const passes::Remark& remark : remarks.all()) {
          const std::string clause = "; it " + remark.text;
          if (file_.location(remark.where) == where && text.find(clause) == std::string::npos) {
            text += clause;
          }
        }
        say(clang::DiagnosticsEngine::Remark, where, text);
        return false;
      });
    }
  }

  File file_;
  const clang::SourceManager& sources_;
  const Request& request_;
  std::optional<Uses> uses_;
};

}  // namespace

std::vector<Region> find_regions(clang::ASTContext& context, const Request& request) {
  Search search(context, request);
  for (const clang::Decl* declaration : context.getTranslationUnitDecl()->decls()) {
    const auto* function = dyn_cast<clang::FunctionDecl>(declaration);
    if (function != nullptr && function->doesThisDeclarationHaveABody())
      search.in_function(*function);
  }
  return std::move(search.regions);
}

}  // namespace treadle::c
