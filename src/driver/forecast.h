#pragma once

#include <treadle/abi.h>

#include <span>
#include <vector>
#include "ir/function.h"

namespace treadle::driver {

/// Predicted seconds for one call on each target, with what must be copied there and back.
struct Forecast {
  double cpu = 0;
  double gpu = 0;
  double bytes = 0;  ///< Of the arguments.
};

/// Other forms that a GPU may give `function`: with its nests of dependent steps by wavefronts.
std::vector<ir::Function> slanted_forms(const ir::Function& function);

/// For a function that has not been scheduled, on a host of `threads` threads. The GPU runs it or
/// one of its `slanted` forms, whichever is quickest, and gets the results if any argument lies
/// there. It does not touch the CUDA driver.
Forecast forecast(const ir::Function& function, const tr_value* arguments, int threads,
                  std::span<const ir::Function> slanted = {});

}  // namespace treadle::driver
