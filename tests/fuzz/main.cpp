// libFuzzer's entry points. `--target=NAME` chooses what they call.

#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <map>
#include <random>
#include <span>

#include "chiplet/formats/text.h"
#include "fuzz/fuzz.h"

namespace treadle::fuzz {
namespace {

using Target = void (*)(std::string_view);
Target chosen = nullptr;

Target target_named(std::string_view name) {
  const std::map<std::string_view, Target> targets = {{"architecture", architecture},
                                                      {"einsum", einsum},
                                                      {"flags", flags},
                                                      {"graph", graph},
                                                      {"grid", grid},
                                                      {"mesh", mesh_name},
                                                      {"protocol", protocol},
                                                      {"region", region},
                                                      {"scenario", scenario},
                                                      {"topology", topology},
                                                      {"trace", trace}};
  return targets.contains(name) ? targets.at(name) : nullptr;
}

constexpr std::array edge_numbers = {"-1",
                                     "0.001",
                                     "65535",
                                     "65536",
                                     "1000000000",
                                     "2147483647",
                                     "4294967294",
                                     "4294967296",
                                     "9007199254740991",
                                     "4611686018427387904",
                                     "9223372036854775807",
                                     "-9223372036854775808",
                                     "18446744073709551615",
                                     "1e308",
                                     "nan"};

/// Changes a word, or copies or drops a line. Unlike a change of bytes, that mostly keeps the
/// syntax, and so reaches the checks behind it.
void edit(std::string& text, std::minstd_rand& random) {
  const bool whole_lines = random() % 4 == 0;
  const auto parts = chiplet::split(text, whole_lines ? "\n" : " \t\r\n,:;=\"[]{}");
  if (parts.empty()) return;
  const auto is_number = [](std::string_view word) {
    return chiplet::parse_number<double>(word).has_value();
  };
  std::string_view old = parts[random() % parts.size()];
  if (!whole_lines && !is_number(old)) old = parts[random() % parts.size()];
  std::string fresh(parts[random() % parts.size()]);
  if (whole_lines) {
    fresh = random() % 2 == 0 ? "" : fmt::format("{}\n{}", old, fresh);
  } else if (is_number(old)) {
    fresh = random() % 4 == 0 ? edge_numbers[random() % edge_numbers.size()]
                              : std::to_string(random() % (2U << random() % 6));
  }
  text.replace(old.data() - text.data(), old.size(), fresh);
}

}  // namespace

void expect(bool promise, std::source_location where) {
  if (promise) return;
  fmt::print("{}:{}: this does not hold\n", where.file_name(), where.line());
  std::fflush(stdout);
  std::abort();
}

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines(1);
  for (const char c : text) c == '\n' ? void(lines.emplace_back()) : lines.back().push_back(c);
  return lines;
}

std::string as_windows_saves(std::string_view text) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char c : chiplet::without_byte_order_mark(text)) {
    if (c == '\n') saved += '\r';
    saved += c;
  }
  return saved;
}

extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

int LLVMFuzzerInitialize(const int* count, char*** words) {
  constexpr std::string_view flag = "--target=";
  for (const std::string_view word : std::span(*words, *count)) {
    if (word.starts_with(flag)) chosen = target_named(word.substr(flag.size()));
  }
  if (chosen != nullptr) return 0;
  fmt::print(stderr, "give --target=NAME, where NAME is a folder of tests/fuzz/seeds\n");
  std::exit(EXIT_FAILURE);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen({reinterpret_cast<const char*>(data), size});
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 3 == 0) return LLVMFuzzerMutate(data, size, most);
  std::string text(data, data + size);
  edit(text, random);
  return text.copy(reinterpret_cast<char*>(data), most);
}

/// Graphviz's parser loses some of what it has read when it meets a syntax error.
const char* __lsan_default_suppressions() { return "leak:libcgraph\nleak:libcdt\n"; }
}

}  // namespace treadle::fuzz
