#pragma once

#include "ir/stmt.h"

/// Conditions on floats alone. They protect no index, so a loop may go on past one that fails.
namespace treadle::cpu {

bool tests_floats(const ir::Expr& condition);

/// A Block whose only effect is `if floats: flag = True; leave`, as one that goes on to its end.
/// Any other statement is returned as it is.
ir::Stmt without_leaving(const ir::Stmt& stmt);

}  // namespace treadle::cpu
