#include "regions/snapshots.h"

#include <algorithm>
#include <cstring>

#include "regions/guest.h"
#include "targets/prelude/overlap.h"

namespace treadle::regions {

Snapshots::Snapshots(Call& call) {
  const bool threads = program_thread_count() != 1;
  std::vector<tr_value>& values = call.values;
  for (size_t k = 0; k < values.size(); ++k) {
    if (!call.doubtful[k] && !(threads && call.written[k])) continue;
    const tr_span span = tr_span_of(&values[k]);

    Snapshot& snapshot = snapshots_.emplace_back();
    snapshot.original = reinterpret_cast<std::byte*>(span.begin);
    snapshot.element_size = ir::size_of(static_cast<ir::Type>(values[k].dtype));
    snapshot.after.assign(snapshot.original, snapshot.original + (span.end - span.begin));
    if (call.written[k]) snapshot.before = snapshot.after;
    if (span.end == span.begin) continue;
    values[k].data = &snapshot.after[static_cast<std::byte*>(values[k].data) - snapshot.original];
  }
}

void Snapshots::write_changes() const {
  for (const auto& [original, size, before, after] : snapshots_) {
    for (size_t at = 0; at < before.size(); at += size) {
      if (std::memcmp(&before[at], &after[at], size) != 0)
        std::memcpy(original + at, &after[at], size);
    }
  }
}

}  // namespace treadle::regions
