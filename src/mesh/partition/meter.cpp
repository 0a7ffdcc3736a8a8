#include "mesh/partition/meter.h"

#include <algorithm>
#include <cmath>

#include "analysis/memory.h"
#include "analysis/sizes.h"
#include "ir/builder.h"
#include "ir/visit.h"
#include "passes/common.h"

namespace treadle::mesh {
namespace {

using namespace ir;

bool communicates(const Stmt& stmt) {
  return stmt.is<Library>() && stmt.as<Library>()->name.starts_with("mesh.");
}

class Meter {
 public:
  Meter(Program& program, View token)
      : steps_(program.steps),
        memory_(program.function),
        sizes_(program.function),
        token_(std::move(token)) {}

  Expr bytes_of(const Buffer& buffer) const {
    const Expr elements = product(memory_.layout(buffer)->shape);
    return (elements.reads_memory() ? std::llround(sizes_.count(elements)) : elements) *
           size_of(buffer.type());
  }

  /// `held` is what the arrays of the scopes around it take.
  Stmt metered(const Stmt& scope, const Expr& held, const Stmt& loop = {}) {
    const Stmts stmts = statements(scope);
    const std::vector<Expr> own = held_during(stmts);
    Stmts result;
    for (size_t k = 0; k < stmts.size(); ++k) {
      const Stmt& stmt = stmts[k];
      if (is_control(stmt) && contains<Map, Reduce, Scan, Library>(stmt)) {
        const Stmt around = stmt.is<Loop>() && !contains(stmt, communicates) ? stmt : Stmt();
        result.push_back(map_children(
            stmt, [&](const Stmt& child) { return metered(child, held + own[k], around); }));
        continue;
      }
      if (contains<Store, Reduce, Library>(stmt) && !communicates(stmt)) {
        result.push_back(note(stmt, held + own[k]));
        steps_.back().loop = loop;
      }
      result.push_back(stmt);
    }
    return seq(result);
  }

 private:
  /// An array counts from its declaration to its last use, as it does once Frees are placed.
  std::vector<Expr> held_during(const Stmts& stmts) const {
    std::unordered_map<Buffer, size_t> last_use;
    for (size_t k = 0; k < stmts.size(); ++k) {
      for (const Buffer& buffer : free_symbols(stmts[k]).buffers) {
        last_use[buffer] = stmts[k].is<Alias>() ? stmts.size() : std::max(last_use[buffer], k);
      }
    }
    std::vector<Expr> held(stmts.size(), 0);
    for (size_t k = 0; k < stmts.size(); ++k) {
      const auto* alias = stmts[k].as<Alias>();
      const bool of_slot = alias != nullptr && memory_.layout(alias->source.buffer) == nullptr;
      if (!of_slot && !stmts[k].is<Allocate>()) continue;
      const Buffer& buffer = *declared_buffer(stmts[k]);
      if (memory_.storage(buffer) == Storage::Register) continue;
      for (size_t j = k + 1; j < stmts.size() && j <= last_use[buffer]; ++j) {
        held[j] = held[j] + bytes_of(buffer);
      }
    }
    return held;
  }

  Stmt note(const Stmt& stmt, const Expr& held) {
    Step step{.where = stmt.where(), .sample = stmt};
    Axes axes = axes_of(stmt);
    Expr points = passes::point_count(axes);
    if (const auto* call = stmt.as<Library>()) points = product(call->outputs[0].layout.shape);
    if (points.reads_memory()) points = std::llround(sizes_.count(points));
    step.sample_points = std::max(sizes_.count(points), 1.0);
    if (const auto* map = stmt.as<Map>()) {
      // The first rank may have no part in it.
      for (Axis& axis : axes) {
        axis.end = axis.begin + std::max<int64_t>(std::llround(sizes_.count(axis.extent())), 1);
      }
      step.sample = Stmt(Map{axes, map->body}, stmt.where());
      step.sample_points = sizes_.points(axes);
    }
    steps_.push_back(step);
    return {Library{std::string(routine::work), {token_}, {Expr(steps_.size() - 1), points, held}},
            stmt.where()};
  }

  std::vector<Step>& steps_;
  analysis::Memory memory_;
  analysis::Sizes sizes_;
  View token_;
};

class Slicer {
 public:
  Slicer(Program& program, View token)
      : steps_(program.steps), memory_(program.function), token_(std::move(token)) {}

  Stmt slice(const Stmt& body) {
    for (;;) {
      const size_t known = needed.vars.size() + needed.buffers.size();
      Stmt kept = kept_of(body);
      if (needed.vars.size() + needed.buffers.size() == known) return kept;
    }
  }

  FreeSymbols needed;

 private:
  Stmt need(const Stmt& stmt) {
    FreeSymbols used = free_symbols(stmt);
    needed.vars.merge(used.vars);
    needed.buffers.merge(used.buffers);
    return stmt;
  }

  Stmt kept_of(const Stmt& stmt) {
    if (stmt.is<Return>()) return {Return{}, stmt.where()};
    if (stmt.is<Leave>()) return stmt;
    if (communicates(stmt)) return need(hollowed(stmt));
    if (stmt.is<Seq>()) {
      Stmts stmts = statements(stmt);
      for (size_t k = stmts.size(); k-- > 0;) stmts[k] = kept_of(stmts[k]);
      return seq(stmts);
    }
    if (stmt.is<Loop>() || stmt.is<While>() || stmt.is<If>() || stmt.is<Block>()) {
      const Stmt kept = map_children(stmt, [&](const Stmt& child) { return kept_of(child); });
      const bool does_something = contains(kept, [](const Stmt& inner) {
        return !inner.is<Seq>() && !inner.is<Loop>() && !inner.is<If>() && !inner.is<Block>();
      });
      if (stmt.is<Block>() || stmt.is<While>()) return matters(stmt) ? kept : Stmt();
      return does_something && matters(stmt) ? need(kept) : Stmt();
    }
    return matters(stmt) ? need(stmt) : Stmt();
  }

  bool matters(const Stmt& stmt) const {
    if (may_jump_out(stmt) || contains(stmt, communicates)) return true;
    bool declares = false;
    for_each_declared_var(stmt, [&](const Var& var) {
      declares |= (stmt.is<Let>() || stmt.is<Reduce>()) && needed.vars.contains(var);
    });
    if (const Buffer* buffer = declared_buffer(stmt)) return needed.buffers.contains(*buffer);
    if (const auto* bind = stmt.as<Bind>()) return needed.buffers.contains(bind->slot);
    const analysis::Effects effects = analysis::effects_of(stmt);
    // What stays must not index out of bounds.
    const bool guards = contains(stmt, [](const Stmt& inner) {
      return inner.is<Check>() && inner.as<Check>()->exception == "IndexError";
    });
    return declares || memory_.may_overlap(effects.writes, needed.buffers) ||
           (guards && std::ranges::includes(needed.buffers, effects.reads));
  }

  Stmt hollowed(const Stmt& stmt) {
    Library call = *stmt.as<Library>();
    Step& step = steps_[*std::get<Expr>(call.inputs[0]).integer()];
    step.hollow = !memory_.may_overlap(analysis::Buffers{call.outputs[0].buffer}, needed.buffers);
    if (!step.hollow) return stmt;
    call.outputs = {token_};
    std::erase_if(call.inputs, [](const Operand& in) { return std::holds_alternative<View>(in); });
    return {call, stmt.where()};
  }

  std::vector<Step>& steps_;
  analysis::Memory memory_;
  View token_;
};

}  // namespace

void meter(Program& program) {
  Function& function = program.function;
  const ArrayParameter token{Buffer("clock", Type::Bool, 1), Layout::dense({1})};
  Meter meter(program, {token.buffer, 0, token.layout});
  Expr held = 0;
  for (const Parameter& parameter : function.parameters) {
    const auto* array = std::get_if<ArrayParameter>(&parameter);
    if (array != nullptr) held = held + meter.bytes_of(array->buffer);
  }
  function.body = meter.metered(function.body, held);
  function.parameters.emplace_back(token);
}

Function skeleton(Program& program) {
  Function function = program.function;
  const ArrayParameter token = std::get<ArrayParameter>(function.parameters.back());
  Slicer slicer(program, {token.buffer, 0, token.layout});
  function.body = slicer.slice(function.body);
  for (Parameter& parameter : function.parameters) {
    const auto* array = std::get_if<ArrayParameter>(&parameter);
    if (array == nullptr || array->buffer == token.buffer) continue;
    if (!slicer.needed.buffers.contains(array->buffer)) parameter = Var("unused", Type::Bool);
  }
  return function;
}

}  // namespace treadle::mesh
