#include <algorithm>

#include "chiplet/network/network.h"
#include "chiplet/pool.h"
#include "chiplet/queue.h"

namespace treadle::chiplet {
namespace {

/// Packets that cut through routers and queue for links: one event a hop, whatever their length.
///
/// A long packet travels as a few trains, of which only enough to fill its path are under way at
/// once. So it shares a link with others, and feels back-pressure, much as a worm does.
class PacketModel final : public Network {
 public:
  PacketModel(Topology topology, const NetworkOptions& options)
      : Network(std::move(topology), options),
        sources_(topology_.nodes()),
        source_limit_(options.style == Style::popnet ? options.virtual_channels : 1) {
    for (const Link& link : topology_.links()) lanes_.push_back(lane(link.type, link.to));
    for (Node node = 0; node < topology_.nodes(); ++node) lanes_.push_back(lane({}, node));
    inputs_.resize(lanes_.size());
  }

  std::unique_ptr<Network> clone() const override { return std::make_unique<PacketModel>(*this); }

 private:
  static constexpr uint32_t shortest_train = 32;
  static constexpr uint32_t most_trains = 64;

  /// A link; after the links, the ways out of each router to its chiplet.
  struct Lane {
    Cycle free = 0;      ///< In ticks.
    Cycle credited = 0;  ///< When the credits of all flits so far will be back, in ticks.
    Cycle credit_ticks;  ///< The time that a flit takes, if all channels wait for credits.
    Cycle loop;          ///< A credit's round trip.
    LinkTiming timing;
    Node to;
  };

  struct Train {
    uint32_t input;  ///< The lane that it came by; at its source, that node's own.
    Node destination;
    uint32_t flits;
    uint32_t message;
    Cycle tail;  ///< How far its tail is behind its head.
    uint8_t route_state;
    bool first_hop;
    bool ends_long_packet;
  };

  struct Message {
    Packet packet;
    uint32_t unsent = 0;
    uint32_t train_flits = 0;
    uint32_t trains_out = 0;
    uint32_t window = 0;
    Cycle interval = 0;  ///< Between the starts of its trains, on an empty path.
    Cycle due = 0;       ///< The earliest start of the next one.
    Cycle end = 0;
  };

  struct Source {
    uint32_t long_packets = 0;
    Queue<Packet> waiting;
  };

  Lane lane(const LinkType& link, Node to) const {
    const LinkTiming t = timing(link);
    const Cycle loop = t.forward + t.credit;
    return {.credit_ticks = loop * ticks / (Cycle{t.buffer} * options_.virtual_channels),
            .loop = loop,
            .timing = t,
            .to = to};
  }

  uint32_t own_lane(Node node) const { return link_flits_.size() + node; }

  /// From the first of a packet's flits to the one after `flits` more, on an empty lane.
  static Cycle spread(const Lane& lane, Cycle flits) {
    const LinkTiming& t = lane.timing;
    const Cycle paced = flits * t.flit_ticks / ticks;
    if (flits < t.buffer) return paced;
    return std::max(paced, flits / t.buffer * lane.loop + flits % t.buffer * t.flit_ticks / ticks);
  }

  void inject(const Packet& packet) override {
    Source& source = sources_[packet.source];
    if (source.long_packets == source_limit_) {
      source.waiting.push(packet);
    } else {
      start(packet);
    }
  }

  void start(const Packet& packet) {
    const uint32_t id = messages_.add({.packet = packet, .unsent = packet.flits, .due = now_});
    Message& message = messages_[id];
    message.train_flits = packet.flits;
    message.window = 1;
    if (packet.flits > shortest_train) plan_trains(message);
    send_trains(id);
  }

  void plan_trains(Message& message) {
    const Packet& packet = message.packet;
    ++sources_[packet.source].long_packets;
    const Lane* slowest = &lanes_[own_lane(packet.source)];
    Cycle latency = 2 * (injection_delay + head_stages + switch_stages);
    uint8_t state = 0;
    for (Node node = packet.source; node != packet.destination;) {
      const Routing::Hop hop = routing_.next(node, packet.destination, state);
      const Lane& next = lanes_[hop.link];
      if (spread(next, packet.flits) > spread(*slowest, packet.flits)) slowest = &next;
      latency += head_stages + next.timing.forward;
      node = next.to;
      state = hop.state;
    }
    // Where credits set the pace, a train is a whole number of buffers.
    const bool by_credit =
        slowest->loop * ticks > slowest->timing.buffer * slowest->timing.flit_ticks;
    const uint32_t unit = by_credit ? slowest->timing.buffer : 1;
    const uint32_t wanted = std::max(shortest_train, packet.flits / most_trains);
    message.train_flits = (wanted + unit - 1) / unit * unit;
    message.interval = spread(*slowest, message.train_flits);
    message.window = std::min<Cycle>(1 + latency / message.interval, packet.flits);
  }

  void send_trains(uint32_t id) {
    Message& message = messages_[id];
    const Packet& packet = message.packet;
    const Cycle entry = head_stages + (options_.style == Style::popnet ? 0 : injection_delay);
    for (; message.unsent > 0 && message.trains_out < message.window; ++message.trains_out) {
      const uint32_t flits = std::min(message.unsent, message.train_flits);
      const Cycle begin = std::max(message.due, now_);
      message.unsent -= flits;
      message.due = begin + message.interval;
      const bool ends = message.unsent == 0 && packet.flits > shortest_train;
      trains_.add(now_, begin + entry,
                  {own_lane(packet.source), packet.destination, flits, id, 0, 0, true, ends});
    }
  }

  /// False if the train has to wait for those before it, and will come again.
  bool leave_source(const Train& train) {
    Cycle& booked = inputs_[train.input];
    const Cycle begin = std::max(booked / ticks, now_);
    booked = (begin + train.flits) * ticks;
    if (train.ends_long_packet) {
      Source& source = sources_[lanes_[train.input].to];
      --source.long_packets;
      while (!source.waiting.empty() && source.long_packets < source_limit_) {
        start(source.waiting.pop());
      }
    }
    if (begin > now_) trains_.add(now_, begin, train);
    return begin == now_;
  }

  /// The train's head bids for the switch of the router that it has reached.
  void forward(Train train) {
    const Node node = lanes_[train.input].to;
    if (std::exchange(train.first_hop, false) && !leave_source(train)) return;
    uint32_t out = own_lane(node);
    if (node != train.destination) {
      const Routing::Hop hop = routing_.next(node, train.destination, train.route_state);
      out = hop.link;
      train.route_state = hop.state;
      link_flits_[out] += train.flits;
    }
    Lane& lane = lanes_[out];
    Cycle begin = std::max({now_ * ticks, lane.free, lane.credited - lane.loop * ticks});
    require_in_time(begin / ticks);
    // An input feeds the switch one train at a time. Its last booking may lie well ahead, and then
    // this train goes before it.
    if (train.input < link_flits_.size()) {
      Cycle& booked = inputs_[train.input];
      const Cycle length = train.flits * ticks;
      if (begin + 2 * length > booked) {
        begin = std::max(begin, booked);
        booked = begin + length;
      }
    }
    lane.free = begin + train.flits * lane.timing.flit_ticks;
    lane.credited = std::max(lane.credited, begin) + train.flits * lane.credit_ticks;
    train.tail = std::max(train.tail, spread(lane, train.flits - 1));
    train.input = out;

    const Cycle arrival = begin / ticks + lane.timing.forward;
    if (options_.style == Style::popnet ? lane.to == train.destination : node == lane.to) {
      finish(train, arrival);
    } else {
      trains_.add(now_, arrival + head_stages, train);
    }
  }

  void finish(const Train& train, Cycle arrival) {
    Message& message = messages_[train.message];
    message.end = std::max(message.end, arrival + train.tail);
    if (message.packet.flits > shortest_train) {
      arrived_trains_.add(now_, arrival, train.message);
    } else {
      deliver(message.end, message.packet.tag);
      messages_.release(train.message);
    }
  }

  /// The head of one of a long packet's trains has reached the destination.
  void release_window(uint32_t id) {
    Message& message = messages_[id];
    --message.trains_out;
    if (message.unsent > 0) {
      send_trains(id);
    } else if (message.trains_out == 0) {
      deliver(message.end, message.packet.tag);
      messages_.release(id);
    }
  }

  size_t step(Cycle limit) override {
    now_ = std::min({limit, trains_.next(now_), arrived_trains_.next(now_)});
    size_t work = 0;
    arrived_trains_.take(now_, [&](uint32_t id) { release_window(id); });
    trains_.take(now_, [&](const Train& train) {
      forward(train);
      ++work;
    });
    return work;
  }

  std::vector<Lane> lanes_;
  std::vector<Cycle> inputs_;  ///< Until when the far end of each lane feeds a switch, in ticks.
  std::vector<Source> sources_;
  uint32_t source_limit_;
  Pool<Message> messages_;
  Wheel<Train> trains_;
  Wheel<uint32_t> arrived_trains_;
};

}  // namespace

std::unique_ptr<Network> make_packet_model(Topology topology, const NetworkOptions& options) {
  return std::make_unique<PacketModel>(std::move(topology), options);
}

}  // namespace treadle::chiplet
