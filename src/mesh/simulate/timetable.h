#pragma once

#include <vector>

#include "mesh/simulate/simulation.h"

namespace treadle::mesh {

/// The cycles that each `mesh.work` of a program takes on one kind of chiplet.
class Timetable {
 public:
  Timetable(const Program& program, const ChipletKind& kind, double hertz);

  double cycles(size_t step, int64_t points) const {
    return points <= 0 ? 0 : rows_[step].fixed + rows_[step].each * static_cast<double>(points);
  }

 private:
  struct Row {
    double fixed = 0;
    double each = 0;
  };

  std::vector<Row> rows_;
};

}  // namespace treadle::mesh
