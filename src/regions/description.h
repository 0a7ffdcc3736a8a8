#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ir/function.h"

/// Regions: loops of a C program that `treadle cc` has lifted, and that are compiled when it runs.
///
/// A region's graph is an ir::Function that has yet to learn how large its arrays are:
/// - An index counts from a pointer, and may be negative. An extent is what C declares, or else
///   `unknown_extent`.
/// - A Check, always of `a <= b`, is an assumption: the graph is right for a call in which none
///   would fail. That is decided ahead of the call.
namespace treadle::regions {

constexpr int unknown_extent = 0;

/// What a program says of a region besides its graph.
struct Settings {
  /// An array of integers that bounds or indices are read from, and that the region does not write.
  /// Ahead of a call, two parameters get its least and its greatest value.
  struct Indices {
    int array;
    int least;  ///< The greatest follows.
  };
  /// An array that C reaches through pointers to its rows, as `a[i][j]` of a `double** a`. The
  /// program passes the first table of pointers. If the rows are evenly spaced, it is an array like
  /// any other, and parameters get its leading strides.
  struct Rows {
    struct Level {
      int64_t stride;  ///< In bytes, between the pointers of a table.
      int64_t offset;  ///< In bytes, from where they point.
      int parameter;
    };
    int array;
    std::vector<Level> levels;
  };

  std::string target = "auto";
  bool fastmath = false;
  /// Whether the result may depend on which threads flush tiny numbers to zero, as with `fastmath`.
  bool may_flush = false;
  /// Whether the original loops run on OpenMP's threads.
  bool threaded = false;
  /// Whether the original loops may be timed, and take over if they are faster.
  bool may_race = false;
  /// The parameter that each value which the graph returns is for.
  std::vector<int> outputs;
  /// For each parameter. Those of one number are different members of the same structs, and so
  /// share no byte though they interleave.
  std::vector<int> objects;
  std::vector<Indices> indices;  ///< Where each is read depends only on those before it.
  std::vector<Rows> rows;
  std::string library_path;  ///< $TREADLE_LIBRARY_PATH as `treadle cc` had it.

  std::string json() const;
  static Settings parse(std::string_view json);
};

/// The variable of each parameter; a null one for an array.
std::vector<ir::Var> scalars_of(const ir::Function& graph);

// Work is counted in operations, by an estimate that the program computes.

/// A call with less work runs the original loops, without leaving the program.
constexpr double least_work_of_call = 2e5;
/// What a region must have done, in all its calls, to be worth loading code for: some milliseconds.
constexpr double least_work_of_region = 4e7;

}  // namespace treadle::regions
