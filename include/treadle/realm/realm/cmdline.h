#pragma once

#include <functional>

#include "realm/realm_c.h"

namespace Realm {

/// Sets variables from the flags that it knows, and passes over all other words. From a vector, it
/// removes those flags and their values, unless they were added with `keep`.
class CommandLineParser {
 public:
  template <class T>
  CommandLineParser& add_option_int(const std::string& optname, T& target, bool keep = false) {
    return add(optname, keep, [&target](const std::string& text) {
      long long number = 0;
      const RealmStatus read = read_integer(text, std::is_unsigned_v<T> && sizeof(T) == 8, number);
      return store(read, number, target);
    });
  }
  /// A number with an optional k, m, g or t. Without one, it is in `default_unit`.
  template <class T>
  CommandLineParser& add_option_int_units(const std::string& optname, T& target,
                                          char default_unit = 0, bool binary = true,
                                          bool keep = false) {
    return add(optname, keep, [=, &target](const std::string& text) {
      long long number = 0;
      const RealmStatus read = read_size(text, default_unit, binary, number);
      return store(read, number, target);
    });
  }
  CommandLineParser& add_option_string(const std::string& optname, std::string& target,
                                       bool keep = false);
  CommandLineParser& add_option_string(const std::string& optname, char* target, size_t maxlen,
                                       bool keep = false);
  /// Each use of the flag adds one.
  CommandLineParser& add_option_stringlist(const std::string& optname,
                                           std::vector<std::string>& target, bool keep = false);
  /// A flag with no value.
  CommandLineParser& add_option_bool(const std::string& optname, bool& target, bool keep = false);
  template <class T>
  CommandLineParser& add_option_method(const std::string& optname, T* target,
                                       bool (T::*method)(const std::string&), bool keep = false) {
    return add(optname, keep, [=](const std::string& text) {
      return (target->*method)(text) ? REALM_SUCCESS : REALM_ARGUMENT_ERROR_METHOD_RETURN_FALSE;
    });
  }

  /// These stop at the first bad value, and name its flag on stderr.
  RealmStatus parse_command_line_v2(std::vector<std::string>& cmdline);
  RealmStatus parse_command_line_v2(int argc, const char* const argv[]);
  bool parse_command_line(std::vector<std::string>& cmdline) {
    return parse_command_line_v2(cmdline) == REALM_SUCCESS;
  }
  bool parse_command_line(int argc, const char* const argv[]) {
    return parse_command_line_v2(argc, argv) == REALM_SUCCESS;
  }

 private:
  using Setter = std::function<RealmStatus(const std::string& value)>;
  struct Option {
    std::string name;
    bool keep;
    bool has_value;
    Setter set;
  };

  CommandLineParser& add(const std::string& name, bool keep, Setter set, bool has_value = true);
  /// With `all_bits`, a number of 2^63 or more is kept as its bits.
  static RealmStatus read_integer(const std::string& text, bool all_bits, long long& number);
  static RealmStatus read_size(const std::string& text, char unit, bool binary, long long& number);

  /// An unsigned type takes a negative number as C does: -1 is its greatest.
  template <class T>
  static RealmStatus store(RealmStatus read, long long number, T& target) {
    if (read != REALM_SUCCESS) return read;
    if constexpr (std::is_integral_v<T> && sizeof(T) < sizeof number && !std::is_same_v<T, bool>) {
      if (number > std::numeric_limits<T>::max() ||
          number < std::numeric_limits<std::make_signed_t<T>>::min())
        return REALM_ARGUMENT_ERROR_UNKNOWN_INTEGER;
    }
    target = static_cast<T>(number);
    return REALM_SUCCESS;
  }

  std::vector<Option> options_;
};

}  // namespace Realm
