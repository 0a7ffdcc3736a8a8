// The as_stencil() of stencil.h.

#include <algorithm>

#include "passes/arrays/twins.h"
#include "passes/common.h"
#include "passes/sweeps/shifts.h"
#include "targets/cuda/schedule/stencils/stencil.h"

namespace treadle::cuda {
namespace {

using namespace ir;
using passes::Refusal;
using passes::Version;

class StencilFinder {
 public:
  StencilFinder(const Stmt& loop, const passes::Versions& versions, analysis::Facts& facts)
      : loop_(loop), versions_(versions), facts_(facts), stencil_{&versions} {}

  std::variant<Stencil, Refusal> find(const analysis::Sizes& sizes) {
    if (!has_fixed_ranges())
      return "its steps are not just sweeps over fixed ranges of like arrays";
    order_dimensions(sizes);
    for (const auto& [field, last] : versions_.latest()) {
      if (!versions_.is_local(field)) add({field}, field);
    }
    for (const Version& version : versions_.all()) add_version(version);
    if (!regular_) return "an element may depend on one that is not a near neighbour";
    for (const auto& [field, last] : versions_.latest()) {
      if (!versions_.is_local(field)) last_[field] = numbers_.at(last);
    }
    inline_temporaries();
    find_borders();
    keep_what_is_carried();
    if (stencil_.outputs.empty()) return "no step depends on the one before";
    if (!find_cover()) return "its arrays wrap around with different periods";
    return stencil_;
  }

 private:
  using Value = Stencil::Value;

  bool has_fixed_ranges() const {
    const auto is_fixed = [&](const Axis& axis) {
      const Var& time = loop_.as<Loop>()->axis.var;
      return !uses(axis.begin, time) && !uses(axis.end, time);
    };
    const size_t rank = versions_.all()[0].range.size();
    return rank <= dimensions.size() &&
           std::ranges::all_of(versions_.all(), [&](const Version& version) {
             return version.range.size() == rank && std::ranges::all_of(version.range, is_fixed) &&
                    std::ranges::max(version.steps) == 1;
           });
  }

  void order_dimensions(const analysis::Sizes& sizes) {
    const std::vector<size_t> order =
        passes::outermost_first(stencil_.field(versions_.all().back().field).layout, sizes);
    stencil_.order.resize(order.size());
    for (size_t k = 0; k < order.size(); ++k)
      stencil_.order[order[k]] = dimensions[dimensions.size() - order.size() + k];
  }

  void add(Value value, const Buffer& name) {
    numbers_[name] = stencil_.values.size();
    handles_.emplace_back(name.name(), name.type(), dimensions.size());
    stencil_.values.push_back(std::move(value));
  }

  /// The position of a field's first element. Only temporaries lie anywhere but at 0.
  Offset origin(const Buffer& field) const {
    return origins_.contains(field) ? origins_.at(field) : Offset{};
  }

  /// In the middle of what its first version reads.
  void place_temporary(const Version& version) {
    Offset& own = origins_[version.field];
    for (size_t k = 0; k < version.range.size(); ++k) {
      const Dimension d = stencil_.order[k];
      std::set<int64_t> offsets;
      walk(version.value, [&](const Expr& part) {
        if (part.loaded() == nullptr || !numbers_.contains(*part.loaded())) return;
        const Buffer& field = stencil_.values[numbers_[*part.loaded()]].field;
        if (const auto offset = passes::constant_offset(part[k], version.range[k].var))
          offsets.insert(*offset + origin(field)[d]);
      });
      own[d] = offsets.empty() ? 0 : (*offsets.begin() + *offsets.rbegin()) / 2;
    }
  }

  /// `element` as a load at a constant offset, or as a choice among a few, from dimension k on.
  Expr neighbour(const Expr& element, const Value& user, size_t k = 0, Exprs at = {0, 0, 0}) {
    const size_t input = numbers_.at(*element.loaded());
    if (k == stencil_.rank()) return load(handles_[input], at);
    const Dimension d = stencil_.order[k];
    const Buffer& field = stencil_.values[input].field;
    const Axis& axis = user.range[d];
    const Expr index = element[k] + origin(field)[d];
    const Expr position = axis.extent() == 1 ? axis.begin : axis.var;
    const Expr& extent = stencil_.field(field).layout.shape[k];
    const auto shift =
        passes::shift_between(substitute(index, {{axis.var, position}}), position, extent, facts_);
    regular_ &= shift.has_value();
    if (!shift) return element;
    if (shift->wraps) periods_.emplace_back(d, extent);
    Expr chosen;
    for (int64_t offset = shift->most; offset >= shift->least; --offset) {
      at[d] = offset;
      const Expr there = neighbour(element, user, k + 1, at);
      chosen = chosen ? select(eq(index - position, offset), there, chosen) : there;
    }
    return chosen;
  }

  void add_version(const Version& version) {
    if (versions_.is_local(version.field) && !origins_.contains(version.field))
      place_temporary(version);
    Value value{.field = version.field, .where = version.where};
    for (const char* name : {"plane", "row", "column"}) value.range.push_back({Var(name), 0, 1});
    const analysis::Facts::Scope scope(facts_);
    const Exprs& shape = stencil_.field(version.field).layout.shape;
    Exprs indices;
    for (size_t k = 0; k < shape.size(); ++k) {
      const Axis& written = version.range[k];
      const int64_t shift = origin(version.field)[stencil_.order[k]];
      Axis& axis = value.range[stencil_.order[k]];
      axis = {axis.var, written.begin + shift, written.end + shift};
      facts_.assume(axis);
      indices.push_back(axis.var - Expr(shift));
    }
    value.expr = rewrite(version.value_at(indices), [&](const Expr& part) {
      if (part.loaded() == nullptr) return part;
      if (numbers_.contains(*part.loaded())) return neighbour(part, value);
      // A halo's values are garbage, and must not decide what is read.
      for (const Expr& index : part.operands()) regular_ &= inputs_of(index).empty();
      const passes::Field& field = stencil_.field(*part.loaded());
      return load(field.array, field.indices(part.operands()));
    });
    walk(value.expr, [&](const Expr& part) {
      if (!part.is(Op::IfElse) || inputs_of(part[0]).empty()) return;
      walk(part, [&](const Expr& inner) {
        if (inner.loaded() == nullptr || !inputs_of(inner).empty()) return;
        regular_ &= is_in_bounds(inner);
      });
    });
    value.inputs = inputs_of(value.expr);
    if (version.before) value.outside = numbers_.at(version.before);
    add(std::move(value), version.name);
  }

  bool is_in_bounds(const Expr& element) const {
    const passes::Field* field = versions_.field(*element.loaded());
    for (size_t k = 0; field != nullptr && k < element.operands().size(); ++k) {
      if (!facts_.proves(within(element[k], 0, field->layout.shape[k]))) return false;
    }
    return field != nullptr;
  }

  std::map<Buffer, size_t> inputs_of(const Expr& expr) const {
    std::map<Buffer, size_t> inputs;
    for (const Buffer& buffer : analysis::loaded_buffers(expr)) {
      const auto handle = std::ranges::find(handles_, buffer);
      if (handle != handles_.end()) inputs[buffer] = handle - handles_.begin();
    }
    return inputs;
  }

  /// What is merely copied, or read at one offset by one value, needs no registers of its own.
  void inline_temporaries() {
    std::vector<std::set<std::pair<size_t, Offset>>> reads(stencil_.values.size());
    for (size_t v = 0; v < reads.size(); ++v) {
      stencil_.values[v].for_each_load(
          [&](size_t input, const Offset& at) { reads[input].emplace(v, at); });
    }
    for (Value& user : stencil_.values) {
      if (!user.expr) continue;
      user.expr = rewrite(user.expr, [&](const Expr& part) {
        if (part.loaded() == nullptr || !user.inputs.contains(*part.loaded())) return part;
        const size_t v = user.inputs[*part.loaded()];
        const Value& input = stencil_.values[v];
        const bool is_simple = input.expr && !input.outside && versions_.is_local(input.field);
        if (!is_simple || (reads[v].size() > 1 && input.expr.loaded() == nullptr)) return part;
        return moved(input, user, offset_of(part));
      });
      user.inputs = inputs_of(user.expr);
    }
  }

  /// The value of `input` at `offset` from the position of `user`.
  Expr moved(const Value& input, const Value& user, const Offset& offset) const {
    Substitution counters;
    for (const Dimension d : dimensions) {
      const Axis& axis = input.range[d];
      Expr position = user.range[d].var + Expr(offset[d]);
      const auto period = std::ranges::find(periods_, d, &std::pair<Dimension, Expr>::first);
      if (offset[d] != 0 && period != periods_.end()) position = mod(position, period->second);
      // The user may read it beyond its range, and then not use what it read.
      const analysis::Facts::Scope scope(facts_);
      facts_.assume(user.range[d]);
      counters[axis.var] = facts_.simplify(min(max(position, axis.begin), axis.end - 1));
    }
    return rewrite(substitute(input.expr, counters), [&](const Expr& part) {
      if (part.loaded() == nullptr || !input.inputs.contains(*part.loaded())) return part;
      return load(*part.loaded(), {part[0] + offset[0], part[1] + offset[1], part[2] + offset[2]});
    });
  }

  /// Finds the fields that are overwritten before they are read, but for a border that is constant.
  void find_borders() {
    std::vector<Value>& values = stencil_.values;
    std::set<size_t> loaded;
    for (const Value& value : values) {
      for (const auto& [handle, input] : value.inputs) loaded.insert(input);
    }
    for (const auto& [field, last] : last_) {
      size_t first = last;
      bool unseen = true;
      while (values[first].outside && values[*values[first].outside].expr) {
        first = *values[first].outside;
        unseen &= !loaded.contains(first);
      }
      Value& value = values[first];
      const auto is_thin = [&](Dimension d) { return value.thickness(d).has_value(); };
      if (!unseen || !value.outside || std::ranges::any_of(stencil_.order, is_thin) ||
          value.inputs.contains(handles_[*value.outside])) {
        continue;
      }
      value.outside.reset();
      value.has_border = true;
    }
  }

  std::vector<bool> needed_for(const std::vector<size_t>& roots) const {
    std::vector<bool> needed(stencil_.values.size());
    for (const size_t root : roots) needed[root] = true;
    for (size_t v = needed.size(); v-- > 0;) {
      const Value& value = stencil_.values[v];
      if (!needed[v]) continue;
      if (value.outside) needed[*value.outside] = true;
      for (const auto& [handle, input] : value.inputs) needed[input] = true;
    }
    return needed;
  }

  void keep_what_is_carried() {
    std::vector<size_t> lasts;
    lasts.reserve(last_.size());
    for (const auto& [field, last] : last_) lasts.push_back(last);
    const std::vector<bool> is_read = needed_for(lasts);
    std::vector<size_t> roots;
    for (const auto& [field, last] : last_) {
      stencil_.skips_fields |= !is_read[numbers_[field]];
      if (!is_read[numbers_[field]]) continue;
      stencil_.outputs.push_back(last);
      roots.insert(roots.end(), {last, numbers_[field]});
    }
    const std::vector<bool> needed = needed_for(roots);
    std::vector<Value> kept;
    std::vector<size_t> renumbered;
    for (size_t v = 0; v < needed.size(); ++v) {
      renumbered.push_back(kept.size());
      if (!needed[v]) continue;
      Value& value = kept.emplace_back(stencil_.values[v]);
      for (auto& [handle, input] : value.inputs) input = renumbered[input];
      if (value.outside) value.outside = renumbered[*value.outside];
    }
    for (size_t& output : stencil_.outputs) output = renumbered[output];
    stencil_.values = std::move(kept);
  }

  bool find_cover() {
    Axes& cover = stencil_.cover;
    cover.assign(dimensions.size(), {{}, 0, 1});
    for (const Value& value : stencil_.values) {
      for (size_t k = 0; k < stencil_.rank(); ++k) {
        const Dimension d = stencil_.order[k];
        const Expr begin = origin(value.field)[d];
        const Expr end = begin + stencil_.field(value.field).layout.shape[k];
        const bool is_first = &value == &stencil_.values.front();
        cover[d].begin = min(cover[d].begin, begin);
        cover[d].end = is_first ? end : facts_.simplify(max(cover[d].end, end));
      }
    }
    return std::ranges::all_of(periods_, [&](const auto& period) {
      stencil_.wraps[period.first] = true;
      return cover[period.first].begin == 0 && cover[period.first].end == period.second;
    });
  }

  const Stmt& loop_;
  const passes::Versions& versions_;
  analysis::Facts& facts_;
  Stencil stencil_;
  std::map<Buffer, size_t> numbers_;  ///< Of the value that each version is.
  std::vector<Buffer> handles_;       ///< For each value, what its users load.
  std::map<Buffer, size_t> last_;     ///< The last value of each field that outlives the loop.
  std::map<Buffer, Offset> origins_;
  std::vector<std::pair<Dimension, Expr>> periods_;
  bool regular_ = true;
};

}  // namespace

std::variant<Stencil, Refusal> as_stencil(const Stmt& loop, const passes::Versions& versions,
                                          analysis::Facts& facts, const analysis::Sizes& sizes) {
  return StencilFinder(loop, versions, facts).find(sizes);
}

}  // namespace treadle::cuda
