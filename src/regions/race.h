#pragma once

#include <map>

namespace treadle::regions {

/// Compares compiled code, with the checks ahead of it, and the original loops, over the calls
/// that a program makes anyway. Calls whose work has the same power of two are judged together.
class Race {
 public:
  /// Whether the original loops should run this call, to be timed. That costs some milliseconds,
  /// or a tenth of the time so far.
  bool wants_original(double work) const;
  void record_compiled(double seconds, double work);
  void record_original(double seconds, double work);

  /// Calls of a size that has not been timed fare as the next larger ones did.
  bool is_lost(double work) const;

 private:
  struct Heat {
    // Of the compiled code, in this round.
    double seconds = 0;
    double work = 0;
    int calls = 0;
    double original_seconds_per_work = 3e-10;
    int wins = 0;
    int losses = 0;
  };

  std::map<int, Heat> heats_;
};

/// Keeps a program away from the library while its calls are turned down, since each costs checks.
class Backoff {
 public:
  /// How much work the original loops should do before the library is asked again.
  double after_refusal(double work);

 private:
  int refusals_ = 0;
  double work_ = 0;  ///< Since the first of them.
};

}  // namespace treadle::regions
