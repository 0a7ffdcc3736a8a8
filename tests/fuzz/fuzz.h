#pragma once

#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

/// Each target gives any text to a parser, and ends the process if a promise is broken. An
/// exception that the parser does not document does so too. seeds/ has a folder for each.
namespace treadle::fuzz {

// graphs.cpp
void graph(std::string_view text);
void region(std::string_view text);

// networks.cpp
void grid(std::string_view text);
void topology(std::string_view text);
void trace(std::string_view text);

// simulations.cpp
void protocol(std::string_view text);
void scenario(std::string_view text);

// names.cpp
void architecture(std::string_view text);
void einsum(std::string_view text);
void flags(std::string_view text);
void mesh_name(std::string_view text);

void expect(bool promise, std::source_location where = std::source_location::current());

/// What `parse` returns, unless it throws a `Refusal`. That must say something, and begin with
/// `place`.
template <class Refusal>
auto unless_refused(const auto& parse, std::string_view place = "")
    -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Refusal& refusal) {
    const std::string_view message = refusal.what();
    expect(message.starts_with(place) && message.size() > place.size());
    return std::nullopt;
  }
}

/// The empty ones too.
std::vector<std::string> lines_of(std::string_view text);

/// With a byte order mark, and a carriage return before each line's end.
std::string as_windows_saves(std::string_view text);

}  // namespace treadle::fuzz
