#pragma once

#include <memory>
#include <optional>

#include "analysis/rates.h"
#include "chiplet/formats/network_settings.h"
#include "chiplet/report/report.h"
#include "chiplet/report/timeline.h"
#include "mesh/compiled.h"

namespace treadle::mesh {

/// A kind of chiplet.
struct ChipletKind {
  std::string name;
  analysis::Rates rates;
  double capacity;               ///< In bytes.
  double write_cost;             ///< Of writing a byte that was not read, in bytes read.
  double tile_bytes_per_second;  ///< Of a core's loads and stores in a tile that it holds.
  /// Whether it tiles in time as the CPU target does, by whole rows, or else in overlapping tiles.
  bool tiles_in_place;
  double seconds_per_message;       ///< That it spends on sending one.
  double message_bytes_per_second;  ///< At which it packs and unpacks them.
};

/// A package that need not have been built.
struct Package {
  std::vector<ChipletKind> kinds;
  std::vector<size_t> kind_of_rank;
  chiplet::NetworkSettings network;
};

/// What a simulated call shows.
struct Outcome {
  /// Cycles are the mean over the chiplets; bytes and messages, their sum.
  struct Line {
    SourceLocation where;
    double compute = 0;
    double communication = 0;
    double waiting = 0;
    uint64_t bytes = 0;
    uint64_t messages = 0;
  };

  std::optional<chiplet::Report> report;
  std::unique_ptr<chiplet::Timeline> timeline;
  std::vector<Line> lines;      ///< In the order of the source.
  std::vector<int64_t> memory;  ///< For each chiplet, the most that its arrays took at once.
};

/// Runs all ranks of a call in this process, each as a chiplet, and times them on the fabric. The
/// arguments' blocks start on the chiplets and the results' stay there: neither journey is timed.
class OnChiplets final : public Executable {
 public:
  /// Each call sets `outcome`. All three must outlive it.
  OnChiplets(const Compiled& compiled, const Package& package, Outcome& outcome, bool timing_only)
      : Executable(compiled), package_(package), outcome_(outcome), timing_only_(timing_only) {}

  /// If it is only timing, it returns nothing and changes no argument.
  runtime::Returned run(const tr_value* arguments, tr_value* results,
                        const runtime::CallOptions& options) const override;

 private:
  const Package& package_;
  Outcome& outcome_;
  bool timing_only_;
};

}  // namespace treadle::mesh
