#include "regions/race.h"

#include <cmath>

namespace treadle::regions {
namespace {

constexpr int calls_in_a_round = 2;
constexpr int rounds_to_decide = 2;
/// What a round may lose by the original loops, unless the compiled code has won before.
constexpr double seconds_to_risk = 0.03;
/// So many calls in a row are looked at, since those of one program often differ.
constexpr int patience = 8;

}  // namespace

bool Race::wants_original(double work) const {
  const auto found = heats_.find(std::ilogb(work));
  if (found == heats_.end()) return false;
  const Heat& heat = found->second;
  if (heat.wins == rounds_to_decide || heat.calls < calls_in_a_round) return false;
  const double loss = work * (heat.original_seconds_per_work - heat.seconds / heat.work);
  return loss <= heat.seconds / 10 + (heat.wins == 0 ? seconds_to_risk : 0);
}

void Race::record_compiled(double seconds, double work) {
  Heat& heat = heats_[std::ilogb(work)];
  heat.seconds += seconds;
  heat.work += work;
  ++heat.calls;
}

void Race::record_original(double seconds, double work) {
  Heat& heat = heats_[std::ilogb(work)];
  if (heat.calls == 0) return;
  heat.original_seconds_per_work = seconds / work;
  ++(heat.original_seconds_per_work < 0.97 * heat.seconds / heat.work ? heat.losses : heat.wins);
  heat.seconds = heat.work = heat.calls = 0;
}

bool Race::is_lost(double work) const {
  const auto nearest = heats_.lower_bound(std::ilogb(work));
  return nearest != heats_.end() && nearest->second.losses >= rounds_to_decide;
}

double Backoff::after_refusal(double work) {
  // Should the calls change, the program misses a quarter of what it has missed anyway.
  const double wait = ++refusals_ > patience ? work_ / 4 : 0;
  work_ += work + wait;
  return wait;
}

}  // namespace treadle::regions
