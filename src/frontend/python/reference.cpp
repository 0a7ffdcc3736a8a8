#include "frontend/python/reference.h"

#include <fmt/core.h>
#include <treadle/abi.h>

#include <algorithm>

#include "frontend/python/core/limits.h"
#include "frontend/python/language/table.h"

namespace treadle::python {
namespace {

/// As users write it, with a mark if arrays have it too.
std::string shown_name(const Builtin& row) {
  const bool is_numpy = row.name.starts_with("numpy.");
  std::string text = "`" + (is_numpy ? "np" + row.name.substr(5) : row.name) + "`";
  if (is_numpy && (row.flags & (Builtin::Method | Builtin::Attribute)) != 0) text += "†";
  return text;
}

std::string shown_arguments(const Builtin& row) {
  if (row.signature == "index") return "a subscript";
  if (row.signature == "self" && (row.flags & Builtin::Attribute) != 0) return "an attribute";
  std::string_view text = row.signature;
  if (text.starts_with("self")) text.remove_prefix(std::min<size_t>(text.size(), 6));
  return fmt::format("`({})`", text);
}

std::string topic_table(const Topic& topic) {
  // Rows of one signature share a line.
  std::vector<std::pair<std::string, std::string>> lines;
  for (const Builtin& row : topic.rows) {
    const std::string arguments = shown_arguments(row);
    const auto line =
        std::ranges::find(lines, arguments, [](const auto& own) { return own.second; });
    if (line == lines.end()) {
      lines.emplace_back(shown_name(row), arguments);
    } else {
      line->first += " " + shown_name(row);
    }
  }
  std::string text = "\n### " + topic.title + "\n\n| names | arguments |\n| --- | --- |\n";
  for (const auto& [names, arguments] : lines)
    text += fmt::format("| {} | {} |\n", names, arguments);
  return text;
}

}  // namespace

std::string reference() {
  std::string text =
      "## Limits\n\nPast one of these, the call raises `CompileError`.\n\n| what | at most |\n| "
      "--- | --- |\n";
  for (const auto& [what, limit] : {
           std::pair{"iterations of a loop that must be unrolled", limits::unrolled_iterations},
           {"calls within calls, a recursion's included; or containers within one another",
            limits::call_depth},
           {"statements and expressions within one another, through calls too", limits::nesting},
           {"statements and expressions in all, after inlining and unrolling", limits::steps},
           {"passes over an inner loop; each loop around it that changes a type may double them",
            limits::retranslations},
           {"items of a tuple, list or dict that is passed in or has unlike items", limits::items},
           {"values in one `return` that are an array on one path and something else on another",
            limits::returned_choices},
           {"dimensions of an array; an argument with more raises `ValueError`", int{TR_MAX_RANK}},
       }) {
    text += fmt::format("| {} | {} |\n", what, limit);
  }
  text +=
      "\n## Functions\n\nAn argument that is not listed is refused. † marks what is also a method "
      "or an attribute of arrays.\n";
  for (const Topic& topic : topics()) text += topic_table(topic);
  return text;
}

}  // namespace treadle::python
