// The parsers of single words and lines.

#include <algorithm>
#include <stdexcept>

#include "chiplet/formats/text.h"
#include "driver/options.h"
#include "frontend/python/numpy/subscripts.h"
#include "fuzz/fuzz.h"
#include "mesh/grid.h"
#include "realm/cmdline.h"
#include "support/error.h"
#include "targets/cuda/architectures.h"

namespace treadle::fuzz {

/// As a GPU's name, and as a target's.
void architecture(std::string_view text) {
  const auto read = unless_refused<CompileError>([&] { return cuda::parse_architecture(text); });
  if (read) expect(driver::parse_options("cuda", read->name(), false).architecture == read->name());
  unless_refused<std::invalid_argument>([&] { return driver::parse_options(text, "", false); });
}

/// A line of subscripts, and one with a digit for each operand's rank.
void einsum(std::string_view text) {
  const std::vector<std::string> lines = lines_of(text);
  std::vector<int> ranks;
  for (const unsigned char digit : lines.back()) ranks.push_back(digit % 12);
  const auto read = unless_refused<std::invalid_argument>(
      [&] { return python::parse_subscripts(lines[0], ranks); });
  if (!read) return;
  expect(std::ranges::equal(read->inputs, ranks, {}, std::ranges::ssize));
  for (const char label : read->output) {
    const auto has_it = [&](const std::string& input) { return std::ranges::count(input, label); };
    expect(std::ranges::count(read->output, label) == 1);
    expect(std::ranges::any_of(read->inputs, has_it));
  }
}

/// Realm's command line, a word a line. A number that is taken is the one that was written.
void flags(std::string_view text) {
  std::vector<std::string> words = lines_of(text.substr(0, text.find('\0')));
  int number = 0;
  int64_t bytes = 0;
  std::array<char, 4> letters{};
  std::vector<std::string> list;
  bool flag = false;
  Realm::CommandLineParser parser;
  parser.add_option_int("-n", number)
      .add_option_int_units("-b", bytes, 'm')
      .add_option_string("-s", letters.data(), letters.size())
      .add_option_stringlist("-l", list, /*keep=*/true)
      .add_option_bool("-f", flag);
  if (words.size() == 2 && words[0] == "-n") {
    const auto written = chiplet::parse_number<double>(words[1]);
    if (parser.parse_command_line(words) && written) expect(number == *written);
  } else if (parser.parse_command_line(words) && list.empty()) {
    expect(bytes >= 0 && std::ranges::count(words, "-b") == 0);
  }
}

void mesh_name(std::string_view text) {
  using mesh::Grid;
  const auto read = unless_refused<std::invalid_argument>([&] { return Grid::parse(text); });
  if (!read) return;
  expect(read->ranks() >= 1 && read->ranks() <= Grid::most_ranks);
  expect(Grid::parse(read->name()) == *read);
}

}  // namespace treadle::fuzz
