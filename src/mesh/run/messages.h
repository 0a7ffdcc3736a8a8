#pragma once

#include <treadle/abi.h>

#include <array>
#include <span>
#include <vector>

#include "mesh/distribution.h"

namespace treadle::mesh {

/// A box in one rank's memory.
struct Box {
  std::array<int64_t, TR_MAX_RANK> start;
  std::array<int64_t, TR_MAX_RANK> shape;
  int64_t elements;

  friend bool operator==(const Box&, const Box&) = default;
  /// That part of `array`.
  tr_value of(const tr_value& array) const;
};

/// Boxes that travel together, one after another and each in C order.
struct Message {
  int peer;
  std::vector<Box> boxes;
  int64_t elements = 0;
  int64_t place = 0;       ///< Where it starts in the Movement's room.
  bool is_repeat = false;  ///< It is what the message before it sends, and shares its place.
};

/// One rank's part in a Movement.
struct Messages {
  /// Pairs of a box of the target and a box of the source, which the rank has itself.
  std::vector<std::pair<Box, Box>> copies;
  std::vector<Message> sends;
  std::vector<Message> receives;
  /// All ranks want the same, from one source each: what one sends to any other is `sends[0]`.
  bool is_gather = false;
  /// The elements that all its messages take. Those of a gather lie in the order of their senders.
  int64_t room = 0;

  /// `numbers` are the values of `movement.numbers()`.
  static Messages of(const Movement& movement, std::span<const int64_t> numbers, const Grid& grid,
                     int rank);
};

}  // namespace treadle::mesh
