#pragma once

#include <memory>
#include <vector>

#include "chiplet/network/routing.h"
#include "chiplet/network/topology.h"
#include "chiplet/network/wheel.h"

namespace treadle::chiplet {

enum class Model : uint8_t {
  router,  ///< Cycle by cycle: wormhole switching, virtual channels and credits.
  packet,  ///< Whole packets that queue for links.
};

/// Whose conventions the routers follow. In both, a hop takes four cycles and the link's delay.
enum class Style : uint8_t {
  /// A chiplet is part of its router: it puts a packet straight into a virtual channel, and takes
  /// flits off all its links as they arrive. A credit takes two cycles, however long the link.
  popnet,
  /// A chiplet is joined to its router by a link of one cycle, and credits travel back over links.
  booksim,
};

struct NetworkOptions {
  static constexpr uint32_t max_virtual_channels = 32;

  Model model = Model::router;
  Style style = Style::popnet;
  uint32_t virtual_channels = 3;
  uint32_t buffer = 12;  ///< Flits a virtual channel.
  uint32_t flit_bytes = 16;
};

struct Packet {
  Node source;
  Node destination;
  uint32_t flits;  ///< At least one.
  uint64_t tag;    ///< The sender's own.
};

/// Carries packets over a topology. The results depend only on what is sent and when, and not on
/// the steps in which time is advanced. Idle time costs nothing.
class Network {
 public:
  /// Throws Mistake.
  static std::unique_ptr<Network> create(Topology topology, const NetworkOptions& options);

  Network& operator=(const Network&) = delete;
  virtual ~Network() = default;

  /// A network in the same state, for which no routes have to be found again.
  virtual std::unique_ptr<Network> clone() const = 0;

  /// Queues a packet at its source, now. Throws Mistake.
  void send(const Packet& packet);

  /// Advances now() to `limit`, but stops at a cycle in which packets arrive, and returns their
  /// tags. It also stops after a millisecond or so of work, so that the caller stays responsive.
  /// The result lasts until the next advance(). Throws Mistake.
  const std::vector<uint64_t>& advance(Cycle limit);

  Cycle now() const { return now_; }
  /// Packets that were sent, and that advance() has not returned.
  uint64_t in_flight() const { return in_flight_; }
  /// For each link, the flits that have crossed it.
  const std::vector<uint64_t>& link_flits() const { return link_flits_; }

  const Topology& topology() const { return topology_; }
  const NetworkOptions& options() const { return options_; }
  const Routing& routing() const { return routing_; }

  /// The cycles for which a flit occupies the link: at least one.
  double cycles_a_flit(const LinkType& link) const;
  /// An estimate of the energy that the link has taken.
  double picojoules(size_t link) const {
    return 8.0 * link_flits_[link] * options_.flit_bytes * topology_.links()[link].type.energy;
  }

 protected:
  /// Times within a cycle, for links that take a fraction more than a whole number for a flit.
  static constexpr Cycle ticks = 256;
  /// From a head flit's arrival to its bid for the switch: routing, and channel allocation.
  static constexpr Cycle head_stages = 2;
  /// From a won bid to the link: switch allocation and traversal.
  static constexpr Cycle switch_stages = 2;
  /// In the booksim style, from a chiplet to its router's buffer.
  static constexpr Cycle injection_delay = 2;

  struct LinkTiming {
    Cycle flit_ticks;  ///< For which a flit occupies the link.
    Cycle forward;     ///< From a flit's winning the switch to its arrival.
    Cycle credit;      ///< From its leaving the far buffer to the credit's arrival.
    uint32_t buffer;
  };

  Network(Topology topology, const NetworkOptions& options);
  Network(const Network&) = default;

  /// Throws a Mistake well before a time in ticks could overflow.
  static void require_in_time(Cycle cycle) {
    if (cycle > 2 * last_cycle) [[unlikely]]
      refuse_time();
  }

  LinkTiming timing(const LinkType& link) const;

  /// In the popnet style, a packet for its own source never comes here.
  virtual void inject(const Packet& packet) = 0;
  /// Finishes the cycle now_, and begins the next one up to `limit` in which anything happens.
  /// Returns a measure of the work that it did.
  virtual size_t step(Cycle limit) = 0;

  /// Has the packet arrive at `cycle`, which may be now.
  void deliver(Cycle cycle, uint64_t tag) {
    arrivals_.add(now_, cycle, tag);
    next_arrival_ = std::min(next_arrival_, cycle);
  }

  const Topology topology_;
  const NetworkOptions options_;
  const Routing routing_;
  Cycle now_ = 0;
  std::vector<uint64_t> link_flits_;

 private:
  [[noreturn]] static void refuse_time();

  double slowest_flit_ = 1;  ///< The most cycles from one flit to the next on any empty link.
  uint64_t in_flight_ = 0;
  Wheel<uint64_t> arrivals_;
  Cycle next_arrival_ = never;
  std::vector<uint64_t> arrived_;
};

std::unique_ptr<Network> make_router_model(Topology topology, const NetworkOptions& options);
std::unique_ptr<Network> make_packet_model(Topology topology, const NetworkOptions& options);

}  // namespace treadle::chiplet
