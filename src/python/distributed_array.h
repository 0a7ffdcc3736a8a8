#pragma once

#include "python/numpy_api.h"
#include "support/function_ref.h"

namespace treadle::extension {

/// treadle.DistributedArray: an array of which each rank holds a block.
struct DistributedArray {
  tr_value value;    ///< Its block is a mesh::Shards,
  nb::object owner;  ///< which this holds.
};

/// Null if `object` is no DistributedArray.
const DistributedArray* as_distributed_array(nb::handle object);

/// Runs what a rank does by itself before all meet. What it throws is raised on the others too.
void prepare_on_ranks(FunctionRef<void()> prepare);

void bind_distributed_array(nb::module_& module);

}  // namespace treadle::extension
