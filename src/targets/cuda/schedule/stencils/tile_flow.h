#pragma once

#include "targets/cuda/schedule/stencils/stencil.h"

namespace treadle::cuda {

/// How values pass through a tile in one turn of its loop, whatever the tile's size. With three
/// dimensions a turn is a plane; with fewer it is a step in time, and there is only one plane.
struct Flow {
  /// The rows and columns beyond a thread's own that are read of one plane of a value.
  struct Margin {
    int64_t up = 0;
    int64_t down = 0;
    int64_t left = 0;
    int64_t right = 0;

    void include(const Offset& offset);
  };

  struct Held {
    int64_t lead = 0;    ///< How many planes ahead of the output it is computed.
    int64_t window = 1;  ///< How many of its latest planes are kept.
    Margin margin;
  };

  /// A value, and the age of one of its planes: 0 for the newest.
  using Sheet = std::pair<size_t, int64_t>;
  /// The sheets whose outer rows warps pass to each other at one barrier.
  using Exchange = std::map<Sheet, Margin>;

  explicit Flow(const Stencil& stencil);

  Sheet sheet(size_t user, size_t input, const Offset& offset) const {
    return {input, held[input].lead - held[user].lead - offset[Plane]};
  }
  /// For each column of a thread, the elements of each type in the largest exchange.
  std::map<ir::Type, int64_t> exchanged_elements() const;
  int64_t barriers() const;

  std::vector<ir::Type> types;  ///< These three have an entry for each value.
  std::vector<Held> held;
  std::vector<Exchange> exchanges;  ///< What is exchanged just before it is computed.
  int64_t warm_up = 0;              ///< The turns before the first plane of output.
};

}  // namespace treadle::cuda
