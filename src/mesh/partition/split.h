#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/facts.h"
#include "analysis/sizes.h"
#include "mesh/partition/arrays.h"
#include "mesh/partition/nest.h"

namespace treadle::mesh {

/// What planning needs to know of a function. Costs are in additions, as Cost::work() is.
struct Setting {
  /// Of holding an element on a rank: splitting is what was asked for, so it outweighs sending.
  static constexpr double holding = 48;
  static constexpr double sending = 32;
  static constexpr double copying = 24;

  Grid grid;
  const analysis::Memory& memory;
  const analysis::Sizes& sizes;
  const analysis::Facts& facts;  ///< With all definitions assumed.
  const Arrays& arrays;
  double latency;  ///< Of one round of messages.
};

/// The iteration of `counter` whose value is v falls to the ranks whose coordinate in `direction`
/// is (v + shift) / block. An edge has no counter: all falls to the coordinate `position / block`.
struct Share {
  Direction direction;
  int64_t block;
  int64_t shift = 0;
  ir::Var counter;
  ir::Expr position = 0;
  bool summed = false;

  bool is_edge() const { return !counter; }
  friend bool operator==(const Share&, const Share&) = default;
};

/// Which iterations of a nest each rank runs. With no shares, all of them.
using Tile = std::vector<Share>;

const Share* share_of(const Tile& tile, const ir::Var& counter);

/// The neighbours' elements that are read in place, for each cut of an array.
struct Halo {
  std::vector<Depth> depths;
  std::vector<bool> wraps;
  bool corners = false;

  bool empty() const;
  void widen(const Halo& other);
  bool covers(const Halo& other) const;
};

/// How some references of a nest reach their elements.
struct Route {
  enum class Kind : uint8_t {
    InPlace,  ///< In the rank's block or its halo. A store may have to test that it owns it.
    Window,   ///< In a box that is fetched before, and if it is written, sent back after.
    Table,    ///< The owners fill in a table of what each iteration loads, and all get that.
    Shared,   ///< Stores to a replicated array, whose parts the ranks then exchange.
    Private,  ///< Atomic updates of a replicated array: each rank's go to a copy of its own.
  };

  Kind kind;
  ir::Buffer buffer;
  std::vector<size_t> references;
  bool writes = false;

  Halo halo;
  /// For each cut, how far it reaches from its iteration, even where that needs no halo.
  std::vector<Depth> reach;
  std::vector<int64_t> turns;  ///< For each cut, what a wrapping index has added to it.
  std::vector<bool> guarded;   ///< For each cut, whether a store must test it.
  Spread box;
};

/// One way to run a nest.
struct Split {
  Tile tile;
  std::vector<Route> routes;  ///< None for what is replicated and needs nothing.
  double cost = 0;

  /// The halos that must be fresh.
  std::map<ir::Buffer, Halo> halos() const;
  bool has(Route::Kind kind) const;
  /// Whether each iteration has all that it touches around its own place in the rank's blocks,
  /// under one name. A rank can then also run iterations beyond its share, given deeper halos.
  bool stays_in_place(const Setting& setting) const;
  /// The directions of its summed shares, or of the others.
  Direction along(bool summed) const;
};

/// Nothing if the nest cannot run that way. `work` is what it takes on one rank.
std::optional<Split> split_by(const Nest& nest, const Tile& tile, double work,
                              const Setting& setting);
double cost_of(const Split& split, const Nest& nest, double work, const Setting& setting);
/// The cheapest of the tiles that its arrays suggest.
std::optional<Split> best_split(const Nest& nest, double work, const Setting& setting);

/// The box in which `reference` stays under `tile`, not yet clipped to the array.
Spread box_of(const Reference& reference, const Nest& nest, const Tile& tile,
              const ir::Exprs& shape);
/// Makes `box` hold `other` too, if that adds little that neither holds.
bool absorb(Spread& box, const Spread& other);
/// Clips a box to the array, and returns the extents of the memory that it needs.
ir::Exprs clip(Spread& box, const ir::Exprs& shape);

/// The least and greatest of `index`, but for its term in `counter`, whose factor is `scale`.
struct Remainder {
  int64_t scale = 0;
  ir::Expr least;
  ir::Expr greatest;
};
Remainder remainder_of(const Index& index, const ir::Var& counter, const Nest& nest);

}  // namespace treadle::mesh
