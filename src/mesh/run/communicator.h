#pragma once

#include <treadle/runtime/block.h>

#include <cstddef>
#include <span>

#include "ir/op.h"
#include "mesh/grid.h"

namespace treadle::mesh {

/// Memory that travels. Without data it is hollow, and only takes its time.
struct Bytes {
  std::byte* data = nullptr;
  size_t size = 0;

  Bytes part(size_t begin, size_t end) const {
    return {data != nullptr ? data + begin : nullptr, end - begin};
  }
};

/// What a reduction does to its elements.
struct Combination {
  ir::Op op;
  ir::Type type;

  /// Sets each element of `later` to `op(earlier, later)`.
  void apply(const std::byte* earlier, std::byte* later, size_t bytes) const;
};

/// One rank's link to the others. The messages of a pair keep their order. The collectives are
/// made of messages here; a transport that has its own overrides them. Every rank that takes part
/// in one gets the same bits, and the same on every run.
class Communicator {
 public:
  Communicator(const Grid& grid, int rank) : grid_(grid), rank_(rank) {}
  virtual ~Communicator() = default;

  const Grid& grid() const { return grid_; }
  int rank() const { return rank_; }

  /// Both use their memory until the next wait().
  virtual void send(int to, Bytes bytes) = 0;
  virtual void receive(int from, Bytes bytes) = 0;
  virtual void wait() = 0;
  /// Whether those may be given a GPU's memory.
  virtual bool reaches_devices() const { return false; }
  /// Hears that this many bytes were copied within the rank.
  virtual void copied(size_t /*bytes*/) {}
  /// The same of bytes that were copied into or out of messages.
  virtual void packed(size_t /*bytes*/) {}
  /// Takes memory that was in use when a call failed.
  virtual void retire(runtime::Block /*block*/) {}

  /// Rank r has the part of `all` from `bounds[r]` up to `bounds[r + 1]`, and gets the rest. It
  /// waits, as all_reduce() does.
  virtual void all_gather(Bytes all, std::span<const size_t> bounds);
  virtual void all_reduce(Bytes data, const Combination& combination, Direction among);

 private:
  Grid grid_;
  int rank_;
};

}  // namespace treadle::mesh
