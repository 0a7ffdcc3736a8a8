#pragma once

#include <map>
#include <set>
#include <vector>

#include "analysis/dependences.h"

namespace treadle::cuda {

/// Follows a team's code as it is written, and tells where its threads must wait for each other.
class Hazards {
 public:
  /// What one statement does to memory that the team shares.
  struct Touch {
    analysis::Effects effects;
    ir::Stmt stmt;          ///< Empty if only the buffers are known.
    bool by_first = false;  ///< Whether only the team's first thread runs it.
  };

  /// What may have happened since the last barrier, on any path to here.
  struct Unordered {
    std::set<size_t> touches;
    std::set<size_t> loop_starts;

    void add(const Unordered& other);
  };

  Hazards(const analysis::Memory& memory, const analysis::Dependences& dependences)
      : memory_(memory), dependences_(dependences) {}

  Unordered now;

  /// Whether a barrier must come before `touch`.
  bool needs_barrier(const Touch& touch) const;
  void add(Touch touch);

  /// Before a loop's body. Gives the loop's number.
  size_t open_loop();
  /// After it: whether a barrier must come before the next iteration.
  bool ends_with_hazard(size_t loop) const;
  /// After that barrier, if any.
  void close_loop(size_t loop);

  void leave(const ir::Label& label);
  /// After the Block of that label.
  void arrive(const ir::Label& label);

 private:
  bool may_collide(const Touch& a, const Touch& b) const;

  const analysis::Memory& memory_;
  const analysis::Dependences& dependences_;
  std::vector<Touch> touches_;
  /// For each loop, the touches that may come before its body's first barrier.
  std::vector<std::set<size_t>> heads_;
  std::map<ir::Label, Unordered> leaving_;
};

}  // namespace treadle::cuda
