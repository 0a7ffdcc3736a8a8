#include "chiplet/network/link_type.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "chiplet/formats/text.h"

namespace treadle::chiplet {
namespace {

struct Preset {
  std::string_view name;
  double nanoseconds;
  double gigabytes_a_second;  // In each direction.
  double picojoules_a_bit;
};

// docs/network.md gives the source of each figure.
constexpr std::array presets = {
    Preset{"ucie-advanced", 2, 256, 0.25}, Preset{"ucie-standard", 2, 64, 0.5},
    Preset{"nvlink-c2c", 5, 450, 1.3},     Preset{"nvlink4", 100, 25, 5.5},
    Preset{"pcie5", 100, 63, 6.5},
};

LinkType preset_link(std::string_view name, double gigahertz) {
  std::string known;
  for (const Preset& preset : presets) {
    if (same_letters(preset.name, name)) {
      return {.delay = std::max<Cycle>(1, std::llround(preset.nanoseconds * gigahertz)),
              .width = preset.gigabytes_a_second / gigahertz,
              .energy = preset.picojoules_a_bit,
              .buffer = LinkType::round_trip};
    }
    known += fmt::format("{}{}", known.empty() ? "" : ", ", preset.name);
  }
  throw Mistake(fmt::format("'{}' is not a link preset; there are {}", name, known));
}

}  // namespace

void LinkType::set(std::string_view key, std::string_view value) {
  const auto number = [&](double least, double most) {
    const auto parsed = parse_number<double>(value);
    if (parsed && *parsed >= least && *parsed <= most) return *parsed;
    throw Mistake(fmt::format("a link's {} must be a number from {} to {:.0f}, not '{}'", key,
                              least, most, value));
  };
  if (same_letters(key, "delay")) {
    delay = std::max<Cycle>(1, static_cast<Cycle>(std::ceil(number(0, 1e9))));
  } else if (same_letters(key, "width")) {
    width = number(0.001, 1e9);
  } else if (same_letters(key, "energy")) {
    energy = number(0, 1e9);
  } else if (same_letters(key, "buffer")) {
    buffer = same_letters(value, "auto") ? round_trip : static_cast<uint32_t>(number(1, 1e9));
  } else {
    throw Mistake(fmt::format("a link has delay, width, energy and buffer, but no '{}'", key));
  }
}

LinkType LinkType::parse(std::string_view text, double gigahertz) {
  LinkType type;
  bool first = true;
  for (const std::string_view item : split(text, ", ")) {
    const size_t equals = item.find('=');
    if (equals != std::string_view::npos) {
      type.set(item.substr(0, equals), item.substr(equals + 1));
    } else if (first) {
      type = preset_link(item, gigahertz);
    } else {
      throw Mistake(fmt::format("in link '{}', '{}' must be NAME=VALUE", text, item));
    }
    first = false;
  }
  return type;
}

}  // namespace treadle::chiplet
