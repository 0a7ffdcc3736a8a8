#include "runtime/data/arena.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "runtime/cuda/lanes.h"
#include "runtime/cuda/pool.h"
#include "runtime/sizes.h"
#include "treadle/runtime/errors.h"

namespace treadle::runtime {
namespace {

constexpr std::size_t instance_alignment = 256;

Arena::Bytes bytes_of_block(Block block) {
  void* data = block->data;
  return {std::shared_ptr<tr_block>(std::move(block)), data};
}

cuda::OwnedArray make_array(const Layout& layout) {
  const auto size = static_cast<unsigned>(layout.fields[0].size);
  const auto extent = [&](int dim) {
    return dim < layout.bounds.rank ? std::size_t(layout.bounds.extent(dim)) : 0;
  };
  const cuda::ArrayShape shape{extent(0),
                               extent(1),
                               extent(2),
                               cuda::format_unsigned_8 + std::countr_zero(std::min(size, 4U)),
                               std::max(size / 4, 1U),
                               cuda::array_for_surfaces};
  return cuda::create<cuda::OwnedArray>(cuda::api().create_array, &shape);
}

}  // namespace

void require_array_layout(const Layout& layout) {
  if (layout.bounds.rank > 3 || layout.bounds.volume() == 0 || layout.fields.size() != 1 ||
      layout.fields[0].size > 16 || !std::has_single_bit(std::uint64_t(layout.fields[0].size))) {
    throw InvalidArgument(
        "a CUDA array has 1 to 3 dimensions, is not empty, and has one field of 1, 2, 4, 8 or 16 "
        "bytes");
  }
}

Arena::Arena(const MemoryInfo& info, cuda::Lanes* gpu) : info_(info), gpu_(gpu) {
  if (info.place.kind != Memory::Kind::framebuffer || info.capacity == 0) return;
  const cuda::Current current(gpu->device());
  try {
    fixed_ = gpu->device().pool().with_room(
        [&] { return cuda::create<cuda::DeviceMemory>(cuda::api().allocate, info.capacity); });
  } catch (const OutOfMemory&) {
    throw OutOfMemory(
        fmt::format("GPU {} has no room for a framebuffer of {}; lower Config::framebuffer",
                    info.place.gpu, describe_bytes(info.capacity)));
  }
  holes_.emplace(0, info.capacity);
}

Arena::~Arena() {
  if (fixed_) cuda::free_on(gpu_->device(), [&] { fixed_.reset(); });
}

void Arena::allocate(Request request) {
  const std::size_t least = std::max<std::size_t>(request.layout.bytes(), 1);
  Claim& claim = *request.claim;
  resize(claim, fixed_ ? round_up(least, instance_alignment) : least);
  // Its own release comes after it, even if that was asked for first.
  expected_.erase(claim.release);
  claim.release = std::max(claim.release, request.ticket);
  if (claim.keepers == 0) expected_.emplace(claim.release, request.claim);

  const std::uint64_t ticket = request.ticket;
  const Request& own = waiting_.emplace(ticket, std::move(request)).first->second;
  waiting_sizes_.insert(claim.size);
  if (!leaves_room_for_all(own)) return answer(own, nullptr, no_room_for(claim.size));
  serve(ticket);
  if (waiting_.contains(ticket)) own.promise();
}

void Arena::keep(Claim& claim) {
  if (claim.keepers++ > 0) return;
  kept_ += claim.size;
  expected_.erase(claim.release);
  while (const Request* lost = first_without_room())
    answer(*lost, nullptr, no_room_for(lost->claim->size));
  serve();
}

void Arena::expect_release(const std::shared_ptr<Claim>& claim, std::uint64_t ticket) {
  claim->release = std::max(claim->release, ticket);
  if (--claim->keepers > 0) return;
  kept_ -= claim->size;
  expected_.emplace(claim->release, claim);
}

void Arena::released(const Claim& claim) {
  if (claim.size == 0) expected_.erase(claim.release);
  serve();
}

void Arena::resize(Claim& claim, std::size_t size) {
  if (claim.keepers > 0) kept_ += size - claim.size;
  claim.size = size;
}

/// Plays the requests and releases forward. A request cannot count on a later release, which may
/// itself be waiting for that instance.
const Arena::Request* Arena::first_without_room() const {
  std::size_t taken = used_;
  auto release = expected_.begin();
  for (const auto& [ticket, request] : waiting_) {
    for (; release != expected_.end() && release->first < ticket; ++release)
      taken -= release->second->size;
    if (request.claim->size > info_.capacity - taken) return &request;
    taken += request.claim->size;
  }
  return nullptr;
}

/// The two usual cases take no pass over what is pending: it is alone, or comes after all else.
bool Arena::leaves_room_for_all(const Request& newest) const {
  if (waiting_.size() == 1 && newest.claim->size <= info_.capacity - used_) return true;
  const bool is_last = waiting_.rbegin()->first == newest.ticket &&
                       (expected_.empty() || expected_.rbegin()->first < newest.ticket);
  return is_last ? kept_ <= info_.capacity : first_without_room() == nullptr;
}

void Arena::serve(std::uint64_t first) {
  std::size_t taken = used_;
  std::size_t spare = info_.capacity - used_;  // The least that is free, from now to this turn.
  auto release = expected_.begin();
  for (auto next = waiting_.begin(); next != waiting_.end() && spare >= *waiting_sizes_.begin();) {
    const auto& [ticket, request] = *next++;
    const std::shared_ptr<Claim> claim = request.claim;
    if (ticket >= first && claim->size <= spare && try_to_answer(request)) {
      taken += claim->size;
      spare -= claim->size;
      continue;
    }
    for (; release != expected_.end() && release->first < ticket; ++release)
      taken -= release->second->size;
    taken += claim->size;
    spare = std::min(spare, info_.capacity - taken);
  }
}

bool Arena::try_to_answer(const Request& request) {
  Bytes bytes;
  Failure failure;
  try {
    bytes = take(request.layout, request.claim);
  } catch (const OutOfMemory&) {
    // The bytes are not in one piece, or another program has them.
    if (std::any_of(expected_.begin(), expected_.lower_bound(request.ticket),
                    [](const auto& release) { return release.second->size > 0; })) {
      return false;
    }
    failure = std::current_exception();
  } catch (...) {
    failure = std::current_exception();
  }
  answer(request, std::move(bytes), failure);
  return true;
}

void Arena::answer(const Request& request, Bytes bytes, const Failure& failure) {
  const auto entry = waiting_.extract(request.ticket);
  waiting_sizes_.erase(waiting_sizes_.find(request.claim->size));
  if (failure) resize(*request.claim, 0);
  request.answer(std::move(bytes), failure);
}

Arena::Bytes Arena::take(const Layout& layout, const std::shared_ptr<Claim>& claim) {
  const std::size_t bytes = claim->size;
  const bool on_gpu = info_.place.gpu != on_host;
  const bool pads = layout.alignment > (on_gpu ? instance_alignment : 64) &&
                    info_.place.kind != Memory::Kind::array;
  std::size_t padded = bytes + (pads ? round_up(layout.alignment, instance_alignment) : 0);
  Bytes taken = fixed_ ? take_from_holes(padded) : take_from_system(layout, padded);
  used_ += bytes;
  void* start = taken.get();
  if (pads) std::align(layout.alignment, bytes, start, padded);
  return {start, [this, claim, taken = std::move(taken)](void*) mutable {
            if (gpu_ != nullptr) cuda::free_on(gpu_->device(), [&] { taken.reset(); });
            taken.reset();
            used_ -= claim->size;
            resize(*claim, 0);
          }};
}

Arena::Bytes Arena::take_from_system(const Layout& layout, std::size_t bytes) {
  if (gpu_ == nullptr) return bytes_of_block(allocate_host(bytes));
  const cuda::Queue queue(gpu_->device(), gpu_->side_stream());
  switch (info_.place.kind) {
    case Memory::Kind::pinned: return cuda::make_pinned(bytes);
    case Memory::Kind::managed:
      return cuda::create<cuda::DeviceMemory>(cuda::api().allocate_managed, bytes,
                                              cuda::attach_global);
    case Memory::Kind::array:
      return queue.device().pool().with_room([&] { return make_array(layout); });
    default: break;
  }
  Block block = queue.allocate(bytes);
  queue.synchronize();  // Now any stream may use it.
  return bytes_of_block(std::move(block));
}

Arena::Bytes Arena::take_from_holes(std::size_t bytes) {
  const auto hole = std::ranges::find_if(holes_, [&](const auto& h) { return h.second >= bytes; });
  if (hole == holes_.end()) std::rethrow_exception(no_room_for(bytes));
  const std::size_t offset = hole->first;
  if (hole->second > bytes) holes_.emplace(offset + bytes, hole->second - bytes);
  holes_.erase(hole);
  return {static_cast<std::byte*>(base()) + offset, [this, offset, bytes](void*) {
            auto freed = holes_.emplace(offset, bytes).first;
            if (freed != holes_.begin()) --freed;
            while (std::next(freed) != holes_.end() && freed->first <= offset) {
              const auto next = std::next(freed);
              if (freed->first + freed->second != next->first) {
                freed = next;
                continue;
              }
              freed->second += next->second;
              holes_.erase(next);
            }
          }};
}

Failure Arena::no_room_for(std::size_t bytes) const {
  constexpr std::array names{"system", "pinned", "managed", "framebuffer", "dynamic", "array"};
  return std::make_exception_ptr(
      OutOfMemory(fmt::format("the {} memory has no room for {}: {} of its {} are in use",
                              names.at(std::size_t(info_.place.kind)), describe_bytes(bytes),
                              describe_bytes(used_), describe_bytes(info_.capacity))));
}

}  // namespace treadle::runtime
