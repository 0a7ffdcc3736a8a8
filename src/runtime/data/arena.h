#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "runtime/cuda/owners.h"
#include "runtime/events/table.h"
#include "runtime/machine.h"
#include "treadle/runtime/instance.h"

namespace treadle::runtime {

namespace cuda {
class Lanes;
}

/// The bytes of one memory. Only the allocator's thread uses it, so that it needs no lock, and the
/// driver's slow calls hold up nobody.
class Arena {
 public:
  /// Points at an instance's first byte, or is its CUarray. Dropping it frees the bytes.
  using Bytes = std::shared_ptr<void>;

  /// The room that an instance and its parts share.
  struct Claim {
    std::size_t size = 0;       ///< What it holds or has been promised.
    int keepers = 1;            ///< The instances over it that are not to be destroyed.
    std::uint64_t release = 0;  ///< With no keepers, the ticket of the last destruction.
  };

  /// A wish for memory. Tickets say in which order the program asked for things.
  struct Request {
    std::uint64_t ticket;
    Layout layout;
    std::shared_ptr<Claim> claim;
    std::function<void()> promise;  ///< Called if the answer must wait.
    std::function<void(Bytes, Failure)> answer;
  };

  /// `gpu` is one whose context can allocate in the memory; null for system memory.
  Arena(const MemoryInfo& info, cuda::Lanes* gpu);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  Place place() const { return info_.place; }

  /// The start of a framebuffer; null for other memories.
  void* base() const { return fixed_.get(); }

  /// Answers now, unless the request needs room that releases with earlier tickets will free. It
  /// never takes the room that has been promised to another.
  void allocate(Request request);

  /// One more instance keeps the claim, or one keeps it again.
  void keep(Claim& claim);

  /// One of its keepers is to be destroyed.
  void expect_release(const std::shared_ptr<Claim>& claim, std::uint64_t ticket);

  /// To be called once an instance has dropped its bytes.
  void released(const Claim& claim);

 private:
  /// Null if all that wait will find room in their turn, as they do between calls.
  const Request* first_without_room() const;
  bool leaves_room_for_all(const Request& newest) const;
  /// Answers those from ticket `first` on that fit now, and leave room for all that are earlier.
  void serve(std::uint64_t first = 0);
  bool try_to_answer(const Request& request);
  void answer(const Request& request, Bytes bytes, const Failure& failure);
  void resize(Claim& claim, std::size_t size);
  Bytes take(const Layout& layout, const std::shared_ptr<Claim>& claim);
  Bytes take_from_system(const Layout& layout, std::size_t bytes);
  Bytes take_from_holes(std::size_t bytes);
  Failure no_room_for(std::size_t bytes) const;

  MemoryInfo info_;
  cuda::Lanes* gpu_;
  cuda::DeviceMemory fixed_;
  std::map<std::size_t, std::size_t> holes_;  ///< The size of each, by its offset in `fixed_`.
  std::size_t used_ = 0;
  std::size_t kept_ = 0;  ///< What will be in use after all requests and releases.
  std::map<std::uint64_t, std::shared_ptr<Claim>> expected_;  ///< Releases, by ticket.
  std::map<std::uint64_t, Request> waiting_;                  ///< By ticket.
  std::multiset<std::size_t> waiting_sizes_;
};

/// Throws InvalidArgument unless a CUDA array can hold the layout.
void require_array_layout(const Layout& layout);

}  // namespace treadle::runtime
