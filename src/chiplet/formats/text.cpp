#include "chiplet/formats/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <fstream>
#include <sstream>

#include "chiplet/basics.h"

namespace treadle::chiplet {

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  pieces.reserve(10);
  for (size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, start);
    pieces.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return pieces;
}

bool same_letters(std::string_view a, std::string_view b) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::vector<uint32_t> parse_extents(std::string_view text) {
  std::vector<uint32_t> extents;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find_first_of("xX", start), text.size());
    const std::vector<std::string_view> words = split(text.substr(start, end - start), " \t\r\n");
    extents.push_back(words.size() == 1 ? parse_number<uint32_t>(words[0]).value_or(0) : 0);
    if (extents.back() == 0) return {};
    start = end + 1;
  }
  return extents;
}

std::string grouped(int64_t number) {
  std::string text = std::to_string(number);
  const size_t sign = number < 0 ? 1 : 0;
  for (size_t end = text.size(); end > sign + 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string_view without_byte_order_mark(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

void require_narrow(std::string_view text, std::string_view name) {
  if (text.find('\0') == std::string_view::npos) return;
  throw Mistake(fmt::format("{}: it has zero bytes, as UTF-16 does: save it as UTF-8", name));
}

std::string read_text(const std::filesystem::path& path, std::string_view what) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) {
    throw Mistake(fmt::format("cannot read the {} {}: {}", what, path.string(),
                              std::strerror(file ? EISDIR : errno)));
  }
  std::ostringstream stream;
  stream << file.rdbuf();
  std::string text = std::move(stream).str();
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

}  // namespace treadle::chiplet
