#include "chiplet/network/network.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace treadle::chiplet {

std::unique_ptr<Network> Network::create(Topology topology, const NetworkOptions& options) {
  if (options.virtual_channels == 0 ||
      options.virtual_channels > NetworkOptions::max_virtual_channels) {
    throw Mistake(fmt::format("a link must have from 1 to {} virtual channels",
                              NetworkOptions::max_virtual_channels));
  }
  if (options.buffer == 0 || options.flit_bytes == 0) {
    throw Mistake("a buffer must hold a flit, and a flit a byte");
  }
  return options.model == Model::router ? make_router_model(std::move(topology), options)
                                        : make_packet_model(std::move(topology), options);
}

Network::Network(Topology topology, const NetworkOptions& options)
    : topology_(std::move(topology)),
      options_(options),
      routing_(topology_, options.virtual_channels),
      link_flits_(topology_.links().size()) {
  constexpr double most_cycles_a_flit = 1e6;
  for (const Link& link : topology_.links()) {
    if (cycles_a_flit(link.type) > most_cycles_a_flit) {
      throw Mistake(fmt::format(
          "the link {}--{} is too narrow for flits of {} bytes: one would take over {:.0f} cycles",
          link.from, link.to, options.flit_bytes, most_cycles_a_flit));
    }
    const LinkTiming t = timing(link.type);
    const double by_credits = static_cast<double>(t.forward + t.credit) / t.buffer;
    slowest_flit_ = std::max({slowest_flit_, cycles_a_flit(link.type), by_credits});
  }
}

void Network::refuse_time() {
  throw Mistake("a packet would arrive after cycle 2^53, the last that can be simulated");
}

double Network::cycles_a_flit(const LinkType& link) const {
  return link.width == 0 ? 1 : std::max(1.0, options_.flit_bytes / link.width);
}

Network::LinkTiming Network::timing(const LinkType& link) const {
  LinkTiming timing{};
  timing.flit_ticks = std::llround(cycles_a_flit(link) * ticks);
  timing.forward = switch_stages + link.delay + (timing.flit_ticks - 1) / ticks;
  timing.credit = options_.style == Style::popnet ? 2 : 2 + link.delay;
  timing.buffer = link.buffer == 0 ? options_.buffer : link.buffer;
  if (link.buffer == LinkType::round_trip) {
    const Cycle loop = timing.forward + head_stages + timing.credit;
    timing.buffer = std::max<Cycle>(options_.buffer, loop * ticks / timing.flit_ticks + 1);
  }
  return timing;
}

void Network::send(const Packet& packet) {
  if (packet.flits * slowest_flit_ > last_cycle) refuse_time();
  ++in_flight_;
  if (packet.source == packet.destination && options_.style == Style::popnet) {
    deliver(now_ + packet.flits - 1, packet.tag);
  } else {
    inject(packet);
  }
}

const std::vector<uint64_t>& Network::advance(Cycle limit) {
  constexpr size_t work_allowed = 1 << 15;
  for (size_t work = 0; now_ < std::min(limit, next_arrival_) && work < work_allowed;) {
    if (in_flight_ == 0 && limit == never) break;
    if (in_flight_ > 0) require_in_time(now_);
    work += 1 + step(std::min(limit, next_arrival_));
  }
  arrived_.clear();
  if (next_arrival_ == now_) {
    arrivals_.take(now_, [&](uint64_t tag) { arrived_.push_back(tag); });
    next_arrival_ = arrivals_.next(now_);
    in_flight_ -= arrived_.size();
  }
  return arrived_;
}

}  // namespace treadle::chiplet
