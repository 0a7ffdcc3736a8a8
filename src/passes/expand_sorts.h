#pragma once

#include "ir/function.h"
#include "library/routines.h"
#include "passes/remarks.h"

namespace treadle::passes {

/// For a processor that has no routines for the library nodes `sort` and `argsort`.
inline ir::Function expand_sorts(const ir::Function& function, Remarks& /*remarks*/) {
  return library::expand(function, library::is_sort);
}

}  // namespace treadle::passes
