#pragma once

#include <array>
#include <variant>
#include <vector>

#include "analysis/facts.h"
#include "analysis/sizes.h"
#include "passes/sweeps/time_loop.h"
#include "passes/sweeps/versions.h"

namespace treadle::cuda {

/// Positions have three dimensions, by falling stride. Arrays of fewer lack the first ones.
enum Dimension : uint8_t { Plane, Row, Column };
constexpr std::array<Dimension, 3> dimensions{Plane, Row, Column};
using Offset = std::array<int64_t, 3>;
using Position = std::array<ir::Expr, 3>;

/// Steps of a time loop as a graph of values, each a whole field, in one system of positions in
/// which an element lies near those that it is made from. It is a plan, and emits nothing.
struct Stencil {
  struct Value {
    ir::Buffer field;
    /// Null for the field as it is in memory. A load from one of `inputs` has an Offset for its
    /// indices; other loads are from arrays that the loop does not write.
    ir::Expr expr;
    std::map<ir::Buffer, size_t> inputs;
    ir::Axes range;                 ///< The positions at which `expr` holds.
    std::optional<size_t> outside;  ///< The value that holds elsewhere.
    /// Or else: elsewhere the field never changes, and is read from memory.
    bool has_border = false;
    int step = 0;
    SourceLocation where;

    /// The number of positions, if the range has just a few along `d`, as at a boundary.
    std::optional<int64_t> thickness(Dimension d) const;
    /// Calls `visit` with each input and the offset at which it is read.
    void for_each_load(FunctionRef<void(size_t, const Offset&)> visit) const;
  };

  const passes::Versions* versions = nullptr;
  /// For each of a field's dimensions, the Dimension that it is.
  std::vector<Dimension> order;
  ir::Axes cover;  ///< All positions.
  std::array<bool, 3> wraps{};

  std::vector<Value> values;  ///< Each after those that it uses; first, the fields in memory.
  /// For each field that one step hands to the next, in the order of `values`: its last value.
  std::vector<size_t> outputs;
  /// Whether the loop writes other fields too, which outlive it but are not among the outputs.
  bool skips_fields = false;
  int steps = 1;

  size_t rank() const { return order.size(); }
  const passes::Field& field(const ir::Buffer& name) const { return *versions->field(name); }
  bool is_thin(const Value& value) const;

  /// How far before and after a position the inputs of `count` such steps reach.
  std::pair<int64_t, int64_t> halo(Dimension d, int64_t count) const;
  /// `count` steps in one graph.
  Stencil unrolled(int count) const;
};

/// The offset that a load from an input stands for.
Offset offset_of(const ir::Expr& load);

/// One step of `loop`, whose body `versions` has taken in.
std::variant<Stencil, passes::Refusal> as_stencil(const ir::Stmt& loop,
                                                  const passes::Versions& versions,
                                                  analysis::Facts& facts,
                                                  const analysis::Sizes& sizes);

}  // namespace treadle::cuda
