#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "analysis/memory.h"
#include "ir/visit.h"

namespace treadle::passes {

/// An array, or one component of it, such as `velocity[0]`.
struct Field {
  ir::Buffer array;
  ir::Layout layout;    ///< Of the dimensions that the component leaves.
  ir::Exprs component;  ///< For each dimension of the array, the index if that is fixed.

  /// The array's indices for the field's element `at`.
  ir::Exprs indices(const ir::Exprs& at) const;
};

/// Which short dimensions number the components of arrays, rather than places in space: those that
/// are written at constant indices, and along which nothing reads a neighbour.
class Components {
 public:
  Components(const ir::Function& function, const analysis::Memory& memory);

  std::optional<size_t> dimension(const ir::Buffer& array) const;

 private:
  const analysis::Memory& memory_;
  std::unordered_map<ir::Expr, size_t> by_shape_;
};

/// A whole field, as one store leaves it.
struct Version {
  ir::Buffer name;    ///< What later values load.
  ir::Buffer field;   ///< The name of the field as it is on entry.
  ir::Buffer before;  ///< What holds outside the range; null if nothing does.
  ir::Axes range;     ///< For each dimension, the indices that are written.
  std::vector<int64_t> steps;
  ir::Expr value;  ///< Of the range's counters.
  SourceLocation where;

  ir::Expr value_at(const ir::Exprs& at) const;
};

/// A run of sweeps over arrays, in single-assignment form. Nothing in it is overwritten, so a
/// version may be computed anywhere after those that it loads, or not at all.
class Versions {
 public:
  /// A Let whose value `may_keep` allows, and which is the same ahead of the run, stays a variable.
  Versions(const analysis::Memory& memory, const Components& components,
           std::function<bool(const ir::Expr&)> may_keep);

  /// Takes in the next statement. If that is not just a sweep, returns false and changes nothing.
  bool add(const ir::Stmt& stmt);
  /// Takes in all of them, or returns false.
  bool add_all(const ir::Stmts& stmts);

  /// Computes in its reader each whole version that is read just once, and is none of `results`.
  void forward_temporaries(const analysis::Buffers& results);

  const std::vector<Version>& all() const { return all_; }
  /// The last version of each field that is written.
  const std::map<ir::Buffer, ir::Buffer>& latest() const { return latest_; }
  /// Null if the buffer is not the name of a field on entry.
  const Field* field(const ir::Buffer& name) const;
  /// Every field of `array`.
  std::vector<ir::Buffer> fields_of(const ir::Buffer& array);
  /// Whether the run allocates the field's array.
  bool is_local(const ir::Buffer& field) const;
  /// What can stand ahead of the run: its Allocates, its Checks, and the Lets that were kept.
  const ir::Stmts& declarations() const { return declarations_; }
  /// The other Lets' variables, which are gone.
  const ir::Substitution& inlined() const { return lets_; }

 private:
  /// What stands around a statement.
  struct Nest {
    ir::Axes axes;
    ir::Expr condition;
  };

  bool take_outermost(const ir::Stmt& stmt);
  bool take(const ir::Stmt& stmt, const Nest& nest);
  bool take_map(const ir::Map& map, Nest nest);
  bool take_reduce(const ir::Reduce& reduce, const Nest& nest);
  bool take_store(const ir::Store& store, const Nest& nest, const SourceLocation& where);
  bool for_each_iteration(const ir::Axis& axis, FunctionRef<bool()> body);
  bool picks_components(const ir::Var& counter, const ir::Stmt& body) const;
  ir::Expr evaluated(const ir::Expr& expr);
  ir::Expr read(const ir::Buffer& array, ir::Exprs indices);
  ir::Buffer field_at(const ir::Buffer& array, ir::Exprs& indices);
  bool is_whole(const Version& version) const;
  ir::Buffer current(const ir::Buffer& field) const;

  const analysis::Memory* memory_;
  const Components* components_;
  std::function<bool(const ir::Expr&)> may_keep_;
  std::vector<Version> all_;
  std::map<ir::Buffer, ir::Buffer> latest_;
  std::map<ir::Buffer, Field> fields_;
  std::map<std::pair<ir::Buffer, int64_t>, ir::Buffer> component_names_;
  ir::Stmts declarations_;
  ir::Substitution lets_;
  /// Kept Lets that just load, which a sweep does sooner than it would wait for another to.
  ir::Substitution elements_;
  std::map<ir::Buffer, ir::Expr> cells_;
  analysis::Buffers local_;
  analysis::Buffers written_;
  analysis::Buffers touched_;
  bool regular_ = true;
};

}  // namespace treadle::passes
