#pragma once

#include "targets/cuda/schedule/stencils/tile_flow.h"

namespace treadle::cuda {

/// What one turn takes for each position, whatever the tile's shape.
struct Demand {
  double instructions = 0;
  double wide_instructions = 0;  ///< Those of them that are float64, and run at half the rate.
  double costly_operations = 0;  ///< Such as divisions, which a thread does one after another.
  double border_words = 0;
  double shuffled_words = 0;   ///< For each row of a patch.
  double exchanged_words = 0;  ///< For each column of a patch.
  double held_words = 0;
  double loaded_bytes = 0;
  double stored_bytes = 0;
  int64_t rows_reached = 1;
};

Demand demand_of(const Stencil& stencil, const Flow& flow);

}  // namespace treadle::cuda
