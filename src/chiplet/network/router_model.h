#pragma once

#include <vector>

#include "chiplet/network/network.h"
#include "chiplet/pool.h"

namespace treadle::chiplet {

/// Input-queued wormhole routers, cycle by cycle. Channels and the switch are given out by
/// separable, input-first allocators with round-robin arbiters.
///
/// No flit is stored. A virtual channel counts its flits and lists the packets whose heads it
/// holds, so memory does not depend on the depth of buffers. A router is visited only in cycles in
/// which something may move in it.
class RouterModel final : public Network {
 public:
  RouterModel(Topology topology, const NetworkOptions& options);

  std::unique_ptr<Network> clone() const override { return std::make_unique<RouterModel>(*this); }

 private:
  struct Worm {
    uint64_t tag;
    Node destination;
    uint32_t flits;
    uint32_t next = none;  ///< In the list that holds its head.
    uint8_t route_state = 0;
  };

  /// Packets, linked through Worm::next.
  struct List {
    uint32_t first = none;
    uint32_t last = none;
  };

  /// A virtual channel of a port, into the router. Its index is port << shift_ | channel.
  struct Channel {
    Cycle ready = 0;         ///< When the front packet may bid next.
    uint32_t flits = 0;      ///< Here, of all packets.
    uint32_t remaining = 0;  ///< Of the front packet, here or on their way.
    uint32_t worm = none;    ///< The front packet.
    List behind;
    uint32_t out_port = 0;
    uint32_t out_channel = 0;
    uint32_t allowed = 0;  ///< The output's channels that it may use, as bits.
    uint8_t turn = 0;
    bool head_sent = false;
    bool last_hop = false;
  };

  /// Both directions of a router's connection to a neighbour or to its chiplet.
  struct Port {
    uint32_t routed = 0;  ///< Input channels that want an output channel, as bits.
    uint32_t moving = 0;  ///< Input channels that have one, and flits.
    uint32_t free = 0;    ///< Output channels that no packet holds.
    uint32_t router = 0;
    uint32_t peer = 0;
    uint32_t link = none;
    uint32_t channel_turn = 0;
    uint32_t output_turn = 0;
    uint32_t input_turn = 0;
    uint32_t bidder = none;  ///< The input channel that leads this cycle's bids for the output.
    Cycle busy_until = 0;    ///< In ticks.
    LinkTiming timing{};
  };

  /// The sending side of a virtual channel.
  struct Output {
    uint32_t credits = 0;
    uint32_t turn = 0;
    uint32_t bidder = none;
  };

  struct Router {
    uint32_t first_port = 0;
    uint32_t local_port = 0;  ///< Its last.
    bool active = false;
    List waiting;  ///< Sent by the chiplet, and not yet in the router.
    uint32_t unsent = 0;
    uint32_t channel = 0;
  };

  struct Flit {
    uint32_t channel;
    uint32_t worm;  ///< `none` unless it is the head.
  };

  void inject(const Packet& packet) override;
  size_t step(Cycle limit) override;

  void push(List& list, uint32_t worm);
  uint32_t pop(List& list);
  void activate(uint32_t router);
  void arrive(uint32_t index, uint32_t worm, uint32_t flits);
  void route(uint32_t index, uint32_t worm, Cycle from);

  void take_whole_packets(Router& router);

  // Each returns whether the router may have something to do in the next cycle.

  bool take_one_flit(Router& router);
  bool allocate_channels(const Router& router);
  bool allocate_switch(const Router& router);
  void traverse(uint32_t index);

  uint32_t shift_;
  uint32_t all_channels_;
  std::vector<uint32_t> class_channels_;
  std::vector<Router> routers_;
  std::vector<Port> ports_;
  std::vector<Channel> channels_;
  std::vector<Output> outputs_;
  Pool<Worm> worms_;

  Wheel<Flit> flits_;
  Wheel<uint32_t> credits_;
  Wheel<uint32_t> alarms_;
  std::vector<uint32_t> active_;
  std::vector<uint32_t> contested_;
};

}  // namespace treadle::chiplet
