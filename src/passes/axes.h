#pragma once

#include <optional>

#include "ir/visit.h"

/// How the axes of statements relate to each other, and to arrays.
namespace treadle::passes {

/// One after the other.
ir::Axes chained(ir::Axes first, const ir::Axes& second);
/// The extents, at least 0.
ir::Exprs shape_of(const ir::Axes& axes);
/// How far along each axis its counter is.
ir::Exprs place_in(const ir::Axes& axes);

/// The counters of `from` in terms of those of `to`, if their extents are equal and fixed.
std::optional<ir::Substitution> aligned(const ir::Axes& from, const ir::Axes& to);

/// If the iterations of `axes` meet each element of an array of `shape` once, at `indices`: the
/// counter for each dimension. One of extent 1 may have a counter that stands nowhere.
std::optional<std::vector<ir::Var>> covering_counters(ir::Axes axes, const ir::Exprs& indices,
                                                      const ir::Exprs& shape);

}  // namespace treadle::passes
