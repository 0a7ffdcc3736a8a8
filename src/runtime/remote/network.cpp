#include "runtime/remote/network.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "runtime/mpi/module.h"
#include "runtime/mpi/transport.h"
#include "runtime/remote/call.h"
#include "runtime/services.h"
#include "runtime/sizes.h"

namespace treadle::runtime {
namespace {

using namespace std::chrono_literals;

/// MPI counts in int, so a message goes in parts of this size, the last of which is shorter.
constexpr std::size_t message_part = 16 * mib;
constexpr std::uint64_t reply_handler = 0;

std::unordered_map<std::uint64_t, Network::Handler>& remote_handlers() {
  static auto* const handlers = new std::unordered_map<std::uint64_t, Network::Handler>;
  return *handlers;
}

Event same_event(const Failure&, Event event) { return event; }

}  // namespace

bool Network::launched() { return launched_by_mpi(); }

std::uint64_t Network::add_handler(std::string_view name, Handler handler) noexcept {
  const std::uint64_t number = std::hash<std::string_view>()(name) | 1;
  remote_handlers().emplace(number, handler);
  return number;
}

Network::Network() : transport_(*mpi_module().get<const tr_transport>("treadle_transport")) {
  if (const char* problem = transport_.open(&rank_, &ranks_)) throw Unavailable(problem);
  if (ranks_ == 1) {  // Each process would do the whole job by itself.
    transport_.close();
    throw Unavailable("this job's launcher belongs to another MPI than Treadle was built with");
  }
  partial_.resize(ranks_);
}

void Network::start() {
  thread_ = start_thread("treadle:net", [this] { serve(); });
}

Network::~Network() {
  stopping_ = true;
  sleeper_.wake();
  if (thread_.joinable()) thread_.join();
  transport_.close();
}

void Network::abort_job() {
  transport_mutex_.lock();
  transport_.abort();
  std::abort();
}

void Network::require_rank(int rank) const {
  if (rank >= ranks_) throw InvalidArgument(fmt::format("the job has no process {}", rank));
}

Event Network::stand_in(Event remote) {
  require_rank(rank_of(remote.id));
  const std::uint64_t slot = events::slot_identity(remote);
  Event local;
  {
    const std::scoped_lock lock(mutex_);
    const auto known = triggered_.find(slot);
    if (known != triggered_.end() && known->second.remote == remote) return known->second.stand_in;
    const auto [asked, first] = asked_.try_emplace(remote.id);
    if (!first) return asked->second;
    local = asked->second = events::create(events::Source::events);
  }
  events::when(at_owner<same_event>(remote.id, {}, remote), [=, this](const Failure& failure) {
    learn(remote, local);
    events::complete(local, failure);
    return Event{};
  });
  return local;
}

bool Network::knows_triggered(Event remote) {
  const std::scoped_lock lock(mutex_);
  const auto known = triggered_.find(events::slot_identity(remote));
  return known != triggered_.end() && remote.id <= known->second.remote.id;
}

void Network::learn(Event remote, Event outcome) {
  const std::scoped_lock lock(mutex_);
  asked_.erase(remote.id);
  Known& known = triggered_[events::slot_identity(remote)];
  if (known.remote.id < remote.id) known = {remote, outcome};
}

void Network::send(int rank, ByteString bytes) {
  {
    const std::scoped_lock lock(mutex_);
    outbox_.push_back({rank, std::move(bytes), {}});
    ++sent_;
  }
  sleeper_.wake();
}

/// MPI has no way to sleep until a message comes, so an idle thread looks ever less often.
void Network::serve() {
  auto pause = 0us;
  while (!stopping_ || !sending_.empty()) {
    const std::uint64_t sent = sent_;
    const auto progress = [&] {
      const bool sending = advance_sends();
      return receive_one() || sending;
    };
    if (pause == 0us ? spin_until(progress) : progress()) {
      pause = 0us;
    } else if (sending_.empty()) {
      pause = std::min<std::chrono::microseconds>(pause + 10us, 500us);
      sleeper_.nap(pause, [&] { return sent_ != sent || stopping_; });
    }
  }
}

bool Network::advance_sends() {
  std::vector<Outgoing> fresh;
  {
    const std::scoped_lock lock(mutex_);
    fresh.swap(outbox_);
  }
  const std::scoped_lock lock(transport_mutex_);
  for (Outgoing& next : fresh) {
    Outgoing& message = sending_.emplace_back(std::move(next));
    for (std::size_t start = 0; start <= message.bytes.size(); start += message_part) {
      const std::size_t size = std::min(message_part, message.bytes.size() - start);
      message.requests.push_back(
          transport_.send(message.rank, message.bytes.data() + start, int(size)));
    }
  }
  for (; !sending_.empty(); sending_.pop_front()) {
    std::erase_if(sending_.front().requests, transport_.finished);
    if (!sending_.front().requests.empty()) break;
  }
  return !fresh.empty();
}

bool Network::receive_one() {
  int sender = 0;
  int size = 0;
  {
    const std::scoped_lock lock(transport_mutex_);
    if (transport_.probe(&sender, &size) == 0) return false;
    ByteString& bytes = partial_[sender];
    bytes.resize(bytes.size() + size);
    transport_.receive(sender, bytes.data() + bytes.size() - size, size);
  }
  if (size != message_part) {
    handle(sender, std::exchange(partial_[sender], {}));
    ++handled_;
  }
  return true;
}

void Network::handle(int sender, ByteView bytes) {
  Reader message(bytes);
  const auto number = message.read<std::uint64_t>();
  const auto reply = message.read<Event>();
  if (number == reply_handler) {
    events::complete(reply, message.read<Failure>());
    return;
  }
  Event done;
  try {
    const auto handler = remote_handlers().find(number);
    if (handler == remote_handlers().end())
      throw Unavailable("the job's processes run different programs");
    done = handler->second(message);
  } catch (...) {
    done = events::settled(std::current_exception());
  }
  events::when(done, [=, this](const Failure& failure) {
    send(sender, encode(reply_handler, reply, failure));
    return Event{};
  });
}

ByteString Network::gather_equal(ByteView own) {
  ByteString all(own.size() * ranks_);
  std::unique_lock lock(transport_mutex_);
  void* request = transport_.gather(own.data(), all.data(), int(own.size()));
  while (transport_.finished(request) == 0) {
    lock.unlock();
    std::this_thread::sleep_for(100us);
    lock.lock();
  }
  return all;
}

std::vector<ByteString> Network::all_gather(ByteView own) {
  const ByteString sizes = gather_equal(bytes_of(own.size()));
  Reader reader(sizes);
  std::vector<ByteString> parts(ranks_);
  std::size_t longest = 1;
  for (ByteString& part : parts) {
    part.resize(reader.read<std::size_t>());
    longest = std::max(longest, part.size());
  }
  ByteString padded(own.begin(), own.end());
  padded.resize(longest);
  const ByteString all = gather_equal(padded);
  for (std::size_t rank = 0; rank < parts.size(); ++rank) {
    std::ranges::copy(ByteView(all).subspan(rank * longest, parts[rank].size()),
                      parts[rank].begin());
  }
  return parts;
}

Network& network() {
  Network* found = Services::get().network.get();
  if (found == nullptr)
    throw InvalidArgument("a handle of another process was used in a job of one");
  return *found;
}

}  // namespace treadle::runtime
