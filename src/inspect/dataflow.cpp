#include "inspect/dataflow.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "analysis/memory.h"
#include "inspect/statements.h"
#include "ir/print.h"
#include "ir/visit.h"

namespace treadle::inspect {
namespace {

std::string kind_of(const ir::Stmt& stmt) {
  if (const auto* map = stmt.as<ir::Map>()) return map->is_kernel() ? "kernel" : "map";
  if (stmt.is<ir::Reduce>() || stmt.is<ir::Scan>()) return "reduce";
  if (stmt.is<ir::Library>()) return "library";
  if (stmt.is<ir::Transfer>()) return "transfer";
  return stmt.is<ir::Return>() ? "result" : "serial";
}

std::string title_of(const ir::Stmt& stmt, const std::string& text) {
  if (const auto* call = stmt.as<ir::Library>()) return call->name;
  if (stmt.is<ir::Transfer>()) return "transfer";
  if (stmt.is<ir::Return>()) return "return";
  if (kind_of(stmt) == "kernel") {
    ir::Expr blocks = 1;
    ir::Expr threads = 1;
    for (const ir::Axis& axis : ir::axes_of(stmt)) {
      ir::Expr& count = axis.schedule >= ir::Schedule::BlockX ? threads : blocks;
      count = count * axis.extent();
    }
    return fmt::format("kernel, {} block{} of {} thread{}", ir::print(blocks),
                       blocks == 1 ? "" : "s", ir::print(threads), threads == 1 ? "" : "s");
  }
  std::string line = text.substr(0, text.find('\n'));
  if (line.ends_with(':')) line.pop_back();
  return line;
}

class FlowTracer {
 public:
  explicit FlowTracer(const ir::Function& function) : memory_(function) {
    for (const ir::Parameter& parameter : function.parameters) {
      const auto* array = std::get_if<ir::ArrayParameter>(&parameter);
      if (array == nullptr) continue;
      std::vector<std::string> shape;
      for (const ir::Expr& extent : array->layout.shape) shape.push_back(ir::print(extent));
      const ir::Buffer& buffer = array->buffer;
      writers_[buffer.id()] = {
          add({"argument", fmt::format("{}: {}[{}]", buffer.name(), name_of(buffer.type()),
                                       fmt::join(shape, ", "))})};
    }
    trace(function.body, -1);
  }

  Dataflow graph;

 private:
  /// The nodes that may have given each array or variable its value, by its symbol.
  using Writers = std::map<uint64_t, std::set<int>>;
  struct Use {
    int node;
    ir::Buffer buffer;
    int first_writer;  ///< At the time; -1 if it had none.
  };

  int add(Dataflow::Node node) {
    graph.nodes.push_back(std::move(node));
    return static_cast<int>(graph.nodes.size()) - 1;
  }

  void join(const Writers& other) {
    for (const auto& [symbol, nodes] : other) writers_[symbol].insert(nodes.begin(), nodes.end());
  }

  void connect(const ir::Symbol& symbol, int to, bool is_carried = false) {
    for (const int from : writers_[symbol.id()]) {
      if (from != to || is_carried) graph.edges.insert({from, to, symbol.name()});
    }
  }

  void trace(const ir::Stmt& stmt, int parent) {
    if (stmt.is<ir::Seq>() || stmt.is<ir::Block>()) {
      ir::for_each_child(stmt, [&](const ir::Stmt& child) { trace(child, parent); });
    } else if (const auto* let = stmt.as<ir::Let>()) {
      trace_let(*let);
    } else if (holds_operations(stmt) && !(is_on_one_thread(stmt) && lines_of(stmt).size() == 1)) {
      trace_scope(stmt, parent);
    } else if (!is_bookkeeping(stmt)) {
      trace_operation(stmt, parent);
    }
  }

  /// A variable is no node: it comes from wherever its operands do.
  void trace_let(const ir::Let& let) {
    std::set<int>& own = writers_[let.var.id()];
    const auto take = [&](const ir::Symbol& symbol) {
      own.merge(std::set<int>(writers_[symbol.id()]));
    };
    std::ranges::for_each(ir::vars_in(let.value), take);
    for (const ir::Buffer& buffer : analysis::loaded_buffers(let.value)) {
      std::ranges::for_each(memory_.origins(buffer), take);
    }
  }

  int add_scope(std::string title, const ir::Stmt& stmt, int parent) {
    Dataflow::Node node{.kind = "scope", .title = std::move(title), .parent = parent};
    if (stmt.where()) node.lines = {stmt.where()};
    return add(std::move(node));
  }

  void trace_scope(const ir::Stmt& stmt, int parent) {
    const ir::Stmt head = ir::map_children(stmt, [](const ir::Stmt&) { return ir::Stmt(); });
    Writers before = writers_;
    if (const auto* branch = stmt.as<ir::If>()) {
      trace(branch->then, add_scope("if " + ir::print(branch->condition), stmt, parent));
      std::swap(before, writers_);
      if (!is_bookkeeping(branch->otherwise)) {
        trace(branch->otherwise, add_scope("else", stmt, parent));
      }
      return join(before);
    }
    const int scope =
        add_scope(stmt.is<ir::While>() ? "while" : title_of(head, ir::print(head)), stmt, parent);
    const size_t first = reads_.size();
    ir::for_each_child(stmt, [&](const ir::Stmt& body) { trace(body, scope); });
    // What was read as it entered the loop comes, next time, from the end of the body.
    for (const Use& use : std::span(reads_).subspan(first)) {
      if (use.first_writer < scope) connect(use.buffer, use.node, true);
    }
  }

  /// A new one, unless the statement continues the last.
  int node_for(const ir::Stmt& stmt, int parent) {
    constexpr size_t longest_text = 20'000;
    const std::string text = ir::print(stmt);
    const bool is_piece = !graph.nodes.empty() && graph.nodes.back().kind != "scope" &&
                          graph.nodes.back().parent == parent && !last_.empty() &&
                          continues(last_, stmt);
    if (!is_piece) add({kind_of(stmt), title_of(stmt, text), "", lines_of(stmt), parent});
    Dataflow::Node& node = graph.nodes.back();
    if (is_piece) node.title = "one thread";
    node.text += text.substr(0, longest_text - node.text.size());
    last_ = stmt;
    return static_cast<int>(graph.nodes.size()) - 1;
  }

  void trace_operation(const ir::Stmt& stmt, int parent) {
    const int node = node_for(stmt, parent);
    const analysis::Effects effects = analysis::effects_of(stmt);
    for (const ir::Var& var : ir::free_symbols(stmt).vars) connect(var, node);
    for (const analysis::Buffers* touched : {&effects.reads, &effects.writes}) {
      for (const ir::Buffer& buffer : *touched) {
        for (const ir::Buffer& origin : memory_.origins(buffer)) {
          connect(origin, node);
          const std::set<int>& from = writers_[origin.id()];
          if (touched == &effects.writes) continue;
          reads_.push_back({node, origin, from.empty() ? -1 : *from.begin()});
        }
      }
    }
    for (const ir::Buffer& buffer : effects.writes) {
      for (const ir::Buffer& origin : memory_.origins(buffer)) writers_[origin.id()] = {node};
    }
    ir::for_each_declared_var(stmt, [&](const ir::Var& var) { writers_[var.id()] = {node}; });
  }

  analysis::Memory memory_;
  Writers writers_;
  std::vector<Use> reads_;
  ir::Stmt last_;  ///< Of the last node.
};

}  // namespace

Dataflow dataflow_of(const ir::Function& function) { return FlowTracer(function).graph; }

}  // namespace treadle::inspect
