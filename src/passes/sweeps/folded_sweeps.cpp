#include "passes/sweeps/folded_sweeps.h"

#include <algorithm>

#include "ir/builder.h"
#include "passes/arrays/twins.h"
#include "passes/common.h"
#include "passes/sweeps/together.h"

namespace treadle::passes {
namespace {

using namespace ir;

constexpr size_t most_stores_in_a_sweep = 32;

bool is_costly(const Expr& expr) {
  bool costly = false;
  walk(expr, [&](const Expr& part) {
    costly |= part.op() != nullptr && info(*part.op()).cost >= info(Op::Exp).cost;
  });
  return costly;
}

class SweepWriter {
 public:
  SweepWriter(Versions& versions, const analysis::Memory& memory, const analysis::Sizes& sizes,
              analysis::Facts& facts)
      : versions_(versions), memory_(memory), sizes_(sizes), facts_(facts) {}

  FoldedSweeps write(const std::vector<StoredVersion>& plan) {
    for (const StoredVersion& stored : plan) join_a_sweep(stored);
    for (size_t s = 0; s < sweeps_.size(); ++s) {
      for (const StoredVersion* stored : sweeps_[s]) note_reads(*stored, s);
    }
    // Finding that one component needs a second copy changes the places of the others.
    for (size_t known = SIZE_MAX; known != twins_.size();) {
      known = twins_.size();
      homes_.clear();
      holders_.clear();
      fresh_.clear();
      for (size_t s = 0; s < sweeps_.size(); ++s) {
        for (const StoredVersion* stored : sweeps_[s]) find_home(*stored, s);
      }
    }
    Builder builder;
    for (const auto& [array, twin] : twins_) {
      builder.set_location(plan[0].version->where);
      builder.add(Allocate{twin, packed(*memory_.layout(array), sizes_)});
    }
    for (const auto& sweep : sweeps_) add_sweep(builder, sweep);
    FoldedSweeps result{builder.finish()};
    for (const auto& [array, twin] : twins_) add_copies(array, plan, result);
    return result;
  }

 private:
  using Sweep = std::vector<const StoredVersion*>;

  const Field& field_of(const StoredVersion& stored) const {
    return *versions_.field(stored.version->field);
  }

  bool is_small_change(const StoredVersion& stored) const {
    return 2 * sizes_.points(stored.changed) < sizes_.count(product(field_of(stored).layout.shape));
  }

  /// The last that has its shape, unless it needs what that or a later one makes.
  void join_a_sweep(const StoredVersion& stored) {
    const analysis::Buffers inputs = analysis::loaded_buffers(stored.value);
    const auto goes_first = [&](const StoredVersion* other) {
      return inputs.contains(other->version->name) ||
             other->version->field == stored.version->field;
    };
    for (size_t s = sweeps_.size(); s-- > 0;) {
      if (std::ranges::any_of(sweeps_[s], goes_first)) break;
      const StoredVersion& other = *sweeps_[s][0];
      const double apart = sizes_.points(other.changed) + sizes_.points(stored.changed);
      if (other.at == stored.at && sweeps_[s].size() < most_stores_in_a_sweep &&
          is_small_change(other) == is_small_change(stored) &&
          sizes_.points(hull(other.changed, stored.changed)) <= apart) {
        return sweeps_[s].push_back(&stored);
      }
    }
    sweeps_.push_back({&stored});
  }

  void note_reads(const StoredVersion& reader, size_t s) {
    for (const Expr& element : loads_in(reader.value)) {
      size_t& first = spent_from_[*element.loaded()];
      first = std::max(first, element.operands() == reader.at ? s : s + 1);
    }
  }

  /// Whether sweep `s` may overwrite each element of a version as it passes it.
  bool is_spent(const Buffer& name, size_t s) const {
    return !spent_from_.contains(name) || spent_from_.at(name) <= s;
  }

  const Field& home_of(const Buffer& name) const {
    return homes_.contains(name) ? homes_.at(name) : *versions_.field(name);
  }

  void find_home(const StoredVersion& stored, size_t s) {
    const Buffer& name = stored.version->name;
    const Buffer& entry = stored.version->field;
    const Field& own = field_of(stored);
    Buffer& holder = holders_.try_emplace(entry, entry).first->second;
    if (stored.outlives) {
      if (!is_spent(holder, s) && !twins_.contains(own.array))
        twins_[own.array] = Buffer(own.array.name(), own.array.type(), own.array.rank());
      homes_[name] = own;
      if (twins_.contains(own.array)) homes_[name].array = twins_[own.array];
    } else if (stored.base && is_spent(stored.base, s) &&
               (stored.base != holder || is_small_change(stored))) {
      homes_[name] = home_of(stored.base);
      if (stored.base == holder) holder = name;
    } else {
      const Buffer array(own.array.name(), name.type(), name.rank());
      homes_[name] = {array, packed(own.layout, sizes_), Exprs(name.rank())};
      fresh_.insert(name);
    }
  }

  /// Each side of a choice is taken by itself, as np.roll's are.
  bool is_in_bounds(const Expr& index, const Expr& extent) const {
    if (facts_.proves(within(index, 0, extent))) return true;
    const auto side_is = [&](const Expr& condition, const Expr& side) {
      const analysis::Facts::Scope scope(facts_);
      facts_.assume(condition);
      return facts_.proves(within(side, 0, extent));
    };
    return index.is(Op::Select) && side_is(index[0], index[1]) &&
           side_is(negation(index[0]), index[2]);
  }

  /// The element at `at`; if there is none, any value.
  Expr safe_load(const Field& source, Exprs at) const {
    Expr has_elements = boolean(true);
    for (size_t d = 0; d < at.size(); ++d) {
      const Expr& extent = source.layout.shape[d];
      if (is_in_bounds(at[d], extent)) continue;
      at[d] = min(max(at[d], 0), extent - 1);
      has_elements = both(has_elements, facts_.simplify(lt(0, extent)));
    }
    return if_else(has_elements, load(source.array, source.indices(at)),
                   constant(source.array.type(), 0));
  }

  void add_sweep(Builder& builder, const Sweep& sweep) const {
    builder.set_location(sweep.back()->version->where);
    const Exprs& shape = field_of(*sweep[0]).layout.shape;
    Axes whole = sweep[0]->changed;
    for (size_t d = 0; d < shape.size(); ++d) whole[d] = {whole[d].var, 0, shape[d]};
    Axes range = sweep[0]->changed;
    const analysis::Facts::Scope scope(facts_);
    for (const Axis& axis : whole) facts_.assume(axis);
    Exprs values;
    for (const StoredVersion* stored : sweep) {
      const Field& home = home_of(stored->version->name);
      if (fresh_.contains(stored->version->name)) builder.add(Allocate{home.array, home.layout});
      const bool in_place = stored->base && home_of(stored->base).array == home.array;
      range = in_place ? hull(range, stored->changed) : hull(range, whole);
      values.push_back(rewrite(stored->value, [&](const Expr& part) {
        if (part.loaded() != nullptr) return safe_load(home_of(*part.loaded()), part.operands());
        // As every load is safe, a mask needs no branch, which would keep vectors out.
        const bool is_masked = part.is(Op::IfElse) && part[0].reads_memory() && !is_costly(part);
        return is_masked ? select(part[0], part[1], part[2]) : part;
      }));
    }
    Axes axes;
    for (const size_t d : outermost_first(field_of(*sweep[0]).layout, sizes_))
      axes.push_back({range[d].var, max(range[d].begin, 0), min(range[d].end, shape[d])});
    builder.add(Map{axes, builder.nested([&] {
                      const Exprs results = computed_together(builder, values);
                      for (size_t k = 0; k < sweep.size(); ++k) {
                        const Field& home = home_of(sweep[k]->version->name);
                        builder.store(home.array, home.indices(sweep[k]->at), results[k]);
                      }
                    })});
  }

  void add_copies(const Buffer& array, const std::vector<StoredVersion>& plan,
                  FoldedSweeps& result) {
    const Buffer& twin = twins_.at(array);
    Stmts parts;
    SourceLocation where;
    for (const StoredVersion& stored : plan) {
      const Field& field = field_of(stored);
      if (!stored.outlives || field.array != array) continue;
      where = stored.version->where;
      const Axes axes = axes_over(field.layout.shape);
      const Exprs at = field.indices(indices_of(axes));
      parts.push_back(map_over(axes, Stmt(Store{array, at, load(twin, at)}, where), where));
    }
    if (parts.size() < versions_.fields_of(array).size()) {
      result.partial_copies = seq({result.partial_copies, seq(parts)});
    } else {
      result.copies =
          seq({result.copies, copy_array(array, twin, *memory_.layout(array), sizes_, where)});
    }
  }

  Versions& versions_;
  const analysis::Memory& memory_;
  const analysis::Sizes& sizes_;
  analysis::Facts& facts_;
  std::vector<Sweep> sweeps_;
  std::map<Buffer, Field> homes_;     ///< Of the stored versions.
  std::map<Buffer, Buffer> holders_;  ///< For each field, the version that its own memory holds.
  std::map<Buffer, Buffer> twins_;
  std::map<Buffer, size_t> spent_from_;  ///< The first sweep that may overwrite each version.
  analysis::Buffers fresh_;              ///< Versions that have an array to themselves.
};

}  // namespace

FoldedSweeps write_sweeps(Versions& versions, const std::vector<StoredVersion>& plan,
                          const analysis::Memory& memory, const analysis::Sizes& sizes,
                          analysis::Facts& facts) {
  FoldedSweeps made = SweepWriter(versions, memory, sizes, facts).write(plan);
  // Sweeps of one shape have had the same counters.
  Stmts sweeps = statements(made.sweeps);
  for (Stmt& each : sweeps) each = each.is<Map>() ? duplicate(each) : each;
  made.sweeps = seq(sweeps);
  return made;
}

}  // namespace treadle::passes
