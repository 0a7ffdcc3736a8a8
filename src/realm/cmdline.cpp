#include "realm/cmdline.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

namespace Realm {

CommandLineParser& CommandLineParser::add(const std::string& name, bool keep, Setter set,
                                          bool has_value) {
  options_.push_back({name, keep, has_value, std::move(set)});
  return *this;
}

CommandLineParser& CommandLineParser::add_option_string(const std::string& optname,
                                                        std::string& target, bool keep) {
  return add(optname, keep, [&target](const std::string& text) {
    target = text;
    return REALM_SUCCESS;
  });
}

CommandLineParser& CommandLineParser::add_option_string(const std::string& optname, char* target,
                                                        size_t maxlen, bool keep) {
  return add(optname, keep, [=](const std::string& text) {
    if (text.size() >= maxlen) return REALM_ARGUMENT_ERROR_OUTPUT_STRING_TOO_SHORT;
    std::copy_n(text.c_str(), text.size() + 1, target);
    return REALM_SUCCESS;
  });
}

CommandLineParser& CommandLineParser::add_option_stringlist(const std::string& optname,
                                                            std::vector<std::string>& target,
                                                            bool keep) {
  return add(optname, keep, [&target](const std::string& text) {
    target.push_back(text);
    return REALM_SUCCESS;
  });
}

CommandLineParser& CommandLineParser::add_option_bool(const std::string& optname, bool& target,
                                                      bool keep) {
  const auto set = [&target](const std::string&) {
    target = true;
    return REALM_SUCCESS;
  };
  return add(optname, keep, set, false);
}

RealmStatus CommandLineParser::read_integer(const std::string& text, bool all_bits,
                                            long long& number) {
  const bool negative = text.starts_with('-');
  const char* first = text.data() + (negative || text.starts_with('+') ? 1 : 0);
  unsigned long long magnitude = 0;
  const auto [end, error] = std::from_chars(first, text.data() + text.size(), magnitude);
  number = static_cast<long long>(negative ? -magnitude : magnitude);
  const bool fits = magnitude == 0 || (number < 0) == negative || (all_bits && !negative);
  return error == std::errc() && *end == '\0' && fits ? REALM_SUCCESS
                                                      : REALM_ARGUMENT_ERROR_UNKNOWN_INTEGER;
}

RealmStatus CommandLineParser::read_size(const std::string& text, char unit, bool binary,
                                         long long& number) {
  double amount = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), amount);
  if (error != std::errc()) return REALM_ARGUMENT_ERROR_UNKNOWN_INTEGER;
  std::string suffix = *end != '\0' ? end : std::string(1, unit != 0 ? unit : 'b');
  for (char& letter : suffix) letter = char(std::tolower(static_cast<unsigned char>(letter)));
  const size_t power = std::string_view("bkmgt").find(suffix[0]);
  const std::string rest = suffix.substr(1);
  if (power == std::string_view::npos ||
      !(rest.empty() || (power > 0 && (rest == "b" || rest == "ib"))))
    return REALM_ARGUMENT_ERROR_UNKNOWN_INTEGER_UNIT;
  amount *= std::pow(binary ? 1024.0 : 1000.0, double(power));
  if (!(amount >= 0 && amount < 0x1p63)) return REALM_ARGUMENT_ERROR_UNKNOWN_INTEGER;
  number = static_cast<long long>(amount);
  return REALM_SUCCESS;
}

RealmStatus CommandLineParser::parse_command_line_v2(std::vector<std::string>& cmdline) {
  for (auto word = cmdline.begin(); word != cmdline.end();) {
    const auto option = std::ranges::find(options_, *word, &Option::name);
    if (option == options_.end()) {
      ++word;
      continue;
    }
    if (option->has_value && word + 1 == cmdline.end()) {
      fmt::print(stderr, "{} needs a value\n", *word);
      return REALM_ARGUMENT_ERROR_MISSING_INPUT;
    }
    const auto last = word + (option->has_value ? 1 : 0);
    if (const RealmStatus status = option->set(*last); status != REALM_SUCCESS) {
      fmt::print(stderr, "{} cannot be '{}'\n", *word, *last);
      return status;
    }
    word = option->keep ? last + 1 : cmdline.erase(word, last + 1);
  }
  return REALM_SUCCESS;
}

RealmStatus CommandLineParser::parse_command_line_v2(int argc, const char* const argv[]) {
  std::vector<std::string> words(argv, argv + argc);
  return parse_command_line_v2(words);
}

}  // namespace Realm
