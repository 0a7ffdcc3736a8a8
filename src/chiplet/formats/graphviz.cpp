#include "chiplet/formats/graphviz.h"

#include <cgraph.h>
#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <mutex>

#include "chiplet/formats/text.h"

namespace treadle::chiplet {
namespace {

// Graphviz's parser keeps its state in globals.
std::mutex graphviz_lock;
std::string graphviz_errors;
uint32_t nodes_read = 0;

using Graph = std::unique_ptr<Agraph_t, int (*)(Agraph_t*)>;

/// Graphviz's scanner would begin the next text inside a comment or a string that this one left
/// open, so this closes whichever it is.
void reset_scanner(std::string_view text) {
  const std::string brackets(std::ranges::count(text, '<'), '>');
  for (const char* closer : {"*/", "\"", brackets.c_str()}) {
    if (Graph(agmemread("graph {}"), agclose)) return;
    agmemread(closer);
  }
}

/// Takes the next graph off `text`. That seems to end once it has too many nodes, since a short
/// text can name more edges between those than memory holds.
Graph next_graph(std::string_view& text) {
  static Agiddisc_t names = AgIdDisc;
  static Agiodisc_t input = AgIoDisc;
  static Agdisc_t discipline = AgDefaultDisc;
  names.idregister = [](void*, int kind, void*) { nodes_read += kind == AGNODE ? 1 : 0; };
  input.afread = [](void* channel, char* buffer, int size) {
    auto& rest = *static_cast<std::string_view*>(channel);
    if (nodes_read > Topology::max_graph_nodes) return 0;
    const size_t count = rest.copy(buffer, std::min(size, 256));
    rest.remove_prefix(count);
    return static_cast<int>(count);
  };
  discipline.id = &names;
  discipline.io = &input;
  return {agread(&text, &discipline), agclose};
}

Graph only_graph(std::string_view text) {
  // People end a graph with a semicolon, as they would a struct.
  std::string_view rest = text.substr(0, text.find_last_not_of("; \t\r\n") + 1);
  nodes_read = 0;
  graphviz_errors.clear();
  agseterrf([](char* message) {
    graphviz_errors += message;
    return 0;
  });
  agsetfile(nullptr);
  Graph graph = next_graph(rest);
  bool several = false;
  while (graph && next_graph(rest)) several = true;
  const std::string errors = graphviz_errors;
  reset_scanner(text);
  if (nodes_read > Topology::max_graph_nodes) Topology::refuse_size_of_graph();
  // A warning counts too: it says that the parser has guessed.
  if (!errors.empty()) throw Mistake(errors.substr(0, errors.find('\n')));
  if (!graph) throw Mistake("it holds no Graphviz graph");
  if (several) throw Mistake("it holds more than one graph");
  return graph;
}

/// Of a node or an edge, in any letter case. Empty if it has none.
std::string_view attribute(void* object, std::string_view name) {
  Agraph_t* graph = agroot(object);
  const int kind = AGTYPE(object) == AGNODE ? AGNODE : AGEDGE;
  std::string_view found;
  for (Agsym_t* key = nullptr; (key = agnxtattr(graph, kind, key)) != nullptr;) {
    const std::string_view value = same_letters(key->name, name) ? agxget(object, key) : "";
    if (!value.empty() && !found.empty() && value != found) {
      throw Mistake(fmt::format("{} is both '{}' and '{}'", name, found, value));
    }
    if (!value.empty()) found = value;
  }
  return found;
}

Node number_of(Agnode_t* node, uint32_t nodes) {
  const std::string_view name = agnameof(node);
  const auto number = parse_number<Node>(name);
  if (number && *number < nodes && std::to_string(*number) == name) return *number;
  throw Mistake(fmt::format("its {} nodes must be named 0 to {}, without a gap, but one is '{}'",
                            nodes, nodes - 1, name));
}

LinkType type_of(Agedge_t* edge, const LinkType& plain, double gigahertz) {
  const std::string_view link = attribute(edge, "link");
  LinkType type = link.empty() ? plain : LinkType::parse(link, gigahertz);
  for (const std::string_view key : {"weight", "delay", "width", "energy", "buffer"}) {
    const std::string_view value = attribute(edge, key);
    if (!value.empty()) type.set(key == "weight" ? "delay" : key, value);
  }
  return type;
}

Topology topology_of(Agraph_t* graph, const LinkType& plain, double gigahertz) {
  if (agisdirected(graph) != 0) throw Mistake("write 'graph' and '--': links run both ways");
  const auto nodes = static_cast<uint32_t>(agnnodes(graph));
  std::vector<Agedge_t*> written;
  for (Agnode_t* node = agfstnode(graph); node != nullptr; node = agnxtnode(graph, node)) {
    const Node from = number_of(node, nodes);
    const std::string_view stage = attribute(node, "pipeline_stage_delay");
    if (!stage.empty() && parse_number<double>(stage) != 1) {
      throw Mistake(fmt::format("node {}: pipeline_stage_delay must be 1, not '{}'", from, stage));
    }
    for (Agedge_t* edge = agfstout(graph, node); edge != nullptr; edge = agnxtout(graph, edge)) {
      written.push_back(edge);
    }
  }
  std::ranges::sort(written, {}, [](Agedge_t* edge) { return unsigned{AGSEQ(edge)}; });
  std::vector<Link> edges;
  for (Agedge_t* edge : written) {
    const Node from = number_of(agtail(edge), nodes);
    const Node to = number_of(aghead(edge), nodes);
    try {
      edges.push_back({from, to, type_of(edge, plain, gigahertz)});
    } catch (const Mistake& mistake) {
      throw Mistake(fmt::format("edge {}--{}: {}", from, to, mistake.what()));
    }
  }
  return {nodes, edges};
}

}  // namespace

Topology parse_graphviz(std::string_view text, std::string_view name, const LinkType& plain,
                        double gigahertz) {
  require_narrow(text, name);
  const std::lock_guard lock(graphviz_lock);
  try {
    return topology_of(only_graph(without_byte_order_mark(text)).get(), plain, gigahertz);
  } catch (const Mistake& mistake) {
    throw Mistake(fmt::format("{}: {}", name, mistake.what()));
  }
}

}  // namespace treadle::chiplet
