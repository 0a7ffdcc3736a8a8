#include "passes/loops/split_searches.h"

#include <algorithm>

#include "analysis/extremum.h"
#include "analysis/sizes.h"
#include "ir/builder.h"
#include "passes/common.h"
#include "passes/loops/parallelize.h"
#include "passes/scopes.h"

namespace treadle::passes {
namespace {

using namespace ir;

constexpr double fewest_pieces = 15;
constexpr int64_t most_searched_pieces = 1 << 16;

/// The best piece runs again, in order; but each costs some fifty light iterations to start.
int64_t shortest_piece(const Loop& loop, double iterations) {
  if (contains<Loop, While, Map, Reduce, Scan>(loop.body)) return 1;
  return iterations < 16384 ? 64 : 256;
}

class Splitter {
 public:
  Splitter(const Function& function, Remarks& remarks)
      : memory_(function),
        sizes_(function),
        facts_(analysis::Facts::throughout(function)),
        remarks_(remarks) {}

  /// Empty unless it is such a search.
  Stmt split(const Stmt& stmt) {
    if (!stmt.is<Loop>() || may_jump_out(stmt) || !raises_one_type(stmt) ||
        contains<Library, Transfer, Bind, Slot>(stmt))
      return {};
    const Loop& loop = *stmt.as<Loop>();
    const double iterations = sizes_.planned_count(loop.axis.extent());
    const int64_t shortest = shortest_piece(loop, iterations);
    const analysis::Buffers written = analysis::effects_of(stmt).writes;
    const auto is_cell = [&](const Buffer& b) { return b.rank() == 0 && memory_.is_alone(b); };
    if (iterations < fewest_pieces * static_cast<double>(shortest) ||
        !is_modest(loop.axis.extent(), facts_) || !std::ranges::all_of(written, is_cell))
      return {};
    for (const Buffer& cell : written) {
      const auto extremum = analysis::extremum_in(loop.body, cell);
      if (!extremum || extremum->companions.size() + 1 != written.size()) continue;
      remarks_.done(stmt.where(), "is cut into pieces all the same, which search side by side");
      return in_pieces(stmt, shortest, cell, *extremum);
    }
    return {};
  }

 private:
  static Stmt in_pieces(const Stmt& stmt, int64_t shortest, const Buffer& cell,
                        const analysis::Extremum& extremum) {
    const Axis& axis = stmt.as<Loop>()->axis;
    Builder builder(stmt.where());
    const Expr length =
        builder.let("length", max(ceil_div(axis.extent(), most_searched_pieces), shortest));
    const auto piece_of = [&](const Expr& piece, const Stmt& body) {
      const Expr first = axis.begin + piece * length;
      const Expr end = length == 1 ? first + 1 : min(first + length, axis.end);
      return duplicate(Stmt(Loop{{axis.var, first, end}, body}, stmt.where()));
    };
    const Expr pieces = ceil_div(max(axis.extent(), 0), length);
    const Buffer bests = builder.allocate(cell.name(), cell.type(), {pieces});
    builder.map("piece", 0, pieces, [&](const Expr& piece) {
      const Buffer own = builder.cell(cell.name(), identity(extremum.op, cell.type()));
      const std::unordered_map<Buffer, Buffer> renamed{{cell, own}};
      builder.add(piece_of(piece, substitute(extremum.alone, renamed)));
      builder.store(bests, {piece}, load(own));
    });
    const Expr best =
        builder.reduce(extremum.op, {pieces}, [&](const Exprs& at) { return load(bests, at); });
    builder.when(extremum.beats(best, load(cell)), [&] {
      const Expr first = builder.reduce(Op::Min, {pieces}, [&](const Exprs& at) {
        return select(eq(load(bests, at), best), at[0], pieces - 1);
      });
      builder.add(piece_of(first, body_of(stmt)));
    });
    return builder.finish();
  }

  analysis::Memory memory_;
  analysis::Sizes sizes_;
  analysis::Facts facts_;
  Remarks& remarks_;
};

}  // namespace

Function split_searches(const Function& function, Remarks& remarks) {
  if (!contains<Loop>(function.body)) return function;
  Splitter splitter(function, remarks);
  const Stmt body = rewrite_outer(function.body, [&](const Stmt& s) { return splitter.split(s); });
  if (body.same_as(function.body)) return function;
  Remarks unheard;
  return parallelize(function.with_body(body), unheard);
}

}  // namespace treadle::passes
