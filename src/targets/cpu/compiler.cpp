#include "targets/cpu/compiler.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <sstream>
#include <system_error>

#include "support/error.h"
#include "targets/cpu/features.h"
#include "targets/cpu/process.h"
#include "targets/file_identity.h"

namespace treadle::cpu {
namespace {

constexpr std::string_view install_a_compiler =
    "Install gcc or clang (on Debian or Ubuntu: apt install gcc libc6-dev), or name one in $CC.";

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

bool is_named_treadle(const std::filesystem::path& program) {
  return program.filename() == "treadle" || program.filename() == "treadle-cc";
}

std::vector<std::string> compiler_command() {
  const char* variable = std::getenv("CC");
  std::vector<std::string> command = words_of(variable != nullptr ? variable : "");
  // `make CC="treadle cc"` leaves that in the environment of the programs that it runs.
  if (command.empty() || std::ranges::any_of(command, is_named_treadle)) {
    for (const char* name : {"cc", "gcc", "clang"}) {
      if (auto path = find_program(name)) return {std::move(*path)};
    }
    throw CompileError({}, "cannot find a C compiler: $PATH has no cc, gcc or clang",
                       install_a_compiler);
  }
  const auto path = find_program(command[0]);
  if (!path) {
    throw CompileError({},
                       fmt::format("cannot find the C compiler '{}' that $CC names", command[0]),
                       install_a_compiler);
  }
  command[0] = *path;
  return command;
}

bool is_named_clang(const std::filesystem::path& program) {
  std::error_code ignored;
  const auto says_clang = [](const std::filesystem::path& path) {
    return path.filename().string().find("clang") != std::string::npos;
  };
  return says_clang(program) || says_clang(std::filesystem::canonical(program, ignored));
}

}  // namespace

Compiler::Compiler(std::vector<std::string> command) : command_(std::move(command)) {
  // With a launcher such as ccache, the compiler is a later word.
  for (const std::string& word : command_) {
    const auto path = word.starts_with('-') ? std::nullopt : find_program(word);
    if (!path) continue;
    files_ += targets::file_identity(*path) + '\n';
    is_clang_ = is_named_clang(*path);
  }
}

Compiler Compiler::find() { return Compiler(compiler_command()); }

std::vector<std::string> Compiler::flags(const targets::BuildOptions& options) const {
  std::string text = "-std=gnu11 -O2 -march=native -fopenmp-simd -fPIC -pipe -w";
  // What the IR means: integers wrap, arguments of different types may overlap, and nothing reads
  // errno or the floating-point flags.
  text += " -fwrapv -fno-strict-aliasing -fno-math-errno -fno-trapping-math";
  // Not -ffast-math, which assumes NaN away and makes the whole process flush to zero.
  text += options.fastmath
              ? " -ffp-contract=fast -fassociative-math -freciprocal-math -fno-signed-zeros"
              : " -ffp-contract=off";
#ifdef __x86_64__
  text += " -mprefer-vector-width=512";
  if (is_clang_ && !options.scalar_math && !vector_functions().empty()) {
    text += " -fveclib=libmvec";
  }
  // gcc 12.2 copies the constant {x, x, 0, 0} as {x, x, x, x} if it may move 32 bytes at once.
  // Earlier versions lack these flags.
  if (!is_clang_ && files_.find("gcc-12") != std::string::npos) {
    text += " -mmove-max=128 -mstore-max=128";
    // A short loop made into such narrow moves would stall the vector loads that follow it.
    text += " -fno-tree-loop-distribute-patterns";
  }
#endif
  if (is_clang_) {
    text += " -fbracket-depth=4096";
  } else {
    text += " -ftree-vectorize -fvect-cost-model=dynamic";
    // A loop of a few vectors is unrolled, so that their running totals stay in registers.
    text += " -fpeel-loops --param max-completely-peel-times=4 --param max-peel-times=0";
    // Both would move work into the arms of a select, where the vectoriser gives up on it.
    text += " -fno-tree-sink -fno-thread-jumps";
    // This would turn a comparison of a select into a select of truth values, which stops it too.
    text += " -fno-tree-pre";
    if (!options.scalar_math) {
      for (const std::string& name : vector_functions()) text += " -DTR_VECTOR_" + name;
    }
  }
  text += " -shared -nostartfiles";
  return words_of(text);
}

std::string Compiler::identity(const targets::BuildOptions& options) const {
  static const std::string processor = processor_identity();
  return fmt::format("{}{} {}\n{}", files_, fmt::join(command_, " "),
                     fmt::join(flags(options), " "), processor);
}

void Compiler::build(std::string_view source, const std::string& output,
                     const targets::BuildOptions& options) const {
  std::vector<std::string> arguments = flags(options);
  arguments.insert(arguments.end(), {"-x", "c", "-", "-o", output, "-lm"});
  run(arguments, source);
}

void Compiler::build_object(std::string_view source, const std::string& output,
                            const targets::BuildOptions& options, std::string_view family) const {
  std::vector<std::string> arguments = flags(options);
  std::erase(arguments, "-march=native");
  if (!family.empty()) arguments.push_back(fmt::format("-march={}", family));
  arguments.insert(arguments.end(), {"-c", "-x", "c", "-", "-o", output});
  run(arguments, source);
}

void Compiler::run(const std::vector<std::string>& arguments, std::string_view source) const {
  std::vector<std::string> command = command_;
  command.insert(command.end(), arguments.begin(), arguments.end());
  Finished finished{};
  try {
    finished = run_program(command, source);
  } catch (const std::system_error& error) {
    throw CompileError({}, fmt::format("cannot run the C compiler: {}", error.what()),
                       install_a_compiler);
  }
  if (finished.succeeded) return;
  for (const int cause : {ENOSPC, EDQUOT, EFBIG}) {
    if (finished.output.find(std::generic_category().message(cause)) == std::string::npos) continue;
    throw std::system_error(
        cause, std::generic_category(),
        fmt::format("the C compiler cannot write in {} (set TMPDIR to a folder with room)",
                    std::filesystem::temp_directory_path().string()));
  }
  constexpr size_t longest_quotation = 4000;
  throw CompileError({},
                     fmt::format("the C compiler {} failed:\n{}", command_[0],
                                 finished.output.substr(0, longest_quotation)),
                     "Treadle needs a working gcc or clang, with the C library's headers.");
}

}  // namespace treadle::cpu
