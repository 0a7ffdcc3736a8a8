#pragma once

#include <optional>

#include "analysis/memory.h"
#include "passes/site.h"

/// Ways to cut a nest of three loops or more in two, so that less stands around one statement.
namespace treadle::passes {

struct SplitNest {
  ir::Stmt first;
  Site rest;  ///< The statement, in the nest that follows.
};

/// First, what comes ahead of `site` in the outer loops, as far down as their iterations are
/// independent.
std::optional<SplitNest> split_ahead_of(const Site& site, const analysis::Memory& memory);

/// First, all but the Update at `site`. Legal when nothing else uses an element once that has
/// changed it, or changes what it reads.
std::optional<SplitNest> split_off(const Site& site, const analysis::Memory& memory);

}  // namespace treadle::passes
