#pragma once

#include <treadle/abi.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>

#include "driver/forecast.h"
#include "driver/options.h"

namespace treadle::driver {

/// Whether NVIDIA's driver has its device, on Linux or under WSL. Loading the driver to ask it
/// takes longer than most calls.
bool may_have_gpu();

/// Says where the calls of one function run. Threads may share it.
class Placement {
 public:
  /// A call leaves the side that its arrays lie on only if the other is so many times as fast.
  static constexpr double least_gain = 1.1;

  /// Both must outlive it.
  Placement(const ir::Function& function, const Options& options)
      : function_(function), options_(options) {}

  /// `data` is the GPU that holds the device arrays among the arguments, if there are any. The
  /// target decides, and Target::Auto goes by the forecast.
  Place choose(const tr_value* arguments, Place data) const;

  /// For the function as the common passes leave it.
  Forecast forecast_for(const tr_value* arguments) const;

 private:
  enum class Verdict : uint8_t { Stay = 1, Move, Close };

  Verdict judge(const tr_value* arguments, Place data, bool finely) const;
  Verdict recall(const tr_value* arguments, Place data, bool finely) const;

  const ir::Function& function_;
  const Options& options_;
  mutable std::once_flag optimising_;
  mutable ir::Function optimised_;
  mutable std::vector<ir::Function> slanted_;
  /// A forecast takes far longer than a small call, so it stands for all sizes near its own. Each
  /// entry is their hash, with a Verdict in its lowest two bits.
  mutable std::array<std::atomic<uint64_t>, 256> verdicts_{};
};

}  // namespace treadle::driver
