#include <gmock/gmock.h>

#include <map>
#include <random>

#include "chiplet/formats/graphviz.h"
#include "chiplet/formats/network_settings.h"

namespace treadle::chiplet {
namespace {

struct Sending {
  Cycle cycle;
  Packet packet;
};

/// Each packet's time of arrival, by tag. Time advances by at most `stride` at once.
std::map<uint64_t, Cycle> arrivals(Network& network, const std::vector<Sending>& sendings,
                                   Cycle stride = last_cycle) {
  std::map<uint64_t, Cycle> arrived;
  for (size_t next = 0; arrived.size() < sendings.size() && network.now() < last_cycle;) {
    for (; next < sendings.size() && sendings[next].cycle == network.now(); ++next) {
      network.send(sendings[next].packet);
    }
    const Cycle due = next < sendings.size() ? sendings[next].cycle : never;
    for (const uint64_t tag : network.advance(std::min(due, network.now() + stride))) {
      arrived[tag] = network.now();
    }
  }
  return arrived;
}

Cycle latency_alone(const Topology& topology, const NetworkOptions& options, Node to,
                    uint32_t flits) {
  constexpr Cycle late = 1'000'000'000'000;  // Idle time is skipped, or this would never end.
  return arrivals(*Network::create(topology, options), {{late, {0, to, flits, 0}}}).at(0) - late;
}

Topology random_graph(std::mt19937& random, uint32_t nodes) {
  std::vector<Link> edges;
  for (Node node = 1; node < nodes; ++node) {
    edges.push_back({static_cast<Node>(random() % node), node, {1 + Cycle(random() % 3)}});
    edges.push_back({static_cast<Node>(random() % nodes), node, {1, 6.0 * (random() % 2)}});
  }
  return {nodes, edges};
}

std::vector<Sending> burst(std::mt19937& random, uint32_t nodes, uint32_t packets) {
  std::vector<Sending> sendings;
  for (uint32_t i = 0; i < packets; ++i) {
    const auto pick = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
    sendings.push_back({i / 8, {pick(nodes), pick(nodes), 1 + pick(i % 16 == 0 ? 90 : 9), i}});
  }
  return sendings;
}

class BothModels : public testing::TestWithParam<Model> {};
INSTANTIATE_TEST_SUITE_P(Network, BothModels, testing::Values(Model::router, Model::packet));

TEST_P(BothModels, ZeroLoadLatencyFollowsPopnetsFormulas) {
  for (const Cycle delay : {1, 20, 9000}) {
    const Topology line(Grid{.extents = {4}, .link = {delay}});
    for (const Cycle hops : {0, 1, 3}) {
      for (const Cycle flits : {1, 2, 12, 13, 25, 100, 500}) {
        const bool by_credit = hops > 0 && delay + 4 > 12;
        const Cycle formula = by_credit ? (hops + (flits - 1) / 12) * (delay + 4) + (flits - 1) % 12
                                        : hops * (delay + 4) + flits - 1;
        EXPECT_EQ(latency_alone(line, {GetParam()}, hops, flits), formula)
            << hops << " hops of " << delay << ", " << flits << " flits";
      }
    }
  }
}

TEST_P(BothModels, ZeroLoadLatencyFollowsBookSimsFormula) {
  const NetworkOptions options = {GetParam(), Style::booksim, 4, 8};
  EXPECT_EQ(latency_alone(Topology(Grid{{8, 8}}), options, 0, 5), 5 + 4 + 2);
  EXPECT_EQ(latency_alone(Topology(Grid{{8, 8}}), options, 63, 5), 5 * 15 + 4 + 2);
  EXPECT_EQ(latency_alone(Topology(Grid{{8, 8}, true}), options, 63, 5), 5 * 3 + 4 + 2);
}

TEST_P(BothModels, TheNarrowestLinkSetsThePace) {
  const Topology line(Grid{.extents = {4}, .die = {2}, .die_link = {1, 6.4}});
  EXPECT_NEAR(latency_alone(line, {GetParam()}, 3, 1000), 2500 + 15, 5);
}

TEST_P(BothModels, APresetReachesItsBandwidthDespiteItsDelay) {
  const NetworkSettings settings = {.mesh = "3x1", .link = "pcie5", .model = GetParam()};
  const auto network = settings.build();
  ASSERT_EQ(network->options().flit_bytes, 64);
  EXPECT_NEAR(arrivals(*network, {{0, {0, 2, 6300, 0}}}).at(0), 6400 + 2 * 104, 10);
}

TEST_P(BothModels, LongPacketsShareALinkAndAShortOneSlipsBetween) {
  const auto network = Network::create(Topology(Grid{{4}}), {GetParam()});
  const auto arrived =
      arrivals(*network, {{0, {0, 3, 2000, 0}}, {0, {1, 3, 2000, 1}}, {500, {2, 3, 2, 2}}});
  EXPECT_NEAR(arrived.at(0), 4000, 200);
  EXPECT_NEAR(arrived.at(1), 4000, 200);
  EXPECT_LT(arrived.at(2), 650);
}

TEST_P(BothModels, EveryPacketArrivesOnAnyGraphHoweverTimeIsAdvanced) {
  std::mt19937 random(5);
  for (uint32_t trial = 0; trial < 24; ++trial) {
    const Topology topology = trial % 4 == 0   ? Topology(Grid{{3 + trial / 4, 4}, true})
                              : trial % 8 == 1 ? Topology(Grid{{9}, true})
                                               : random_graph(random, 5 + trial);
    const NetworkOptions options = {GetParam(), trial % 5 == 0 ? Style::booksim : Style::popnet,
                                    1 + trial % 3, 1 + trial % 2};
    const auto sendings = burst(random, topology.nodes(), 300);
    const auto arrived = arrivals(*Network::create(topology, options), sendings);
    ASSERT_EQ(arrived.size(), sendings.size()) << "trial " << trial;
    EXPECT_EQ(arrivals(*Network::create(topology, options), sendings, 3), arrived);
  }
}

TEST_P(BothModels, WhatWouldOverflowTheClockIsRefused) {
  NetworkSettings settings = {
      .mesh = "2x2", .link = "delay=1e9,buffer=1", .model = GetParam(), .style = Style::booksim};
  const auto too_late = testing::ThrowsMessage<Mistake>(testing::HasSubstr("after cycle 2^53"));
  EXPECT_THAT([&] { settings.build()->send({0, 3, 4'000'000'000, 0}); }, too_late);
  if (GetParam() == Model::packet) {
    const std::vector<Sending> each_just_short(20, {0, {0, 3, 4'000'000, 0}});
    const auto network = settings.build();
    for (const Sending& sending : each_just_short) network->send(sending.packet);
    EXPECT_THAT(
        [&] {
          while (network->in_flight() > 0) network->advance(never);
        },
        too_late);
  }
  settings.link = "width=0.001";
  settings.flit_words = 1 << 24;
  EXPECT_THAT([&] { settings.build(); },
              testing::ThrowsMessage<Mistake>(testing::HasSubstr("too narrow")));
}

TEST_P(BothModels, ACloneGivesWhatItsOriginalWould) {
  std::mt19937 random(2);
  auto original = Network::create(random_graph(random, 12), {GetParam()});
  const auto clone = original->clone();
  const auto sendings = burst(random, 12, 100);
  const auto expected = arrivals(*original, sendings);
  original.reset();
  EXPECT_EQ(arrivals(*clone, sendings), expected);
}

TEST(Routing, DimensionsOfOneNodeChangeNothing) {
  std::vector<uint32_t> extents(300, 1);
  extents[150] = extents[299] = 6;
  std::mt19937 random(3);
  const auto sendings = burst(random, 36, 300);
  EXPECT_EQ(arrivals(*Network::create(Topology(Grid{extents, true}), {}), sendings),
            arrivals(*Network::create(Topology(Grid{{6, 6}, true}), {}), sendings));
}

TEST(Routing, ARingInGraphvizTakesShortestPathsIfItHasTheChannels) {
  const Topology ring = parse_graphviz("graph { 0--1--2--3--4--5--6--0 }", "ring", {}, 1);
  EXPECT_FALSE(Routing(ring, 1).shortest());
  const Routing routing(ring, 3);
  EXPECT_TRUE(routing.shortest());
  EXPECT_EQ(routing.classes(), 2);
  EXPECT_EQ(ring.links()[routing.next(2, 5, 0).link].to, 3);
}

TEST(Graphviz, EdgesTakeDefaultsPresetsAndTheirOwnAttributes) {
  const Topology graph = parse_graphviz(R"(graph g { // A comment.
      edge[weight=20]; 0--2 [width=4, energy=2]
      edge[weight=""]; "2"--1 [link="ucie-standard"] })",
                                        "g", {}, 2);
  const LinkType& plain = graph.links()[graph.link(2, 0)].type;
  const LinkType& preset = graph.links()[graph.link(1, 2)].type;
  EXPECT_EQ(std::tuple(plain.delay, plain.width, plain.energy), std::tuple(20, 4, 2));
  EXPECT_EQ(std::tuple(preset.delay, preset.width, preset.energy), std::tuple(4, 32, 0.5));
}

TEST(Graphviz, TheEdgeThatIsWrittenLastCountsInAnyLetterCase) {
  const Topology graph = parse_graphviz(
      R"(GRAPH { 0; 1--0 [weight=50]; 0--1 [Weight=7, LINK="PCIe5,Buffer=AUTO"] };)", "g", {}, 1);
  const LinkType& type = graph.links()[0].type;
  EXPECT_EQ(std::tuple(type.delay, type.width, type.buffer),
            std::tuple(7, 63, LinkType::round_trip));
}

TEST(Graphviz, FaultsAreNamed) {
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"graph {\n0--1\n1--}", "line 3"},
           {"graph { 0--2 }", "named 0 to 1"},
           {"digraph { 0->1 }", "both ways"},
           {"graph { 0--1 [weight=fast] }", "edge 0--1: a link's delay"},
           {"graph { 0--1 [link=usb] }", "not a link preset"},
           {"graph { 0--1; 2 }", "disconnected"},
           {"graph { 0--1 } graph { 0--1--2 }", "more than one graph"},
           {"graph { 0--1 }\n1--2 }", "syntax error in line 2"},
           {"graph { 0--1 [weight=1, Weight=2] }", "weight is both"},
           {std::string("g\0r\0", 4), "save it as UTF-8"},
           {"", "no Graphviz graph"}}) {
    EXPECT_THAT([source = text] { parse_graphviz(source, "g.gv", {}, 1); },
                testing::ThrowsMessage<Mistake>(testing::HasSubstr(message)));
  }
}

}  // namespace
}  // namespace treadle::chiplet
