// choose_distributions() of outline.h.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "mesh/partition/outline.h"

namespace treadle::mesh {
namespace {

using namespace ir;

constexpr int64_t farthest_shift = 8;
constexpr int64_t widest_stride = 4;
constexpr int most_rounds = 3;

/// An array's number, and one of its dimensions.
using Dimension = std::pair<size_t, size_t>;

/// Dimensions of different arrays that the same counters walk. They are cut at the same places, so
/// that the elements which meet lie on one rank.
class Alignment {
 public:
  struct Member {
    size_t line;    ///< The same for all that are aligned.
    int64_t shift;  ///< Where its index 0 lies on the line.
  };

  Alignment(const Outline& body, const Arrays& arrays) : arrays_(arrays) {
    for (size_t a = 0; a < arrays.all().size(); ++a) {
      for (size_t d = 0; d < arrays.all()[a].distribution.shape.size(); ++d) {
        members_.emplace(Dimension{a, d}, Member{members_.size(), 0});
      }
    }
    gather_ties(body, 1);
    std::ranges::stable_sort(ties_, std::greater(), &Tie::weight);
    for (const Tie& tie : ties_) join(tie);
  }

  size_t line(Dimension dimension) const { return members_.at(dimension).line; }

  Cut cut(Dimension dimension, Direction direction, const Grid& grid) const {
    const Member& own = members_.at(dimension);
    int64_t begin = own.shift;
    int64_t end = own.shift;
    int64_t unit = 1;  // A stride keeps to its rank only if it divides the block.
    for (const auto& [other, member] : members_) {
      if (member.line != own.line) continue;
      begin = std::min(begin, member.shift);
      end = std::max(end, member.shift + extent(other));
      if (!strides_.contains(other)) continue;
      for (const int64_t stride : strides_.at(other)) unit = std::lcm(unit, stride);
    }
    const int count = grid.count(direction);
    int64_t block = (end - begin + count - 1) / count;
    if (block >= 4 * unit) block = (block + unit - 1) / unit * unit;
    return {dimension.second, direction, block, own.shift - begin};
  }

 private:
  /// Index i of `a` is used with index i + apart of `b`.
  struct Tie {
    Dimension a;
    Dimension b;
    int64_t apart;
    double weight;
  };

  int64_t extent(Dimension dimension) const {
    return arrays_.all()[dimension.first].distribution.shape[dimension.second];
  }

  void gather_ties(const Outline& outline, double trips) {
    for (const auto& scope : outline.scopes) {
      for (const Outline& each : scope) gather_ties(each, trips * outline.trips);
    }
    if (outline.nest) gather_ties(*outline.nest, trips);
    if (outline.rows) gather_ties(*outline.rows, 0);
  }

  void gather_ties(const Nest& nest, double trips) {
    std::map<Var, std::map<Dimension, std::set<int64_t>>> offsets;
    for (const Reference& reference : nest.references) {
      for (size_t d = 0; d < reference.indices.size(); ++d) {
        const Dimension dimension{arrays_.index_of(reference.buffer()), d};
        const Index& index = reference.indices[d];
        for (const auto& [var, factor] : index.terms) {
          if (!members_.contains(dimension)) continue;
          if (factor > 1 && factor <= widest_stride && trips > 0)
            strides_[dimension].insert(factor);
          if (factor != 1) continue;
          offsets[var][dimension].insert(index.wraps ? 0 : index.offset.integer().value_or(0));
        }
      }
    }
    for (const auto& [var, walked] : offsets) {
      for (auto a = walked.begin(); a != walked.end(); ++a) {
        for (auto b = std::next(a); b != walked.end(); ++b) {
          const auto middle = [](const auto& set) { return (*set.begin() + *set.rbegin()) / 2; };
          const double size = std::min(arrays_.all()[a->first.first].elements(),
                                       arrays_.all()[b->first.first].elements());
          ties_.push_back(
              {a->first, b->first, middle(b->second) - middle(a->second), trips * size});
        }
      }
    }
  }

  void join(const Tie& tie) {
    const Member a = members_.at(tie.a);
    const Member b = members_.at(tie.b);
    const int64_t longer = extent(tie.b) - extent(tie.a);
    const int64_t apart = std::clamp(tie.apart, std::min<int64_t>(longer, 0),
                                     std::max<int64_t>(longer, 0));  // The shorter lies within.
    if (a.line == b.line || std::abs(longer) > 2 * farthest_shift) return;
    std::set<size_t> arrays;
    for (const auto& [dimension, member] : members_) {
      const bool on_either = member.line == a.line || member.line == b.line;
      if (on_either && !arrays.insert(dimension.first).second) return;
    }
    for (auto& [dimension, member] : members_) {
      if (member.line == b.line) member = {a.line, member.shift - b.shift + a.shift - apart};
    }
  }

  const Arrays& arrays_;
  std::map<Dimension, Member> members_;
  std::vector<Tie> ties_;
  std::map<Dimension, std::set<int64_t>> strides_;  ///< By which nests step along each.
};

class Search {
 public:
  Search(const Outline& body, Arrays& arrays, const Setting& setting)
      : body_(body), arrays_(arrays.all()), setting_(setting), alignment_(body, arrays) {}

  void run() {
    std::vector<size_t> largest_first;
    for (size_t a = 0; a < arrays_.size(); ++a) {
      if (!arrays_[a].distribution.shape.empty()) largest_first.push_back(a);
    }
    std::ranges::stable_sort(largest_first, std::greater(),
                             [&](size_t a) { return arrays_[a].elements(); });
    best_ = cost();
    for (int round = 0; round < most_rounds; ++round) {
      const double before = best_;
      // Arrays that are used together gain only if they change together.
      std::set<Choice> tried;
      for (const size_t a : largest_first) {
        for (const Choice& choice : choices(a)) {
          if (!choice.empty() && tried.insert(choice).second) attempt(largest_first, choice);
        }
      }
      for (const size_t a : largest_first) {
        for (const Choice& choice : choices(a)) attempt({a}, choice);
      }
      if (best_ == before) break;
    }
  }

 private:
  /// Lines of the alignment, and the directions in which they are cut.
  using Choice = std::vector<std::pair<size_t, Direction>>;

  /// Of equally good ones the first wins, so those that keep rows long come first.
  std::vector<Choice> choices(size_t a) const {
    const Distribution& array = arrays_[a].distribution;
    std::vector<size_t> dimensions;
    for (size_t d = 0; d < array.shape.size(); ++d) {
      if (array.shape[d] > 1) dimensions.push_back(d);
    }
    std::ranges::stable_sort(dimensions, std::greater(),
                             [&](size_t d) { return std::abs(array.strides[d]); });
    const bool is_flat = setting_.grid.is_flat();
    std::vector<Choice> all{{}};
    for (size_t i = 0; i < dimensions.size() && !is_flat; ++i) {
      for (size_t j = i + 1; j < dimensions.size(); ++j) {
        const auto [d, e] = std::minmax(dimensions[i], dimensions[j]);
        all.push_back(
            {{alignment_.line({a, d}), Direction::X}, {alignment_.line({a, e}), Direction::Y}});
      }
    }
    for (const Direction way : {Direction::All, Direction::X, Direction::Y}) {
      if (way != Direction::All && (is_flat || dimensions.size() > 1)) continue;
      for (const size_t d : dimensions) all.push_back({{alignment_.line({a, d}), way}});
    }
    return all;
  }

  /// Applies `choice` to those of `candidates` that lie on all its lines, if that pays.
  void attempt(const std::vector<size_t>& candidates, const Choice& choice) {
    std::vector<std::pair<size_t, Cuts>> undo;
    for (const size_t a : candidates) {
      Distribution& array = arrays_[a].distribution;
      Cuts cuts;
      for (size_t d = 0; d < array.shape.size(); ++d) {
        for (const auto& [line, way] : choice) {
          if (line != alignment_.line({a, d}) || array.shape[d] <= 1) continue;
          cuts.push_back(alignment_.cut({a, d}, way, setting_.grid));
        }
      }
      if (cuts.size() != choice.size() || cuts == array.cuts) continue;
      undo.emplace_back(a, std::exchange(array.cuts, cuts));
    }
    if (undo.empty()) return;
    double now = cost();
    // One array that had better stay as it was need not spoil it for the rest.
    for (size_t k = undo.size(); now >= best_ && k-- > 1;) {
      Cuts& cuts = arrays_[undo[k].first].distribution.cuts;
      Cuts chosen = std::exchange(cuts, undo[k].second);
      const double without = cost();
      if (without >= now) cuts = std::move(chosen);
      now = std::min(now, without);
    }
    if (now < best_) {
      best_ = now;
    } else {
      for (auto& [a, cuts] : undo) arrays_[a].distribution.cuts = std::move(cuts);
    }
  }

  double cost() const {
    double total = body_.decision(setting_).cost;
    for (const Array& array : arrays_) {
      double held = array.elements();
      for (const Cut& cut : array.distribution.cuts) {
        held /= std::ceil(static_cast<double>(array.distribution.shape[cut.dimension]) / cut.block);
      }
      total += Setting::holding * held;
    }
    return total;
  }

  const Outline& body_;
  std::vector<Array>& arrays_;
  const Setting& setting_;
  Alignment alignment_;
  double best_ = 0;
};

}  // namespace

void choose_distributions(const Outline& body, Arrays& arrays, const Setting& setting) {
  if (setting.grid.ranks() > 1) Search(body, arrays, setting).run();
}

}  // namespace treadle::mesh
