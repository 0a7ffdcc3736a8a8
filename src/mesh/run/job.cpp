#include "mesh/run/job.h"

#include <fmt/core.h>
#include <treadle/runtime/errors.h>

#include <algorithm>
#include <climits>
#include <list>

#include "runtime/mpi/module.h"
#include "support/error.h"

namespace treadle::mesh {
namespace {

/// Ends the work of a rank that was waiting when another gave up.
class Abandoned : public std::exception {};

class MpiCommunicator final : public Communicator {
 public:
  /// Without `mpi` the rank is alone, and sends nothing.
  MpiCommunicator(const Grid& grid, const tr_job& job, const tr_collectives* mpi)
      : Communicator(grid, job.rank), mpi_(mpi), reaches_gpus_(job.reaches_gpus != 0) {}

  void send(int to, Bytes bytes) override { in_parts(mpi_->send, to, bytes); }
  void receive(int from, Bytes bytes) override { in_parts(mpi_->receive, from, bytes); }
  void wait() override {
    if (mpi_ != nullptr && mpi_->wait() != 0) throw Abandoned();
  }
  bool reaches_devices() const override { return reaches_gpus_; }

  void retire(runtime::Block block) override {
    static auto* const kept = new std::list<runtime::Block>;  // MPI may yet touch them.
    kept->push_back(std::move(block));
  }

  void all_gather(Bytes all, std::span<const size_t> bounds) override {
    const int ranks = grid().ranks();
    if (mpi_ == nullptr || all.size > longest) return Communicator::all_gather(all, bounds);
    runtime::Block room = runtime::allocate_host(2 * sizeof(int) * ranks);
    const std::span sizes(static_cast<int*>(room->data), ranks);
    int* starts = sizes.data() + ranks;
    for (int r = 0; r < ranks; ++r) {
      starts[r] = static_cast<int>(bounds[r]);
      sizes[r] = static_cast<int>(bounds[r + 1] - bounds[r]);
    }
    const auto root = std::ranges::find(sizes, static_cast<int>(all.size));
    if (root != sizes.end()) {
      mpi_->broadcast(static_cast<int>(root - sizes.begin()), all.data, *root);
    } else {
      mpi_->all_gather(all.data, sizes.data(), starts);
    }
    if (mpi_->wait() == 0) return;
    retire(std::move(room));
    throw Abandoned();
  }

  void all_reduce(Bytes data, const Combination& combination, Direction among) override {
    if (mpi_ == nullptr || grid().count(among) != grid().ranks() || data.size > longest) {
      return Communicator::all_reduce(data, combination, among);
    }
    static Combination present;
    present = combination;
    const int size = size_of(combination.type);
    mpi_->all_reduce(data.data, static_cast<int>(data.size) / size, size,
                     [](const void* earlier, void* later, int bytes) {
                       present.apply(static_cast<const std::byte*>(earlier),
                                     static_cast<std::byte*>(later), bytes);
                     });
    wait();
  }

 private:
  /// MPI counts in int.
  static constexpr size_t longest = size_t{1} << 30;

  template <class Post>
  static void in_parts(Post post, int peer, Bytes bytes) {
    for (size_t at = 0; at < bytes.size; at += longest) {
      post(peer, bytes.data + at, static_cast<int>(std::min(bytes.size - at, longest)));
    }
  }

  const tr_collectives* mpi_;
  bool reaches_gpus_;
};

[[noreturn]] void throw_from_afar(const std::pair<int, Failure>& failure) {
  const auto& [rank, cause] = failure;
  throw runtime::CheckFailed(cause.type,
                             fmt::format("{}\n(raised on rank {})", cause.message, rank));
}

}  // namespace

Failure Failure::current() {
  try {
    throw;
  } catch (const runtime::CheckFailed& error) {
    return {error.exception(), error.what()};
  } catch (const runtime::OutOfMemory& error) {
    return {"MemoryError", error.what()};
  } catch (const std::bad_alloc& error) {
    return {"MemoryError", error.what()};
  } catch (const runtime::InvalidArgument& error) {
    return {"ValueError", error.what()};
  } catch (const std::invalid_argument& error) {
    return {"ValueError", error.what()};
  } catch (const runtime::Error& error) {
    return {"treadle:DeviceError", error.what()};
  } catch (const CompileError& error) {
    return {"CompileError", error.what()};
  } catch (const std::exception& error) {
    return {"RuntimeError", error.what()};
  }
}

struct Job::Standing {
  Digest identity;
  bool failed = false;
  int type_size = 0;
  int message_size = 0;

  static Standing of(const Failure& failure) {
    return {
        {}, true, static_cast<int>(failure.type.size()), static_cast<int>(failure.message.size())};
  }
};

Job& Job::get() {
  static auto* const job = new Job;
  return *job;
}

Job::Job() {
  if (!runtime::launched_by_mpi()) return;
  mpi_ = runtime::mpi_module().get<const tr_collectives>("treadle_collectives");
  if (const char* problem = mpi_->open(&job_)) throw runtime::Unavailable(problem);
  if (ranks() == 1) {
    throw runtime::Unavailable(
        "the launcher started several processes, and MPI finds each alone: use the mpirun of the "
        "MPI that Treadle was built with");
  }
}

void Job::require(const Grid& grid) const {
  if (grid.ranks() == ranks()) return;
  throw std::invalid_argument(
      fmt::format("the mesh {0} has {1} rank{2}, and this job has {3}: start it with `mpirun -n "
                  "{1}`, or use treadle.simulate",
                  grid.name(), grid.ranks(), grid.ranks() == 1 ? "" : "s", ranks()));
}

std::vector<Job::Standing> Job::meet(const Standing& own) const {
  std::vector<Standing> all(ranks());
  mpi_->meet(&own, all.data(), sizeof own);
  return all;
}

std::optional<std::pair<int, Failure>> Job::first_failure(const std::vector<Standing>& all,
                                                          const Failure& own) const {
  const auto first = std::ranges::find_if(all, &Standing::failed);
  if (first == all.end()) return std::nullopt;
  const auto root = static_cast<int>(first - all.begin());
  std::string text = own.type + own.message;
  text.resize(first->type_size + first->message_size);
  mpi_->tell(root, text.data(), static_cast<int>(text.size()));
  return {{root, {text.substr(0, first->type_size), text.substr(first->type_size)}}};
}

void Job::excuse(const Failure& failure) {
  const std::scoped_lock lock(mutex_);
  if (mpi_ != nullptr) first_failure(meet(Standing::of(failure)), failure);
}

uint32_t Job::together(const Grid& grid, Digest identity, FunctionRef<void(Communicator&)> work) {
  const std::scoped_lock lock(mutex_);
  MpiCommunicator communicator(grid, job_, mpi_);
  if (mpi_ == nullptr) {
    work(communicator);
    return ++calls_;
  }

  std::vector<Standing> all = meet({identity});
  if (const auto failure = first_failure(all, {})) throw_from_afar(*failure);
  const auto stray =
      std::ranges::find_if(all, [&](const Standing& s) { return s.identity != all[0].identity; });
  if (stray != all.end()) {
    throw std::invalid_argument(
        fmt::format("ranks 0 and {} are making different calls: all ranks must call the same "
                    "function, on the same mesh, with the same arguments",
                    stray - all.begin()));
  }

  std::exception_ptr thrown;
  Failure own;
  mpi_->begin();
  try {
    work(communicator);
  } catch (const Abandoned&) {  // NOLINT(bugprone-empty-catch): the meeting below tells why.
  } catch (const std::exception&) {
    thrown = std::current_exception();
    own = Failure::current();
    mpi_->give_up();
  }
  all = meet(thrown ? Standing::of(own) : Standing{});
  const auto failed = static_cast<int>(std::ranges::count_if(all, &Standing::failed));
  mpi_->end(failed, failed - (thrown ? 1 : 0));
  const auto failure = first_failure(all, own);
  if (!failure) return ++calls_;
  if (thrown && own.type == failure->second.type) std::rethrow_exception(thrown);
  throw_from_afar(*failure);
}

}  // namespace treadle::mesh
