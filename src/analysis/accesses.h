#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "analysis/memory.h"
#include "analysis/varying.h"

namespace treadle::analysis {

/// The elements that one load or store may touch. Its expressions hold no load, and no variable
/// whose Let stands in the statement: what was loaded has become a new inner variable.
struct Access {
  ir::Exprs indices;  ///< None if it may touch any element.
  ir::Expr guard;     ///< Holds whenever it happens.
  bool writes = false;
  std::optional<ir::Op> atomic;
};

/// What a statement does to the buffers that are declared outside it.
class Accesses {
 public:
  struct Uses {
    std::vector<Access> all;  ///< Without repeats.
    bool writes = false;
  };

  /// Of the iterations of `body` over `axes`, if there are any axes.
  Accesses(const Memory& memory, const ir::Axes& axes, const ir::Stmt& body);

  const std::map<ir::Buffer, Uses>& by_buffer() const { return by_buffer_; }
  bool declares(const ir::Buffer& buffer) const { return sources_.contains(buffer); }
  /// Whether the value of `expr` may differ between two accesses.
  bool varies(const ir::Expr& expr) const { return varying_.reaches(expr); }

 private:
  class Collector;

  std::map<ir::Buffer, Uses> by_buffer_;
  /// For each buffer declared inside, the buffers whose memory it may stand for.
  std::unordered_map<ir::Buffer, std::vector<ir::Buffer>> sources_;
  Varying varying_;
};

}  // namespace treadle::analysis
