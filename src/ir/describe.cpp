#include "ir/describe.h"

#include <fmt/args.h>
#include <fmt/format.h>

#include "ir/print.h"

namespace treadle::ir {
namespace {

struct CheckDetail {
  int64_t value;
};

}  // namespace
}  // namespace treadle::ir

/// Takes no format such as "{:999999999}", whose width alone could fill memory.
template <>
struct fmt::formatter<treadle::ir::CheckDetail> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(treadle::ir::CheckDetail detail, format_context& context) {
    return fmt::format_to(context.out(), "{}", detail.value);
  }
};

namespace treadle::ir {

std::string describe(const Stmt& stmt) {
  constexpr size_t longest = 400;
  std::string text = print(stmt);
  text.resize(std::min({text.find('\n'), text.size(), longest}));
  return stmt.where() ? fmt::format("{}  ({})", text, stmt.where().position()) : text;
}

std::optional<std::string> fill_in(const std::string& message, std::span<const int64_t> details) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const int64_t detail : details) arguments.push_back(CheckDetail{detail});
  try {
    return fmt::vformat(message, arguments);
  } catch (const fmt::format_error&) {
    return std::nullopt;
  }
}

}  // namespace treadle::ir
