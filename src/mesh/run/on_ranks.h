#pragma once

#include "mesh/compiled.h"
#include "mesh/run/shards.h"

namespace treadle::mesh {

/// Runs this process's part of a call. All ranks of the Job make the call, and get all its results.
class OnRanks final : public Executable {
 public:
  using Executable::Executable;

  runtime::Returned run(const tr_value* arguments, tr_value* results,
                        const runtime::CallOptions& options) const override;
};

/// Makes a new distributed array known to the job. All ranks call it, with one of the same kind.
void introduce(const tr_value& distributed);

/// All of a distributed array, on every rank. All ranks call it.
OwnedArray gather(const tr_value& distributed);

}  // namespace treadle::mesh
