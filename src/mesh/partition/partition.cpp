#include "mesh/partition/partition.h"

#include <algorithm>
#include <utility>

#include "ir/verify.h"
#include "ir/visit.h"
#include "mesh/partition/deep_halos.h"
#include "mesh/partition/explain.h"
#include "mesh/partition/prepare.h"
#include "mesh/partition/relay.h"
#include "passes/cleanup/remove_dead_code.h"
#include "passes/cleanup/simplify.h"

namespace treadle::mesh {
namespace {

using namespace ir;
using Way = Decision::Way;

/// A round of messages, in additions. It counts for less in a problem too small to be worth
/// splitting, which is then split as a large one would be.
constexpr double real_latency = 20000;

class Partitioner {
 public:
  Partitioner(Program& program, Arrays& arrays, const Setting& setting, const Position& position,
              int halo_steps, passes::Remarks& remarks)
      : program_(program),
        arrays_(arrays),
        setting_(setting),
        halo_steps_(halo_steps),
        writer_(setting, position, program.steps, remarks),
        builder_(writer_.builder) {}

  Stmt run(const Outline& body) {
    make_room(body);
    write(body);
    return builder_.finish();
  }

  /// The arrays that the ranks allocate.
  std::vector<Buffer> allocated;

 private:
  void reserve(const std::map<Buffer, Halo>& halos) {
    for (const auto& [buffer, halo] : halos) {
      Cuts& cuts = arrays_.all()[arrays_.index_of(buffer)].distribution.cuts;
      for (size_t c = 0; c < cuts.size(); ++c) cuts[c].halo.widen(halo.depths[c]);
    }
  }

  /// Calls `visit` on `outline` and on all in it that the ranks go through together.
  void descend(const Outline& outline, FunctionRef<void(const Outline&)> visit) const {
    visit(outline);
    if (outline.decision(setting_).way != Way::Inside) return;
    for (const auto& scope : outline.scopes) {
      for (const Outline& each : scope) descend(each, visit);
    }
  }

  void make_room(const Outline& body) {
    descend(body, [&](const Outline& outline) {
      const Decision& decision = outline.decision(setting_);
      reserve(decision.split.halos());
      if (decision.way != Way::Inside) return;
      if (const auto relay = repeated_relay(outline, halo_steps_, setting_)) reserve(relay->room());
      if (auto deep = deep_halos(outline, halo_steps_, setting_)) {
        reserve(deep->room);
        deep_.emplace(&outline, std::move(*deep));
      }
    });
  }

  /// One exchange brings all that the statements up to the array's next change will need.
  void write_scope(const std::vector<Outline>& scope) {
    for (auto first = scope.begin(); first != scope.end(); ++first) {
      std::map<Buffer, Halo> halos = first->decision(setting_).split.halos();
      for (auto& [buffer, halo] : halos) {
        for (auto next = first; next != scope.end(); ++next) {
          auto later = next->decision(setting_).split.halos();
          if (later.contains(buffer)) halo.widen(later[buffer]);
          if (setting_.memory.may_overlap(analysis::Buffers{buffer}, next->effects.writes)) break;
        }
      }
      writer_.ahead = std::move(halos);
      write(*first);
    }
  }

  void write(const Outline& outline) {
    const Decision& decision = outline.decision(setting_);
    builder_.set_location(outline.stmt.where());
    remark_on(outline, setting_, writer_.remarks);
    if (decision.way == Way::Whole) {
      write_whole(outline);
    } else if (decision.way == Way::Inside) {
      write_inside(outline, decision.split);
    } else if (decision.way == Way::Relay) {
      Relay{*outline.rows, decision.split}.write(writer_, nullptr);
    } else if (outline.stmt.is<Library>()) {
      const bool untouched = decision.split.routes.empty() && decision.split.tile.empty();
      untouched ? builder_.add(outline.stmt)
                : write_product(writer_, *outline.nest, decision.split);
    } else if (is_parallel(outline.stmt) || outline.stmt.is<Store>()) {
      NestWriter(writer_, *outline.nest, decision.split).write();
    } else {
      builder_.add(on_blocks(with_own_loads(*outline.nest, decision.split)));
    }
    if (decision.way != Way::Inside && decision.split.tile.empty()) settle_atomics(outline);
    writer_.spoil(outline.effects.writes);
  }

  /// A GPU adds floats atomically in any order, and ranks whose bits differed could part ways.
  void settle_atomics(const Outline& outline) {
    const bool may_differ = contains(outline.stmt, [](const Stmt& stmt) {
      const auto* store = stmt.as<Store>();
      return store != nullptr && store->atomic && is_inexact(store->buffer.type());
    });
    for (const Buffer& buffer : may_differ ? outline.effects.writes : analysis::Buffers()) {
      const Layout* layout = setting_.memory.layout(buffer);
      if (layout == nullptr || buffer.rank() == 0 || arrays_[buffer].is_split()) continue;
      writer_.finish({writer_.start({buffer, 0, *layout}, from_first_rank(layout->shape))});
    }
  }

  Stmt with_own_loads(const Nest& nest, const Split& split) {
    NestWriter local(writer_, nest, split);
    local.fetch();
    return local.localised(nest.stmt);
  }

  /// A declaration or a Return, with each split array as the rank's block of it.
  Stmt on_blocks(const Stmt& stmt) {
    if (const auto* exit = stmt.as<Return>()) return {returning_blocks(*exit), stmt.where()};
    const Buffer* buffer = declared_buffer(stmt);
    if (stmt.is<Allocate>()) allocated.push_back(*buffer);
    if (buffer == nullptr || stmt.is<Slot>() || !arrays_[*buffer].is_split()) return stmt;
    const Layout block = arrays_[*buffer].block();
    if (stmt.is<Allocate>()) return {Allocate{*buffer, block}, stmt.where()};
    return {Alias{*buffer, {stmt.as<Alias>()->source.buffer, 0, block}}, stmt.where()};
  }

  Return returning_blocks(const Return& original) {
    Exit exit{original.form};
    std::vector<Operand> values;
    for (const Operand& value : original.values) {
      const auto* view = std::get_if<View>(&value);
      exit.values.push_back(view != nullptr ? arrays_[view->buffer] : Distribution{});
      exit.ranks.push_back(view != nullptr ? static_cast<int>(view->layout.shape.size()) : 0);
      if (!exit.values.back().is_split()) {
        values.push_back(value);
        continue;
      }
      values.insert(values.end(), {writer_.block_of(view->buffer), view->offset});
      values.insert(values.end(), view->layout.shape.begin(), view->layout.shape.end());
      values.insert(values.end(), view->layout.strides.begin(), view->layout.strides.end());
    }
    program_.exits.push_back(exit);
    return {values, static_cast<int>(program_.exits.size())};
  }

  void write_whole(const Outline& outline) {
    analysis::Buffers used = outline.effects.reads;
    used.insert(outline.effects.writes.begin(), outline.effects.writes.end());
    std::erase_if(used, [&](const Buffer& buffer) { return !arrays_[buffer].is_split(); });
    std::unordered_map<Buffer, Buffer> copies;
    std::vector<Writer::Pending> pending;
    for (const Buffer& buffer : used) {
      const View copy = writer_.allocate(buffer.name(), buffer.type(), arrays_[buffer].whole());
      copies[buffer] = copy.buffer;
      pending.push_back(writer_.fetch(copy, everywhere(copy.layout.shape), buffer));
    }
    writer_.finish(std::exchange(pending, {}));
    builder_.add(rewrite(substitute(outline.stmt, copies), [&](const Stmt& stmt) {
      const auto* exit = stmt.as<Return>();
      return exit != nullptr ? Stmt(returning_blocks(*exit), stmt.where()) : stmt;
    }));
    for (const Buffer& buffer : used) {
      if (!outline.effects.writes.contains(buffer)) continue;
      const View copy{copies[buffer], 0, arrays_[buffer].whole()};
      pending.push_back(writer_.put_back(buffer, copy, everywhere(copy.layout.shape)));
    }
    writer_.finish(pending);
  }

  void write_inside(const Outline& outline, const Split& split) {
    if (outline.stmt.is<Seq>()) {
      return write_scope(outline.scopes[0]);
    }
    const Stmt header = with_own_loads(*outline.header, split);
    if (const auto deep = deep_.find(&outline); deep != deep_.end()) {
      return deep->second.write(writer_, outline, header.as<Loop>()->axis,
                                [&](const Stmt& stmt) { return on_blocks(stmt); });
    }
    if (const auto relay = repeated_relay(outline, halo_steps_, setting_)) {
      remark_on(outline.scopes[0][0], setting_, writer_.remarks);
      return relay->write(writer_, &header.as<Loop>()->axis);
    }
    if (header.is<Loop>() || header.is<While>()) {
      writer_.spoil(outline.effects.writes);
      refresh_constant_halos(outline);
    }
    const auto before = writer_.fresh;
    auto scope = outline.scopes.begin();
    builder_.add(map_children(header, [&](const Stmt& /*child*/) {
      const Stmt body = builder_.nested([&] { write_scope(*scope); });
      ++scope;
      writer_.fresh = before;
      return body;
    }));
  }

  /// Of the arrays that a loop only reads.
  void refresh_constant_halos(const Outline& loop) {
    std::map<Buffer, Halo> halos;
    descend(loop, [&](const Outline& outline) {
      for (const auto& [buffer, halo] : outline.decision(setting_).split.halos()) {
        if (loop.effects.reads.contains(buffer) &&
            !setting_.memory.may_overlap(analysis::Buffers{buffer}, loop.effects.writes)) {
          halos[buffer].widen(halo);
        }
      }
    });
    writer_.finish(writer_.refresh(halos));
  }

  Program& program_;
  Arrays& arrays_;
  const Setting& setting_;
  int halo_steps_;
  Writer writer_;
  Builder& builder_;
  std::map<const Outline*, DeepHalos> deep_;
};

}  // namespace

Program partition(const Function& original, const Grid& grid, int halo_steps,
                  passes::Remarks& remarks) {
  const Function function = grid.ranks() > 1 ? prepare(original) : original;
  const analysis::Memory memory(function);
  const analysis::Sizes sizes(function);
  const auto facts = analysis::Facts::throughout(function);
  Arrays arrays(function, memory);
  double largest = 1;
  for (const Array& array : arrays.all()) largest = std::max(largest, array.elements());
  const Setting setting{grid, memory, sizes, facts, arrays, std::min(largest, real_latency)};
  const Outline body(function.body, setting);
  choose_distributions(body, arrays, setting);

  const Var x("rank_x", Type::Int64, 0);
  const Var y("rank_y", Type::Int64, 0);
  Program program{grid, function};
  const Position position{grid, grid.width > 1 ? Expr(x) : 0, grid.height > 1 ? Expr(y) : 0};
  Partitioner partitioner(program, arrays, setting, position, halo_steps, remarks);
  Function& local = program.function;
  local.body = partitioner.run(body);

  std::vector<Buffer> listed;
  for (Parameter& parameter : local.parameters) {
    auto* array = std::get_if<ArrayParameter>(&parameter);
    program.parameters.push_back(array != nullptr ? arrays[array->buffer] : Distribution{});
    if (array != nullptr) listed.push_back(array->buffer);
    if (!program.parameters.back().is_split()) continue;
    array->layout = program.parameters.back().block();
    array->reads = true;
    array->writes = true;  // Its halos at least; the next run of the passes finds out.
  }
  listed.insert(listed.end(), partitioner.allocated.begin(), partitioner.allocated.end());
  program.arrays = describe_arrays(listed, arrays, grid);
  local.parameters.insert(local.parameters.end(), {x, y});
  local.guards.insert(local.guards.end(), {within(x, 0, grid.width), within(y, 0, grid.height)});
  verify(local);
  local = passes::remove_dead_code(passes::simplify(local, remarks), remarks);
  return program;
}

}  // namespace treadle::mesh
