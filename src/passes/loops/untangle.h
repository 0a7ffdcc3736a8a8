#pragma once

#include "analysis/memory.h"

namespace treadle::passes {

/// Statements that do what a Loop did.
struct Untangled {
  ir::Stmt before;
  ir::Loop loop;
  ir::Stmt after;
};

/// Replaces by plain accumulations two kinds of scalar that a Loop hands from one iteration to the
/// next: a flag, which only ever gets one value, and an extremum whose companions are flags.
Untangled untangled(const ir::Stmt& loop, const analysis::Memory& memory);

}  // namespace treadle::passes
