#include "frontend/python/numpy/subscripts.h"

#include <algorithm>
#include <stdexcept>

namespace treadle::python {
namespace {

[[noreturn]] void refuse_subscripts(const std::string& problem) {
  throw std::invalid_argument(problem);
}

bool is_subscript(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// The subscripts of one operand, or of the output.
struct SubscriptTerm {
  std::string letters;
  size_t ellipsis = std::string::npos;  ///< The number of letters before it.

  explicit SubscriptTerm(std::string_view text) {
    for (size_t at = 0; at < text.size(); ++at) {
      if (is_subscript(text[at])) {
        letters += text[at];
      } else if (text.substr(at).starts_with("...") && !has_ellipsis()) {
        ellipsis = letters.size();
        at += 2;
      } else if (text[at] != ' ') {
        refuse_subscripts("subscripts must be letters, with at most one '...' for each operand");
      }
    }
  }

  bool has_ellipsis() const { return ellipsis != std::string::npos; }

  /// With labels for the ellipsis. They are counted from its end, as broadcasting aligns axes.
  std::string labels(int broadcast_axes) const {
    std::string all = letters;
    for (int k = 0; k < broadcast_axes; ++k) all.insert(ellipsis, 1, static_cast<char>('@' - k));
    return all;
  }
};

/// An ellipsis, and then in order the letters that occur once.
std::string implicit_output(std::string_view inputs) {
  std::string output = "...";
  for (char c = 'A'; c <= 'z'; ++c) {
    if (is_subscript(c) && std::ranges::count(inputs, c) == 1) output += c;
  }
  return output;
}

}  // namespace

Subscripts parse_subscripts(std::string_view text, std::span<const int> ranks) {
  if (ranks.empty()) refuse_subscripts("must specify at least one operand");
  const size_t arrow = text.find("->");
  const std::string_view inputs = text.substr(0, arrow);
  if (std::ranges::count(inputs, ',') + 1 != std::ssize(ranks)) {
    refuse_subscripts("the subscripts do not match the number of operands");
  }

  Subscripts subscripts;
  int broadcast_axes = 0;
  for (std::string_view rest = inputs; const int rank : ranks) {
    const SubscriptTerm term(rest.substr(0, rest.find(',')));
    rest.remove_prefix(rest.find(',') + 1);
    const ptrdiff_t unnamed = rank - std::ssize(term.letters);
    if (unnamed < 0 || (unnamed > 0 && !term.has_ellipsis())) {
      refuse_subscripts("the subscripts do not match an operand's dimensions");
    }
    broadcast_axes = std::max(broadcast_axes, static_cast<int>(unnamed));
    subscripts.inputs.push_back(term.labels(static_cast<int>(unnamed)));
  }

  const SubscriptTerm output(arrow == std::string_view::npos ? implicit_output(inputs)
                                                             : std::string(text.substr(arrow + 2)));
  if (broadcast_axes > 0 && !output.has_ellipsis()) {
    refuse_subscripts("the output's subscripts need a '...' for the axes that have no letter");
  }
  for (const char c : output.letters) {
    if (inputs.find(c) == std::string_view::npos || std::ranges::count(output.letters, c) > 1) {
      refuse_subscripts(std::string("the output's subscript '") + c +
                        "' must occur there once, and in an input");
    }
  }
  subscripts.output = output.labels(broadcast_axes);
  return subscripts;
}

}  // namespace treadle::python
