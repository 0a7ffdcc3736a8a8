#include "analysis/accesses.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "ir/visit.h"
#include "support/overloaded.h"

namespace treadle::analysis {

using namespace ir;

class Accesses::Collector {
 public:
  Collector(const Memory& memory, Accesses& result) : memory_(memory), result_(result) {}

  void find_declarations(const Stmt& body) {
    auto& sources = result_.sources_;
    walk(body, [&](const Stmt& stmt) {
      for_each_declared_var(stmt, [&](const Var& var) { result_.varying_.add(var); });
      if (const Buffer* buffer = declared_buffer(stmt)) sources[*buffer];
      if (const auto* alias = stmt.as<Alias>()) sources[alias->buffer] = {alias->source.buffer};
      if (const auto* bind = stmt.as<Bind>(); bind != nullptr && sources.contains(bind->slot)) {
        sources[bind->slot].push_back(bind->source);
      }
    });
  }

  Expr inside(const Axes& axes, Expr guard) {
    for (const Axis& axis : axes) {
      result_.varying_.add(axis.var);
      guard = both(guard, within(axis.var, resolved(axis.begin), resolved(axis.end)));
    }
    return guard;
  }

  void collect(const Stmt& stmt, const Expr& guard) {
    const auto loads = [&](const Expr& expr) { collect_loads(expr, guard); };
    const auto iterations = [&](const Axes& axes, const Stmt& body) {
      for (const Axis& axis : axes) {
        loads(axis.begin);
        loads(axis.end);
      }
      Expr inner = inside(axes, guard);
      collect(body, inner);
      return inner;
    };
    std::visit(Overloaded{
                   [&](const Loop& node) { iterations({node.axis}, node.body); },
                   [&](const Map& node) { iterations(node.axes, node.body); },
                   [&](const Scan& node) {
                     collect_loads(node.prefix.value, iterations({node.axis}, node.body));
                   },
                   [&](const Reduce& node) {
                     const Expr inner = iterations(node.axes, node.body);
                     for (const Reduction& part : node.reductions) collect_loads(part.value, inner);
                   },
                   [&](const If& node) {
                     loads(node.condition);
                     const Expr condition = resolved(node.condition);
                     collect(node.then, both(guard, condition));
                     collect(node.otherwise, both(guard, negation(condition)));
                   },
                   [&](const auto& node) {
                     for_each_expr(stmt, loads);
                     effect(node, guard);
                     for_each_child(stmt, [&](const Stmt& child) { collect(child, guard); });
                   },
               },
               stmt.node().kind);
  }

 private:
  /// What a statement does besides its loads and its children.
  void effect(const auto& /*node*/, const Expr& /*guard*/) {}
  void effect(const Let& node, const Expr& /*guard*/) {
    if (!is_inexact(node.var.type())) lets_[node.var] = resolved(node.value);
  }
  void effect(const Store& node, const Expr& guard) {
    add(node.buffer, {node.indices, guard, true, node.atomic});
  }
  void effect(const Free& node, const Expr& guard) {
    if (!result_.declares(node.buffer)) add(node.buffer, {{}, guard, true});
  }
  void effect(const Bind& node, const Expr& guard) {
    if (!result_.declares(node.slot)) add(node.slot, {{}, guard, true});
  }
  void effect(const Alias& node, const Expr& guard) {
    const bool of_slot = memory_.layout(node.source.buffer) == nullptr;
    if (of_slot) add(node.source.buffer, {{}, guard});
  }
  void effect(const Transfer& node, const Expr& guard) {
    add(node.source.buffer, {{}, guard});
    add(node.target.buffer, {{}, guard, true});
  }
  void effect(const Library& node, const Expr& guard) {
    read_views(node.inputs, guard);
    for (const View& output : node.outputs) add(output.buffer, {{}, guard, true});
  }
  void effect(const Return& node, const Expr& guard) { read_views(node.values, guard); }

  void read_views(const std::vector<Operand>& operands, const Expr& guard) {
    for (const Operand& operand : operands) {
      if (const auto* view = std::get_if<View>(&operand)) add(view->buffer, {{}, guard});
    }
  }

  void collect_loads(const Expr& root, const Expr& outer) {
    if (!root.reads_memory()) return;
    // A part that is met under two guards is taken under neither, so none is walked thrice.
    std::unordered_map<Expr, Expr> seen;
    const auto visit = [&](const auto& self, const Expr& expr, Expr guard) -> void {
      if (!expr.reads_memory()) return;
      if (const auto [entry, is_new] = seen.try_emplace(expr, guard); !is_new) {
        if (entry->second == guard || entry->second == outer) return;
        entry->second = guard = outer;
      }
      if (expr.is(Op::IfElse) && !expr[0].reads_memory()) {
        const Expr condition = resolved(expr[0]);
        self(self, expr[1], both(guard, condition));
        self(self, expr[2], both(guard, negation(condition)));
        return;
      }
      for (const Expr& operand : expr.operands()) self(self, operand, guard);
      if (const Buffer* buffer = expr.loaded()) add(*buffer, {expr.operands(), guard});
    };
    visit(visit, root, outer);
  }

  Expr resolved(const Expr& expr) {
    if (lets_.empty() && !expr.reads_memory()) return expr;
    return rewrite(expr, [&](const Expr& part) -> Expr {
      if (part.loaded() != nullptr) {
        const Var unknown("loaded", part.type());
        result_.varying_.add(unknown);
        return unknown;
      }
      const auto let = part.var() != nullptr ? lets_.find(*part.var()) : lets_.end();
      return let == lets_.end() ? part : let->second;
    });
  }

  void add(const Buffer& buffer, Access access) {
    if (result_.declares(buffer)) {
      access.indices.clear();
      for (const Buffer& source : outer_sources(buffer)) add(source, access);
      return;
    }
    const Layout* layout = memory_.layout(buffer);
    for (size_t d = 0; d < access.indices.size(); ++d) {
      const bool repeats = layout != nullptr && layout->strides[d].integer() == 0;
      access.indices[d] = repeats ? Expr(0) : resolved(access.indices[d]);
    }
    const Digest element = Expr(buffer.type(), buffer, access.indices).digest();
    const Digest guard = access.guard.digest();
    const Key key{element.low, element.high, guard.low, guard.high, access.writes, access.atomic};
    if (!added_.insert(key).second) return;
    Uses& uses = result_.by_buffer_[buffer];
    uses.writes |= access.writes;
    uses.all.push_back(std::move(access));
  }

  Buffers outer_sources(const Buffer& buffer) const {
    Buffers reached{buffer};
    for (std::vector<Buffer> open{buffer}; !open.empty();) {
      const auto sources = result_.sources_.find(open.back());
      open.pop_back();
      if (sources == result_.sources_.end()) continue;
      for (const Buffer& source : sources->second) {
        if (reached.insert(source).second) open.push_back(source);
      }
    }
    std::erase_if(reached, [&](const Buffer& source) { return result_.declares(source); });
    return reached;
  }

  using Key = std::tuple<uint64_t, uint64_t, uint64_t, uint64_t, bool, std::optional<Op>>;

  const Memory& memory_;
  Accesses& result_;
  Substitution lets_;
  std::set<Key> added_;
};

Accesses::Accesses(const Memory& memory, const Axes& axes, const Stmt& body) {
  Collector collector(memory, *this);
  collector.find_declarations(body);
  collector.collect(body, collector.inside(axes, boolean(true)));
}

}  // namespace treadle::analysis
