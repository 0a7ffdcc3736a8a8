#include "frontend/c/clang/compile.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/thread.h>
#include <llvm/TargetParser/Host.h>

#include <fstream>

#include "frontend/c/graph/calls.h"

namespace treadle::c {
namespace {

/// What parsing the user's file gave.
struct Parsed {
  std::string file;
  std::string text;
  std::vector<Region> regions;
  std::string diagnostics;  ///< Clang's.
  std::string remarks;      ///< Treadle's.
};

class FindRegions : public clang::ASTFrontendAction {
 public:
  explicit FindRegions(std::function<void(clang::ASTContext&)> find) : find_(std::move(find)) {}

 private:
  struct Consumer : clang::ASTConsumer {
    std::function<void(clang::ASTContext&)> find;
    void HandleTranslationUnit(clang::ASTContext& context) override { find(context); }
  };

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& /*compiler*/,
                                                        llvm::StringRef /*file*/) override {
    auto consumer = std::make_unique<Consumer>();
    consumer->find = find_;
    return consumer;
  }

  std::function<void(clang::ASTContext&)> find_;
};

bool makes_code_of_c(const clang::CompilerInvocation& job) {
  const clang::FrontendOptions& frontend = job.getFrontendOpts();
  const auto action = frontend.ProgramAction;
  using namespace clang::frontend;
  // It will be read twice, which a pipe cannot be.
  return (action == EmitObj || action == EmitAssembly || action == EmitBC || action == EmitLLVM) &&
         frontend.Inputs.size() == 1 &&
         frontend.Inputs[0].getKind().getLanguage() == clang::Language::C &&
         llvm::sys::fs::is_regular_file(frontend.Inputs[0].getFile());
}

/// Why no loop of this job may leave the program; empty if they may.
std::string_view why_nothing_is_lifted(const clang::CompilerInvocation& job) {
  const clang::LangOptions& language = job.getLangOpts();
  const clang::CodeGenOptions& code = job.getCodeGenOpts();
  const llvm::Triple target(job.getTargetOpts().Triple);
  if (target.getArch() != llvm::Triple(llvm::sys::getProcessTriple()).getArch() ||
      !target.isOSLinux() || target.getEnvironment() != llvm::Triple::GNU) {
    return "the program is for another kind of machine";
  }
  if (language.Freestanding) return "the program is freestanding";
  if (!language.Sanitize.empty() || code.hasProfileClangInstr() || code.hasProfileIRInstr() ||
      !code.CoverageNotesFile.empty() || !code.CoverageDataFile.empty() ||
      code.InstrumentFunctions ||
      language.getSignedOverflowBehavior() == clang::LangOptions::SOB_Trapping) {
    return "the program is instrumented";
  }
  if (language.getFPEvalMethod() > clang::LangOptions::FEM_Source &&
      language.getFPEvalMethod() != clang::LangOptions::FEM_UnsetOnCommandLine) {
    return "floats are computed with excess precision";
  }
  return {};
}

Parsed parse(const std::vector<std::string>& arguments, Request request) {
  Parsed parsed;
  std::vector<const char*> words;
  words.reserve(arguments.size());
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  std::string said;
  llvm::raw_string_ostream stream(said);
  stream.enable_colors(true);
  clang::CompilerInstance compiler;
  clang::DiagnosticsEngine silent(new clang::DiagnosticIDs, new clang::DiagnosticOptions,
                                  new clang::IgnoringDiagConsumer);
  clang::CompilerInvocation& job = compiler.getInvocation();
  if (!clang::CompilerInvocation::CreateFromArgs(job, words, silent) || !makes_code_of_c(job))
    return {};
  parsed.file = job.getFrontendOpts().Inputs[0].getFile();
  if (const std::string_view reason = why_nothing_is_lifted(job); !reason.empty()) {
    if (request.explains) {
      parsed.remarks = parsed.file + ": remark: no loop is lifted: " + std::string(reason) + '\n';
    }
    return parsed;
  }
  request.settings.fastmath = job.getLangOpts().UnsafeFPMath;
  request.settings.may_flush = job.getLangOpts().FiniteMathOnly;

  // The run that makes the object writes these.
  job.getDependencyOutputOpts() = {};
  job.getHeaderSearchOpts().Verbose = false;
  compiler.createDiagnostics(new clang::TextDiagnosticPrinter(stream, &job.getDiagnosticOpts()));
  compiler.setVerboseOutputStream(stream);
  FindRegions action([&](clang::ASTContext& context) {
    if (context.getDiagnostics().hasErrorOccurred()) return;
    const clang::SourceManager& sources = context.getSourceManager();
    parsed.text = sources.getBufferData(sources.getMainFileID());
    parsed.diagnostics = std::exchange(said, {});
    parsed.regions = find_regions(context, request);
    parsed.remarks = std::exchange(said, {});
  });
  compiler.ExecuteAction(action);
  parsed.diagnostics += said;
  return parsed;
}

int run_clang(const std::string& clang, const std::vector<std::string>& arguments,
              std::optional<llvm::StringRef> errors = std::nullopt) {
  std::vector<llvm::StringRef> words{clang, "-cc1"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return llvm::sys::ExecuteAndWait(clang, words, std::nullopt,
                                   {std::nullopt, std::nullopt, errors});
}

/// Whether the object could be made.
bool compile_with_calls(const std::string& clang, std::vector<std::string> arguments,
                        const Parsed& parsed, const std::filesystem::path& library, bool explains) {
  llvm::SmallString<128> rewritten;
  if (llvm::sys::fs::createTemporaryFile("treadle", "c", rewritten)) return false;
  const llvm::FileRemover remover(rewritten);
  if (!(std::ofstream(rewritten.c_str())
        << with_calls(parsed.text, parsed.regions, library) << std::flush)) {
    return false;
  }
  arguments.insert(arguments.end(), {"-w", "-remap-file", parsed.file + ';' + rewritten.c_str()});
  // Its errors are either Treadle's fault, or come again from the user's own text.
  const bool shows_errors = explains || std::ranges::any_of(arguments, [](const std::string& word) {
                              return word.starts_with("-R") || word == "-v" || word == "-H";
                            });
  return run_clang(clang, arguments,
                   shows_errors ? std::nullopt : std::optional<llvm::StringRef>("")) == 0;
}

}  // namespace

int compile(const std::string& clang, const std::vector<std::string>& arguments,
            const Request& request, const std::filesystem::path& library) {
  // Clang takes expressions thousands deep, and lifting one needs more stack than parsing it.
  Parsed parsed;
  llvm::thread(std::optional(1U << 28), [&] { parsed = parse(arguments, request); }).join();
  if (!parsed.regions.empty() &&
      compile_with_calls(clang, arguments, parsed, library, request.explains)) {
    llvm::errs() << parsed.diagnostics << parsed.remarks;
    return 0;
  }
  const int status = run_clang(clang, arguments);
  if (parsed.regions.empty()) llvm::errs() << parsed.remarks;
  if (!parsed.regions.empty() && request.explains) {
    llvm::errs() << parsed.file << ": remark: no loop is lifted: the calls did not compile\n";
  }
  return status < 0 ? EXIT_FAILURE : status;
}

}  // namespace treadle::c
