#include "passes/arrays/forward_producers.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/cost.h"
#include "analysis/dependences.h"
#include "ir/visit.h"
#include "passes/axes.h"
#include "passes/common.h"

namespace treadle::passes {
namespace {

using namespace ir;
using analysis::Buffers;
using analysis::Effects;

/// Keeps expressions shallow enough to walk by recursion, and long chains linear to compile.
constexpr int deepest_forwarded = 160;

/// The value of each element of an array, as an expression of its indices.
struct Producer {
  std::vector<Var> indices;
  Expr value;

  Expr at(const Exprs& place) const {
    Substitution values;
    for (size_t d = 0; d < place.size(); ++d) values[indices[d]] = place[d];
    return substitute(value, values);
  }
};

/// The one Store that a Map's body amounts to, with the Lets ahead of it inlined.
std::optional<Store> sole_store(const Stmt& body) {
  const Stmts stmts = statements(body);
  if (stmts.empty() || !stmts.back().is<Store>() || stmts.back().as<Store>()->atomic)
    return std::nullopt;
  Substitution lets;
  for (size_t at = 0; at + 1 < stmts.size(); ++at) {
    const auto* let = stmts[at].as<Let>();
    if (let == nullptr) return std::nullopt;
    lets[let->var] = substitute(let->value, lets);
  }
  return *substitute(stmts.back(), lets).as<Store>();
}

/// If `stmt` does nothing but set each element of `array` once.
std::optional<Producer> as_producer(const Stmt& stmt, const Allocate& array) {
  const auto* map = stmt.as<Map>();
  const auto store = sole_store(map != nullptr ? map->body : stmt);
  if (!store || store->buffer != array.buffer) return std::nullopt;
  const auto indices = covering_counters(axes_of(stmt), store->indices, array.layout.shape);
  if (!indices || analysis::loaded_buffers(store->value).contains(array.buffer))
    return std::nullopt;
  return Producer{*indices, store->value};
}

bool calls_a_costly_function(const Expr& value) {
  bool found = false;
  walk(value, [&](const Expr& part) {
    found |=
        part.op() != nullptr && part.reads_memory() && info(*part.op()).cost >= info(Op::Exp).cost;
  });
  return found;
}

/// How often a consumer reads an array, in elements.
struct Reads {
  double loaded = 0;     ///< By all its loads.
  double streamed = 0;   ///< From memory: neighbouring loads of one statement share their lines.
  int depth = 0;         ///< Of the deepest expression that has such a load.
  bool by_name = false;  ///< Something writes it, or takes it whole.
};

class Forwarder {
 public:
  Forwarder(const Function& function, Remarks& remarks)
      : memory_(function), sizes_(function), dependences_(memory_), remarks_(remarks) {}

  Stmt forward_in(const Stmt& stmt) {
    if (!stmt.is<Seq>()) return stmt;
    stmts_ = statements(stmt);
    effects_.assign(stmts_.size(), {});
    users_.clear();
    for (size_t at = 0; at < stmts_.size(); ++at) replace(at, stmts_[at]);
    // Forwarding into a statement that overwrites inputs bars later forwarding, so it comes last.
    for (const bool in_place : {false, true}) {
      for (size_t at = stmts_.size(); at-- > 0;) {
        if (stmts_[at].is<Allocate>()) try_forwarding(at, in_place);
      }
    }
    return seq(stmts_);
  }

 private:
  void replace(size_t at, const Stmt& stmt) {
    for (const Buffer& buffer : effects_[at].reads) users_[buffer].erase(at);
    for (const Buffer& buffer : effects_[at].writes) users_[buffer].erase(at);
    stmts_[at] = stmt;
    effects_[at] = analysis::effects_of(stmt);
    for (const Buffer& buffer : effects_[at].reads) users_[buffer].insert(at);
    for (const Buffer& buffer : effects_[at].writes) users_[buffer].insert(at);
  }

  void count_reads(const Stmt& stmt, const Buffer& array, double times, Reads& reads) const {
    for_each_buffer(stmt, [&](const Buffer& named) { reads.by_name |= named == array; });
    times *= sizes_.planned_points(axes_of(stmt));
    if (stmt.is<While>()) times *= 64;
    double loads = 0;
    for_each_expr(stmt, [&](const Expr& expr) {
      walk(expr, [&](const Expr& part) {
        if (part.loaded() == nullptr || *part.loaded() != array) return;
        ++loads;
        reads.depth = std::max(reads.depth, expr.depth());
      });
    });
    reads.loaded += times * loads;
    reads.streamed += loads > 0 ? times : 0;
    for_each_child(stmt, [&](const Stmt& child) { count_reads(child, array, times, reads); });
  }

  bool pays(const Producer& producer, const Allocate& array, const Reads& reads) const {
    double size = 1;
    for (const Expr& extent : array.layout.shape) size *= sizes_.planned_count(extent);
    constexpr double stream = analysis::streamed_element_cost;
    const double inputs =
        stream * static_cast<double>(analysis::loaded_buffers(producer.value).size());
    const double operations = analysis::operation_count(producer.value);
    // Storing may well end in the cache, once maps are fused; a second sine is never that cheap.
    if (calls_a_costly_function(producer.value) && reads.loaded > 1.5 * size) return false;
    // Writing an array costs two streams: its lines are read first.
    const double stored =
        size * (inputs + operations + 2 * stream) + reads.streamed * stream + reads.loaded;
    return reads.streamed * inputs + reads.loaded * operations <= stored;
  }

  /// Whether a consumer that overwrites the producer's inputs still reads them first.
  bool reads_before_writing(const Stmt& consumer) const {
    const auto* map = consumer.as<Map>();
    if (map == nullptr) return consumer.is<Store>();
    return sole_store(map->body) && !dependences_.carried(map->axes, map->body);
  }

  /// How many temporaries only the statement at `at` reads, and are made from what is `written`.
  int temporaries_from(const Buffers& written, size_t at) const {
    return static_cast<int>(std::ranges::count_if(effects_[at].reads, [&](const Buffer& input) {
      const std::set<size_t>& users = users_.at(input);
      const Effects& maker = effects_[*users.begin()];
      return users.size() == 2 && *users.rbegin() == at && maker.writes.contains(input) &&
             !written.contains(input) && memory_.may_overlap(maker.reads, written);
    }));
  }

  void try_forwarding(size_t declared_at, bool in_place) {
    const Stmt declaration = stmts_[declared_at];
    const Allocate& array = *declaration.as<Allocate>();
    const std::set<size_t>& users = users_[array.buffer];
    if (array.storage != Storage::Host || !memory_.is_alone(array.buffer) || users.size() < 2)
      return;
    const size_t made_at = *users.begin();
    const std::vector<size_t> consumers(std::next(users.begin()), users.end());
    const auto producer = as_producer(stmts_[made_at], array);
    if (!producer) return;
    const SourceLocation where = stmts_[made_at].where();
    const auto keep = [&](std::string_view reason) {
      if (in_place)
        remarks_.missed(where,
                        fmt::format("keeps {} in memory: {}", describe(array.buffer), reason));
    };

    Reads reads;
    for (const size_t at : consumers) count_reads(stmts_[at], array.buffer, 1, reads);
    if (reads.by_name || reads.depth + producer->value.depth() > deepest_forwarded) return;
    if (!pays(*producer, array, reads)) return keep("it is read too often to compute anew");

    const Buffers inputs = analysis::loaded_buffers(producer->value);
    const auto overwrites = [&](size_t at) {
      return memory_.may_overlap(inputs, effects_[at].writes);
    };
    for (size_t at = made_at + 1; at < consumers.back(); ++at) {
      if (overwrites(at)) return keep("its inputs change before it is read");
    }
    // It would bar them all from being forwarded, where it alone can hold what they come to.
    if (!in_place && temporaries_from(effects_[consumers.back()].writes, made_at) > 1) return;
    const auto forwarded = [&](size_t at) {
      return rewrite_exprs(stmts_[at], [&](const Expr& part) {
        const bool wanted = part.loaded() != nullptr && *part.loaded() == array.buffer;
        return wanted ? producer->at(part.operands()) : part;
      });
    };
    if (overwrites(consumers.back()) &&
        !(in_place && reads_before_writing(forwarded(consumers.back())))) {
      return keep("it is made from elements that its reader overwrites");
    }
    for (const size_t at : consumers) replace(at, forwarded(at));
    replace(made_at, {});
    replace(declared_at, {});
    remarks_.done(where, fmt::format("needs no memory for {}", describe(array.buffer)));
  }

  analysis::Memory memory_;
  analysis::Sizes sizes_;
  analysis::Dependences dependences_;
  Remarks& remarks_;
  Stmts stmts_;
  std::vector<Effects> effects_;
  std::map<Buffer, std::set<size_t>> users_;
};

}  // namespace

Function forward_producers(const Function& function, Remarks& remarks) {
  Forwarder forwarder(function, remarks);
  return function.with_body(
      rewrite(function.body, [&](const Stmt& stmt) { return forwarder.forward_in(stmt); }));
}

}  // namespace treadle::passes
