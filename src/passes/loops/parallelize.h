#pragma once

#include <string>
#include <variant>

#include "analysis/dependences.h"
#include "ir/function.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// Turns each loop whose iterations are independent into a Map, or into a Reduce if all that they
/// share is scalars or elements that they accumulate into and that may be reordered. A loop of
/// which only some statements are independent is cut into several.
ir::Function parallelize(const ir::Function& function, Remarks& remarks);

/// One Loop as a Map or a Reduce, or else the reason why it must run in order.
std::variant<ir::Stmt, std::string> as_parallel(const ir::Stmt& stmt,
                                                const analysis::Memory& memory,
                                                const analysis::Dependences& dependences,
                                                Remarks& remarks);

}  // namespace treadle::passes
