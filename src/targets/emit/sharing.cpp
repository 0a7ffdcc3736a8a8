#include "targets/emit/sharing.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace treadle::targets {
namespace {

/// A part no deeper than this is repeated in the arms that need it, where that saves a guard.
constexpr int deepest_repeated = 4;
/// Longer chains are cut, for readers and for the compilers' limits on nesting.
constexpr int deepest_unnamed = 16;
/// A deeper index that has a constant added gets a name, which its neighbours will want too.
constexpr int deepest_unnamed_base = 4;

class SharingPlanner {
 public:
  explicit SharingPlanner(FunctionRef<const ir::Exprs&(const ir::Expr&)> parts) : parts_(parts) {}

  Sharing plan(const ir::Exprs& roots) {
    result_.regions.emplace_back();
    for (const ir::Expr& root : roots) {
      discover(root);
      note_use(root, 0);
    }
    for (const ir::Expr& expr : std::views::reverse(order_)) place(expr);
    for (const ir::Expr& expr : order_) name_if_needed(expr);
    return std::move(result_);
  }

 private:
  struct Node {
    int depth = 0;
    int uses = 0;
    std::set<size_t> used_in;
    size_t home = 0;
    bool guarded = false;
    bool repeated = false;
    int unnamed_depth = 0;
  };

  int discover(const ir::Expr& expr) {
    if (parts_(expr).empty()) return 0;
    if (const auto found = nodes_.find(expr); found != nodes_.end()) return found->second.depth;
    int depth = 0;
    for (const ir::Expr& part : parts_(expr)) depth = std::max(depth, discover(part));
    if (expr.is(ir::Op::Add) && expr[1].integer() && !expr.reads_memory() &&
        depth > deepest_unnamed_base)
      ++nodes_.at(expr[0]).uses;
    order_.push_back(expr);
    return nodes_[expr].depth = depth + 1;
  }

  void note_use(const ir::Expr& expr, size_t region) {
    const auto found = nodes_.find(expr);
    if (found == nodes_.end()) return;
    ++found->second.uses;
    found->second.used_in.insert(region);
  }

  size_t add_region(size_t parent, const ir::Expr& condition) {
    result_.regions.push_back({parent, condition, {}});
    return result_.regions.size() - 1;
  }

  /// Merges the regions that need a part, from the innermost outwards, into the one that holds
  /// them all. Returns that, and the condition under which it needs the part.
  std::pair<size_t, ir::Expr> merge(const std::set<size_t>& regions) const {
    const ir::Expr yes = ir::boolean(true);
    // A region comes after its parent.
    std::map<size_t, ir::Expr, std::greater<>> needs;
    for (const size_t region : regions) needs[region] = yes;
    while (needs.size() > 1) {
      const auto [index, need] = *needs.begin();
      needs.erase(needs.begin());
      const Sharing::Region& region = result_.regions[index];
      const ir::Expr here =
          need == yes ? region.condition : ir::if_else(region.condition, need, ir::boolean(false));
      ir::Expr& outer = needs[region.parent];
      // No IfElse joins the two: a guard's shared parts would need guards, and theirs again.
      if (!outer) {
        outer = here;
      } else {
        outer = outer == yes || outer == ir::negation(here) || here == ir::negation(outer)
                    ? yes
                    : ir::either(here, outer);
      }
    }
    return *needs.begin();
  }

  /// Runs after all the users of `expr` have been placed.
  void place(const ir::Expr& expr) {
    Node& node = nodes_.at(expr);
    const auto [region, need] = merge(node.used_in);
    const bool choice = expr.is(ir::Op::IfElse);
    node.repeated = !need.is_true() && !choice && node.depth <= deepest_repeated;
    node.guarded = !need.is_true() && !node.repeated;
    node.home = node.guarded ? add_region(region, need) : region;
    if (choice) {
      const std::array arms{add_region(node.home, expr[0]),
                            add_region(node.home, ir::negation(expr[0]))};
      result_.arms[expr] = arms;
      note_use(expr[0], node.home);
      note_use(expr[1], arms[0]);
      note_use(expr[2], arms[1]);
      return;
    }
    for (const size_t user : node.repeated ? node.used_in : std::set{node.home}) {
      for (const ir::Expr& part : parts_(expr)) note_use(part, user);
    }
  }

  /// Runs after all the parts of `expr` have been decided.
  void name_if_needed(const ir::Expr& expr) {
    Node& node = nodes_.at(expr);
    for (const ir::Expr& part : parts_(expr)) {
      const auto found = nodes_.find(part);
      const int below = found == nodes_.end() ? 0 : found->second.unnamed_depth;
      node.unnamed_depth = std::max(node.unnamed_depth, below + 1);
    }
    const bool wanted =
        node.uses > 1 || node.unnamed_depth > deepest_unnamed || result_.needs_statements(expr);
    if (node.repeated || !wanted) return;
    node.unnamed_depth = 0;
    if (node.guarded) {
      result_.regions[result_.regions[node.home].parent].temporaries.push_back({expr, node.home});
    } else {
      result_.regions[node.home].temporaries.push_back({expr, std::nullopt});
    }
  }

  FunctionRef<const ir::Exprs&(const ir::Expr&)> parts_;
  std::unordered_map<ir::Expr, Node> nodes_;
  ir::Exprs order_;  ///< Parts first.
  Sharing result_;
};

}  // namespace

bool Sharing::needs_statements(const ir::Expr& expr) const {
  const auto found = arms.find(expr);
  return found != arms.end() && std::ranges::any_of(found->second, [&](size_t arm) {
           return !regions[arm].temporaries.empty();
         });
}

Sharing plan_sharing(const ir::Exprs& roots, FunctionRef<const ir::Exprs&(const ir::Expr&)> parts) {
  return SharingPlanner(parts).plan(roots);
}

}  // namespace treadle::targets
