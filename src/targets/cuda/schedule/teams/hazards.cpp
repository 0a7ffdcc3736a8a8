#include "targets/cuda/schedule/teams/hazards.h"

#include <algorithm>
#include <utility>

namespace treadle::cuda {

void Hazards::Unordered::add(const Unordered& other) {
  touches.insert(other.touches.begin(), other.touches.end());
  loop_starts.insert(other.loop_starts.begin(), other.loop_starts.end());
}

bool Hazards::may_collide(const Touch& a, const Touch& b) const {
  return !(a.by_first && b.by_first) && memory_.conflict(a.effects, b.effects);
}

bool Hazards::needs_barrier(const Touch& touch) const {
  return std::ranges::any_of(now.touches, [&](size_t number) {
    const Touch& earlier = touches_[number];
    return may_collide(earlier, touch) && (earlier.stmt.empty() || touch.stmt.empty() ||
                                           dependences_.between(earlier.stmt, touch.stmt));
  });
}

void Hazards::add(Touch touch) {
  if (touch.effects.reads.empty() && touch.effects.writes.empty()) return;
  for (const size_t loop : now.loop_starts) heads_[loop].insert(touches_.size());
  now.touches.insert(touches_.size());
  touches_.push_back(std::move(touch));
}

size_t Hazards::open_loop() {
  now.loop_starts.insert(heads_.size());
  heads_.emplace_back();
  return heads_.size() - 1;
}

bool Hazards::ends_with_hazard(size_t loop) const {
  // Variables differ between iterations, so indices tell nothing.
  return std::ranges::any_of(now.touches, [&](size_t last) {
    return std::ranges::any_of(
        heads_[loop], [&](size_t first) { return may_collide(touches_[last], touches_[first]); });
  });
}

void Hazards::close_loop(size_t loop) {
  for (auto& [label, unordered] : leaving_) {
    if (unordered.loop_starts.contains(loop)) unordered.add(now);
  }
}

void Hazards::leave(const ir::Label& label) { leaving_[label].add(std::exchange(now, {})); }

void Hazards::arrive(const ir::Label& label) {
  now.add(leaving_[label]);
  leaving_.erase(label);
}

}  // namespace treadle::cuda
