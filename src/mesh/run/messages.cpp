#include "mesh/run/messages.h"

#include <treadle/runtime/transfer.h>

#include <algorithm>

namespace treadle::mesh {
namespace {

/// A Span with its numbers known.
struct KnownSpan {
  Direction direction;
  int64_t step, start, length, low, high, first, last, period, origin;

  std::pair<int64_t, int64_t> range(const Grid& grid, int rank) const {
    const int64_t coordinate = grid.coordinate(rank, direction);
    if (coordinate < first || coordinate > last) return {0, 0};
    const int64_t begin = start + step * coordinate;
    return {std::max(begin, low), std::min(begin + length, high)};
  }
};

std::vector<KnownSpan> take_spans(const Spread& spread, std::span<const int64_t>& numbers) {
  std::vector<KnownSpan> spans;
  for (const Span& span : spread) {
    const auto n = numbers;
    spans.push_back({span.direction, n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7], n[8]});
    numbers = numbers.subspan(9);
  }
  return spans;
}

Direction directions_of(const Spread& spread) {
  Direction all = Direction::None;
  for (const Span& span : spread) all = all | span.direction;
  return all;
}

class Matcher {
 public:
  Matcher(const Movement& movement, std::span<const int64_t> numbers, const Grid& grid)
      : grid_(grid),
        target_(take_spans(movement.target, numbers)),
        source_(take_spans(movement.source, numbers)),
        dealt_(directions_of(movement.source)) {}

  /// Whether two ranks' sources can be copies of each other.
  bool has_replicas() const { return grid_.count(dealt_) != grid_.ranks(); }

  /// Calls `use` on each box that `to` takes from `from`: in the target's memory, in the source's,
  /// and whether the two are the same indices. A box is right only for the rank that is asking.
  template <class Use>
  void match(int to, int from, const Use& use) const {
    for (const Direction axis : {Direction::X, Direction::Y}) {
      if (!meet(dealt_, axis) && grid_.coordinate(to, axis) != grid_.coordinate(from, axis)) return;
    }
    Box target{};
    Box source{};
    const auto from_dimension = [&](const auto& self, size_t d, int64_t count, bool same) -> void {
      if (d == target_.size()) {
        target.elements = source.elements = count;
        return use(target, source, same);
      }
      const auto [begin, end] = target_[d].range(grid_, to);
      const auto [held_begin, held_end] = source_[d].range(grid_, from);
      const int64_t period = target_[d].period;
      int64_t turn = period == 0 ? 0 : (begin / period - 1) * period;
      do {
        const int64_t low = std::max(begin, held_begin + turn);
        const int64_t high = std::min(end, held_end + turn);
        if (low < high) {
          target.start[d] = low - target_[d].origin;
          source.start[d] = low - turn - source_[d].origin;
          target.shape[d] = source.shape[d] = high - low;
          self(self, d + 1, count * (high - low), same && turn == 0);
        }
        turn += period;
      } while (period != 0 && turn < end);
    };
    from_dimension(from_dimension, 0, 1, true);
  }

 private:
  Grid grid_;
  std::vector<KnownSpan> target_;
  std::vector<KnownSpan> source_;
  Direction dealt_;
};

void add_box(std::vector<Message>& messages, int peer, const Box& box) {
  if (messages.empty() || messages.back().peer != peer) messages.push_back({peer});
  messages.back().boxes.push_back(box);
  messages.back().elements += box.elements;
}

void give_places(Messages& all, int rank) {
  std::vector<std::pair<int, Message*>> by_sender;
  by_sender.reserve(all.sends.size() + all.receives.size());
  for (Message& message : all.sends) by_sender.emplace_back(rank, &message);
  for (Message& message : all.receives) by_sender.emplace_back(message.peer, &message);
  std::ranges::stable_sort(by_sender, {}, &std::pair<int, Message*>::first);
  const Message* last_sent = nullptr;
  for (const auto& [sender, message] : by_sender) {
    message->is_repeat =
        sender == rank && last_sent != nullptr && last_sent->boxes == message->boxes;
    if (!message->is_repeat) all.room += message->elements;
    message->place = all.room - message->elements;
    if (sender == rank) last_sent = message;
  }
}

}  // namespace

tr_value Box::of(const tr_value& array) const {
  tr_value part = array;
  int64_t offset = 0;
  for (int d = 0; d < array.rank; ++d) {
    part.shape[d] = shape[d];
    offset += start[d] * array.strides[d];
  }
  part.data = static_cast<std::byte*>(array.data) + offset * runtime::element_size(array.dtype);
  return part;
}

Messages Messages::of(const Movement& movement, std::span<const int64_t> numbers, const Grid& grid,
                      int rank) {
  const Matcher matcher(movement, numbers, grid);
  Messages all;
  all.is_gather = directions_of(movement.target) == Direction::None && !matcher.has_replicas();
  matcher.match(rank, rank, [&](const Box& target, const Box& source, bool same) {
    if (!movement.in_place || !same) all.copies.emplace_back(target, source);
  });
  for (int step = 1; step < grid.ranks(); ++step) {
    // In turn from the next rank on, so that not all start with the same one.
    const int to = (rank + step) % grid.ranks();
    if (!all.is_gather || step == 1) {
      matcher.match(to, rank, [&](auto&, const Box& box, bool) { add_box(all.sends, to, box); });
    }
    const int from = (rank + grid.ranks() - step) % grid.ranks();
    matcher.match(rank, from,
                  [&](const Box& box, auto&, bool) { add_box(all.receives, from, box); });
  }
  give_places(all, rank);
  return all;
}

}  // namespace treadle::mesh
