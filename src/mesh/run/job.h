#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "mesh/run/communicator.h"
#include "runtime/mpi/collectives.h"
#include "support/digest.h"
#include "support/function_ref.h"

namespace treadle::mesh {

/// An exception as it travels to other ranks.
struct Failure {
  std::string type;  ///< As CheckFailed::exception().
  std::string message;

  /// Of the exception that is being handled.
  static Failure current();
};

/// The processes that an MPI launcher started, or else this one alone.
class Job {
 public:
  /// The first use starts MPI, unless the program has.
  static Job& get();

  int rank() const { return job_.rank; }
  int ranks() const { return job_.ranks; }
  int rank_on_machine() const { return job_.rank_on_machine; }
  /// Throws std::invalid_argument unless the job has a process for each rank of `grid`.
  void require(const Grid& grid) const;

  /// Runs `work`, as all ranks must now do with the same `identity`. If it throws on any of them,
  /// this throws on all. Returns the number of this call, from 1, which is the same on all.
  uint32_t together(const Grid& grid, Digest identity, FunctionRef<void(Communicator&)> work);
  /// For a rank that cannot call together(): makes the others' calls of it throw.
  void excuse(const Failure& failure);

 private:
  struct Standing;

  Job();
  std::vector<Standing> meet(const Standing& own) const;
  /// Passes on the failure of the first rank that has one.
  std::optional<std::pair<int, Failure>> first_failure(const std::vector<Standing>& all,
                                                       const Failure& own) const;

  const tr_collectives* mpi_ = nullptr;
  tr_job job_{0, 1, 0, 0};
  uint32_t calls_ = 0;
  std::mutex mutex_;
};

}  // namespace treadle::mesh
