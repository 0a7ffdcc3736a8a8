#pragma once

#include <map>
#include <vector>

#include "mesh/partition/split.h"

namespace treadle::mesh {

/// How one statement runs.
struct Decision {
  enum class Way : uint8_t {
    Whole,   ///< On every rank, on gathered copies of the split arrays that it uses.
    Nest,    ///< As `split` says.
    Inside,  ///< The ranks go through it together, and decide anew for each statement in it.
    Relay,   ///< A Loop, whose parts the ranks run in turn.
  };

  Way way = Way::Whole;
  Split split;  ///< Under Inside, for its own expressions.
  double cost = 0;
};

/// A statement, with what is needed to cost it quickly under many distributions.
class Outline {
 public:
  Outline(const ir::Stmt& original, const Setting& setting);

  /// The cheapest way under the present distributions. Its cost is infinite if there is none.
  const Decision& decision(const Setting& setting) const;

  ir::Stmt stmt;
  analysis::Effects effects;
  std::optional<Nest> nest;
  std::optional<Nest> rows;  ///< Of a Loop that may become a Relay.
  double work = 0;

  /// `stmt` as the ranks would go through it together: a Map becomes a Loop.
  std::optional<Nest> header;
  /// The statements of each child of that.
  std::vector<std::vector<Outline>> scopes;
  double trips = 1;

 private:
  double cost_of_gathering(const Setting& setting) const;

  std::vector<size_t> arrays_;
  analysis::Buffers rebound_;  ///< What it declares, binds or returns.
  bool jumps_out_;
  mutable std::map<std::vector<Cuts>, Decision> decisions_;
};

/// Gives each array the distribution under which `body` costs least, as far as a local search
/// finds. Halos are left to be added.
void choose_distributions(const Outline& body, Arrays& arrays, const Setting& setting);

}  // namespace treadle::mesh
