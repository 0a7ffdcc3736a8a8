#pragma once

#include <memory>
#include <vector>

#include "mesh/compiled.h"
#include "python/specialisation.h"

namespace treadle::extension {

/// The variants of one Python function on one mesh. Blocks are cut when a function is compiled, so
/// each shape has a variant of its own. The GIL guards it.
class MeshFunction {
 public:
  struct Variant {
    Binding binding;
    std::optional<mesh::Compiled> compiled;
    /// What it was planned for. It is right for others too, but a simulation's times are not.
    std::vector<uint64_t> integers;
  };

  MeshFunction(nb::object function, driver::Options build, const mesh::Options& options)
      : function_(std::move(function)), build_(std::move(build)), options_(options) {}

  /// Finds or compiles the variant for a call, and sets `inputs`.
  std::shared_ptr<const Variant> variant_for(const Arguments& arguments,
                                             std::optional<Inputs>& inputs);
  /// Runs this rank's part.
  nb::object call_on_ranks(const Arguments& arguments);
  std::string explain(const Arguments& arguments) const;
  std::pair<std::string, std::string> source(const Arguments& arguments) const;

  const mesh::Options& options() const { return options_; }

  /// For the garbage collector.
  int traverse(visitproc visit, void* arg) const;
  void clear();

 private:
  Specialisation translate(const Arguments& arguments, std::optional<Inputs>& inputs) const;
  driver::Place place_for(const Inputs& inputs, bool runs) const;

  nb::object function_;
  driver::Options build_;
  mesh::Options options_;
  std::vector<std::shared_ptr<const Variant>> variants_;  ///< Oldest first.
};

void bind_mesh_function(nb::module_& module);
/// In simulation.cpp.
void bind_simulation(nb::module_& module);

}  // namespace treadle::extension
