#pragma once

#include <charconv>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace treadle::chiplet {

/// The number that the whole of `text` spells.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

/// The pieces of `text` between any of `separators`, without the empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators = " \t\r");

/// Whether they differ at most in letter case.
bool same_letters(std::string_view a, std::string_view b);

/// The sizes in "4x4" or "8". None unless all are positive numbers.
std::vector<uint32_t> parse_extents(std::string_view text);

/// "1,204".
std::string grouped(int64_t number);

std::string_view without_byte_order_mark(std::string_view text);

/// Throws a Mistake if `text` has zero bytes, as UTF-16 does. `name` is for the message.
void require_narrow(std::string_view text, std::string_view name);

/// A file's text, whose lines end in LF or CRLF even if they ended in CR alone. `what` names its
/// role in the Mistake that is thrown if it cannot be read.
std::string read_text(const std::filesystem::path& path, std::string_view what);

}  // namespace treadle::chiplet
