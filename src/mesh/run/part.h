#pragma once

#include <span>

#include "mesh/compiled.h"
#include "mesh/run/exchanger.h"
#include "mesh/run/shards.h"

namespace treadle::mesh {

/// One rank's part in one call: its blocks of the arguments, and of the results.
class Part {
 public:
  /// Takes the rank's blocks out of `arguments`, which must outlive it. With `aside`, it also works
  /// on copies of the replicated arrays that are written.
  Part(const Compiled& compiled, Exchanger& exchanger, std::span<const tr_value> arguments,
       bool aside);

  void run(const runtime::Routines& routines, runtime::CallOptions options);

  /// A distributed argument, and the blocks that the call has cut it into.
  struct Recut {
    Shards* shards;
    Distribution distribution;
    OwnedArray local;
  };
  /// The caller makes these the arrays' own, once the call has succeeded on all ranks.
  std::vector<Recut> take_recuts() { return std::move(recuts_); }

  /// Writes the arguments back and puts the results together. `parts` are those of all ranks, the
  /// first of which was not aside; or else this rank's alone, and then all ranks call it.
  static runtime::Returned deliver(std::span<Part* const> parts, tr_value* results);

 private:
  class Delivery;

  OwnedArray block_of(size_t argument);
  OwnedArray from_shards(size_t argument, Shards& shards);
  void copy_written_replicas();
  const ir::ArrayParameter* array_at(size_t argument) const;

  const Compiled& compiled_;
  Exchanger& exchanger_;
  Position position_;
  std::span<const tr_value> arguments_;
  std::vector<OwnedArray> locals_;
  std::vector<OwnedArray> results_;
  std::vector<Recut> recuts_;
  int form_ = 0;
};

/// What each rank holds of an array that lies as `distribution` says, or is replicated.
Spread held_by(const Distribution& distribution, const tr_value& array, const Position& position);

}  // namespace treadle::mesh
