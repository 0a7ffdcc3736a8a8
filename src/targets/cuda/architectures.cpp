#include "targets/cuda/architectures.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "support/error.h"
#include "support/words.h"

namespace treadle::cuda {
namespace {

constexpr std::array architecture_table{
    Architecture{70, "Volta", 2048, 32, 96, 96, "12.9 or earlier"},
    Architecture{75, "Turing", 1024, 16, 64, 64, "10.0 or later"},
    Architecture{80, "Ampere", 2048, 32, 164, 163, "11.0 or later"},
    Architecture{86, "Ampere", 1536, 16, 100, 99, "11.1 or later"},
    Architecture{87, "Ampere", 1536, 16, 164, 163, "11.4 or later"},
    Architecture{89, "Ada", 1536, 24, 100, 99, "11.8 or later"},
    Architecture{90, "Hopper", 2048, 32, 228, 227, "11.8 or later"},
    Architecture{100, "Blackwell", 2048, 32, 228, 227, "12.8 or later"},
    Architecture{103, "Blackwell", 2048, 32, 228, 227, "12.9 or later"},
    Architecture{107, "Rubin", 1024, 16, 228, 227, "releases after 13.0"},
    Architecture{110, "Blackwell", 1536, 24, 228, 227, "13.0 or later"},
    Architecture{120, "Blackwell", 1536, 24, 100, 99, "12.8 or later"},
};

/// The suffixes that an architecture's name may have: features of one chip, or of one family.
std::string_view variants_of(const Architecture& row) {
  if (row.capability >= 100) return "af";
  return row.capability == 90 ? "a" : "";
}

bool spells(std::string_view text, const Architecture& row) {
  if (text.starts_with("sm")) text.remove_prefix(text.starts_with("sm_") ? 3 : 2);
  return text == std::to_string(row.capability) ||
         text == fmt::format("{}.{}", row.capability / 10, row.capability % 10);
}

std::string known_architectures() {
  std::vector<std::string> names;
  names.reserve(architecture_table.size());
  for (const Architecture& row : architecture_table) names.push_back(row.name());
  return fmt::format("The known ones are {}.", fmt::join(names, ", "));
}

Architecture parse_named(std::string_view text, std::string_view origin) {
  const std::string plain = plain_word(text);
  for (Architecture row : architecture_table) {
    std::string_view number = plain;
    if (!plain.empty() && variants_of(row).find(plain.back()) != std::string_view::npos) {
      row.variant = plain.back();
      number.remove_suffix(1);
    }
    if (spells(number, row)) return row;
  }
  throw CompileError({}, fmt::format("unknown CUDA architecture '{}'{}", text, origin),
                     known_architectures());
}

}  // namespace

std::string Architecture::name() const {
  return fmt::format("sm_{}{}", capability, std::string_view(&variant, variant == 0 ? 0 : 1));
}

std::span<const Architecture> architectures() { return architecture_table; }

Architecture parse_architecture(std::string_view text) { return parse_named(text, ""); }

Architecture architecture_of(int major, int minor) {
  const int capability = 10 * major + minor;
  const auto* after =
      std::ranges::upper_bound(architecture_table, capability, {}, &Architecture::capability);
  if (after == architecture_table.begin()) {
    throw CompileError({},
                       fmt::format("a GPU of compute capability {}.{} is too old", major, minor),
                       "Treadle needs 7.0 or higher. Use target=\"cpu\".");
  }
  Architecture found = *(after - 1);
  if (found.capability != capability) found.family = "";
  found.capability = capability;
  return found;
}

std::optional<Architecture> chosen_architecture(std::string_view requested) {
  if (!requested.empty()) return parse_architecture(requested);
  const char* variable = std::getenv("TREADLE_CUDA_ARCH");
  if (variable == nullptr || *variable == 0) return std::nullopt;
  return parse_named(variable, " in TREADLE_CUDA_ARCH");
}

}  // namespace treadle::cuda
