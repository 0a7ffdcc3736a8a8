#include <fmt/core.h>

#include <algorithm>

#include "chiplet/formats/graphviz.h"
#include "chiplet/formats/network_settings.h"
#include "chiplet/formats/replay.h"
#include "chiplet/formats/text.h"
#include "fuzz/fuzz.h"

namespace treadle::fuzz {
namespace {

using namespace chiplet;

/// Larger networks, and longer packets in the router model, are only slower.
constexpr uint32_t most_nodes = 64;
constexpr uint32_t most_routed_flits = 100;

/// Every node sends at once, and each packet must arrive: no route is broken or deadlocks.
bool deliver_all(Network& network, uint32_t flits) {
  const uint32_t nodes = network.topology().nodes();
  for (Node node = 0; node < nodes; ++node) network.send({node, (node * 5 + 3) % nodes, flits, 0});
  for (Cycle before = 0; network.in_flight() > 0; before = network.now()) {
    network.advance(never);
    expect(network.now() >= before && network.now() != never);
  }
  return true;
}

std::string links_of(const Topology& topology) {
  std::string text;
  for (const auto& [from, to, type] : topology.links()) {
    text += fmt::format("{} {} {} {} {} {}\n", from, to, type.delay, type.width, type.energy,
                        type.buffer);
  }
  return text;
}

}  // namespace

/// A line each: the grid's kind, its size, --link, --die, --die-link, --model, --style, --ghz,
/// --channels, --buffer, --flit, and a packet's flits.
void grid(std::string_view text) {
  std::vector<std::string> lines = lines_of(text);
  lines.resize(12);
  const auto count = [&](size_t line) { return parse_number<uint32_t>(lines[line]).value_or(0); };
  NetworkSettings settings = {.link = lines[2],
                              .die = lines[3],
                              .die_link = lines[4],
                              .gigahertz = parse_number<double>(lines[7]).value_or(1),
                              .model = lines[5] == "router" ? Model::router : Model::packet,
                              .style = lines[6] == "booksim" ? Style::booksim : Style::popnet,
                              .virtual_channels = count(8),
                              .buffer = count(9),
                              .flit_words = count(10)};
  (lines[0] == "torus"  ? settings.torus
   : lines[0] == "ring" ? settings.ring
                        : settings.mesh) = lines[1];
  double nodes = 1;
  for (const uint32_t extent : parse_extents(lines[1])) nodes *= extent;
  if (nodes > most_nodes && nodes <= Topology::max_grid_nodes) return;
  const uint32_t most = settings.model == Model::router ? most_routed_flits : none - 1;
  unless_refused<Mistake>(
      [&] { return deliver_all(*settings.build(), std::clamp(count(11), 1U, most)); });
}

/// A text means the same whatever was read before it, and its routes work.
void topology(std::string_view text) {
  const auto read = [&](std::string_view given) {
    return unless_refused<Mistake>([&] { return parse_graphviz(given, "file", {}, 1); }, "file: ");
  };
  const std::optional<Topology> first = read(text);
  expect(read("graph { 0 -- 1 }").has_value());
  if (!first || first->nodes() > most_nodes) return;
  expect(links_of(read(text).value()) == links_of(*first));
  for (const uint32_t channels : {1U, 3U}) {
    const NetworkOptions options = {.virtual_channels = channels, .buffer = 1};
    expect(deliver_all(*Network::create(*first, options), 3));
  }
}

/// In each format, a trace gives a line of delays for each of its own, however it was saved.
void trace(std::string_view text) {
  static const std::unique_ptr<const Network> unused =
      NetworkSettings{.torus = "3x3", .die = "2x3", .die_link = "pcie5", .model = Model::packet}
          .build();
  for (const TraceFormat format : {TraceFormat{false, 1}, {false, 2}, {true, 1}, {true, 2}}) {
    const auto delays_of = [&](std::string_view given) {
      std::string delays;
      const auto write = [&](std::string_view line) { delays += line; };
      const Replayed result = replay(*unused->clone(), given, "file", format, write);
      expect(std::ranges::count(delays, '\n') == static_cast<int64_t>(result.transactions));
      expect(delays.find(" -1") == std::string::npos && result.mean_latency >= 0);
      return delays;
    };
    const auto delays = unless_refused<Mistake>([&] { return delays_of(text); });
    if (delays) expect(delays_of(as_windows_saves(text)) == *delays);
  }
}

}  // namespace treadle::fuzz
