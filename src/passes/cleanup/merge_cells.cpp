#include "passes/cleanup/merge_cells.h"

#include <map>

#include "analysis/memory.h"
#include "ir/visit.h"
#include "passes/cleanup/reuse_values.h"
#include "passes/cleanup/simplify.h"

namespace treadle::passes {
namespace {

using namespace ir;

/// Where a cell is declared and set. A run is a row of statements that read no memory.
struct History {
  int scope = 0;
  std::vector<std::pair<int, Expr>> settings;  ///< Each with its run.
  bool is_plain = true;

  friend bool operator==(const History&, const History&) = default;
};

class Historian {
 public:
  std::map<Buffer, History> cells;

  void record(const Stmt& body) {
    const int scope = ++run_;
    for (const Stmt& stmt : statements(body)) {
      const auto* array = stmt.as<Allocate>();
      const auto* store = stmt.as<Store>();
      if (array != nullptr && array->storage == Storage::Register && array->buffer.rank() == 0 &&
          array->buffer.type() == Type::Int64) {
        cells[array->buffer] = {scope};
      } else if (store != nullptr && cells.contains(store->buffer)) {
        History& history = cells[store->buffer];
        history.settings.emplace_back(run_, store->value);
        history.is_plain &= !store->atomic && !store->value.reads_memory();
      } else {
        for_each_buffer(stmt, [&](const Buffer& named) { cells.erase(named); });
      }
      bool ends_run =
          !stmt.is<Allocate>() && !stmt.is<Slot>() && !stmt.is<Bind>() && store == nullptr;
      for_each_expr(stmt, [&](const Expr& expr) { ends_run |= expr.reads_memory(); });
      for_each_child(stmt, [&](const Stmt& child) { record(child); });
      run_ += ends_run ? 1 : 0;
    }
    ++run_;
  }

 private:
  int run_ = 0;
};

}  // namespace

Function merge_cells(const Function& function, Remarks& remarks) {
  if (!contains<Slot>(function.body)) return function;
  Historian historian;
  historian.record(function.body);
  std::map<int, std::vector<Buffer>> kept;  // By the run that first sets them.
  std::unordered_map<Expr, Expr> stand_ins;
  for (const auto& [cell, history] : historian.cells) {
    if (!history.is_plain || history.settings.empty()) continue;
    std::vector<Buffer>& peers = kept[history.settings[0].first];
    for (const Buffer& peer : peers) {
      if (historian.cells.at(peer) == history) stand_ins[load(cell)] = load(peer);
    }
    if (!stand_ins.contains(load(cell))) peers.push_back(cell);
  }
  if (stand_ins.empty()) return function;
  const Stmt body = rewrite_exprs(
      function.body, [&](const Expr& e) { return stand_ins.contains(e) ? stand_ins.at(e) : e; });
  return simplify(reuse_values(function.with_body(body), remarks), remarks);
}

}  // namespace treadle::passes
