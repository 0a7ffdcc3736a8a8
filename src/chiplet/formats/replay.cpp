#include "chiplet/formats/replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>

#include "chiplet/fabric/call.h"
#include "chiplet/formats/descriptions.h"
#include "chiplet/formats/text.h"

namespace treadle::chiplet {
namespace {

struct TraceEntry {
  Cycle sent = 0;
  Cycle received = 0;
  Cycle arrived = 0;
  Node source = 0;
  Node destination = 0;
  uint32_t flits = 0;
  int64_t description = 0;
  std::string_view cycle_text;
  std::string_view addresses_text;

  bool acknowledged() const {
    return (description & (description::launch | description::to_controller)) != 0;
  }
};

TraceEntry parse_entry(const std::vector<std::string_view>& fields, const TraceFormat& format,
                       const Topology& topology) {
  const size_t first_address = format.protocol ? 2 : 1;
  const size_t after_addresses = first_address + 2 * format.address_fields;
  const size_t expected = after_addresses + (format.protocol ? 2 : 1);
  if (fields.size() != expected) {
    throw Mistake(fmt::format(
        "expected {} numbers ({}, with {} for an address) but found {}; -P and -c set the format",
        expected,
        format.protocol ? "cycle received source destination flits desc"
                        : "cycle source destination flits",
        format.address_fields, fields.size()));
  }
  const auto time = [&](size_t i) {
    const auto value = parse_number<double>(fields[i]);
    if (value && *value >= 0 && *value < last_cycle) return static_cast<Cycle>(std::ceil(*value));
    throw Mistake(fmt::format("'{}' is not a cycle", fields[i]));
  };
  const auto integer = [&](size_t i, int64_t least, int64_t most, std::string_view what) {
    const auto value = parse_number<int64_t>(fields[i]);
    if (value && *value >= least && *value <= most) return *value;
    throw Mistake(fmt::format("{} must be from {} to {}, not '{}'", what, least, most, fields[i]));
  };
  const auto node = [&](size_t i) {
    if (format.address_fields == 1) return integer(i, 0, topology.nodes() - 1, "a node");
    int64_t number = 0;
    for (size_t d = format.address_fields; d-- > 0;) {
      const int64_t extent = topology.extents()[d];
      number = number * extent + integer(i++, 0, extent - 1, "a coordinate");
    }
    return number;
  };

  TraceEntry entry;
  entry.sent = time(0);
  entry.cycle_text = fields[0];
  entry.addresses_text = {fields[first_address].begin(), fields[after_addresses - 1].end()};
  entry.flits = integer(after_addresses, 1, none - 1, "the number of flits");
  if (format.protocol) {
    entry.received = time(1);
    entry.description = integer(after_addresses + 1, 0, INT32_MAX, "desc");
  }
  entry.source = node(first_address);
  entry.destination = (entry.description & description::to_controller) != 0
                          ? controller_node
                          : node(first_address + format.address_fields);
  return entry;
}

std::vector<TraceEntry> parse_trace(std::string_view trace, std::string_view name,
                                    const TraceFormat& format, const Topology& topology) {
  require_narrow(trace, name);
  trace = without_byte_order_mark(trace);
  std::vector<TraceEntry> entries;
  entries.reserve(std::ranges::count(trace, '\n') + 1);
  for (size_t number = 1; !trace.empty(); ++number) {
    const std::string_view line = trace.substr(0, trace.find('\n'));
    trace.remove_prefix(std::min(trace.size(), line.size() + 1));
    const std::vector<std::string_view> fields = split(line.substr(0, line.find('#')));
    try {
      if (!fields.empty()) entries.push_back(parse_entry(fields, format, topology));
    } catch (const Mistake& mistake) {
      throw Mistake(fmt::format("{}:{}: {}", name, number, mistake.what()));
    }
  }
  if (!std::ranges::is_sorted(entries, {}, &TraceEntry::sent)) {
    std::ranges::stable_sort(entries, {}, &TraceEntry::sent);
  }
  return entries;
}

}  // namespace

Replayed replay(Network& network, std::string_view trace, std::string_view name,
                const TraceFormat& format, FunctionRef<void(std::string_view)> write_line) {
  std::vector<TraceEntry> entries = parse_trace(trace, name, format, network.topology());
  Replayed result;
  std::string line;
  const auto finish = [&](const TraceEntry& entry, Cycle latency) {
    line.clear();
    const auto out = std::back_inserter(line);
    fmt::format_to(out, "{} {} ", entry.cycle_text, entry.addresses_text);
    if (entry.acknowledged()) {
      fmt::format_to(out, "{} 4 {} {} {} ", entry.description, entry.flits - 1,
                     entry.arrived - entry.sent, acknowledgement_flits - 1);
    } else if (format.protocol) {
      fmt::format_to(out, "{} 2 {} ", entry.description, entry.flits - 1);
    }
    fmt::format_to(out, "{}\n", latency);
    write_line(line);
    ++result.transactions;
    result.mean_latency += static_cast<double>(latency);
    result.longest_latency = std::max(result.longest_latency, latency);
  };

  // A packet's tag is twice its entry's index, and one more for an acknowledgement.
  using Reply = std::pair<Cycle, uint64_t>;
  std::priority_queue<Reply, std::vector<Reply>, std::greater<>> replies;
  for (size_t next = 0; result.transactions < entries.size();) {
    for (; next < entries.size() && entries[next].sent == network.now(); ++next) {
      network.send(
          {entries[next].source, entries[next].destination, entries[next].flits, 2 * next});
    }
    for (; !replies.empty() && replies.top().first == network.now(); replies.pop()) {
      const TraceEntry& entry = entries[replies.top().second / 2];
      network.send({entry.destination, entry.source, acknowledgement_flits, replies.top().second});
    }
    const Cycle limit = std::min(next < entries.size() ? entries[next].sent : never,
                                 replies.empty() ? never : replies.top().first);
    for (const uint64_t tag : network.advance(limit)) {
      TraceEntry& entry = entries[tag / 2];
      if (tag % 2 == 0) entry.arrived = network.now();
      const Cycle granted = std::max(entry.arrived, entry.received);
      if (tag % 2 == 1) {
        finish(entry, network.now() - granted);
      } else if (entry.acknowledged()) {
        replies.emplace(granted + turnaround, tag + 1);
      } else {
        finish(entry, entry.arrived - entry.sent);
      }
    }
  }
  result.cycles = network.now();
  result.flit_hops = std::reduce(network.link_flits().begin(), network.link_flits().end());
  if (!entries.empty()) result.mean_latency /= static_cast<double>(entries.size());
  return result;
}

}  // namespace treadle::chiplet
