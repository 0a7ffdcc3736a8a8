#pragma once

#include "analysis/facts.h"
#include "analysis/memory.h"

namespace treadle::passes {

/// `expr` for a place that the conditions and checks around it do not protect: a load that `facts`
/// cannot prove to be in bounds is tested, and is 0 outside them.
ir::Expr safe_anywhere(const ir::Expr& expr, const analysis::Memory& memory,
                       const analysis::Facts& facts);

/// The parts of `roots` that read memory, and are evaluated whenever those are: no IfElse guards
/// them. Each comes once, after its operands.
ir::Exprs certain_parts(const ir::Exprs& roots);

}  // namespace treadle::passes
