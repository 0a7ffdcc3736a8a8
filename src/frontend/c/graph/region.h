#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "frontend/c/graph/draft.h"
#include "passes/remarks.h"
#include "regions/description.h"

namespace treadle::c {

/// Loops that were lifted.
struct Region {
  /// Throws a Refusal.
  Region(const Draft& draft, regions::Settings given);

  /// What the common passes make of it, for sizes that are not known yet.
  std::optional<ir::Function> forecast(passes::Remarks& remarks) const;
  /// Whether it is only single loops whose iterations must keep their order.
  bool is_one_chain() const;

  ir::Function graph;
  regions::Settings settings;
  std::vector<Argument> arguments;  ///< One for each of the graph's parameters.
  ir::Expr work;
  bool calls;  ///< Whether it has functions inlined.

  // Where it stands in its file, as offsets in bytes.
  size_t begin = 0;
  size_t end = 0;
  /// As the user's own #line directives number them.
  unsigned first_line = 0;
  unsigned last_line = 0;

 private:
  void take_arguments(const Draft& draft);
  void add_argument(const Argument& argument);
  /// Has as few arrays of indices inspected as give all else a bound.
  void bound_indices();
};

}  // namespace treadle::c
