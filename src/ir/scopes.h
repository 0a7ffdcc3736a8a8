#pragma once

#include <optional>
#include <stdexcept>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "ir/function.h"

namespace treadle::ir {

/// Says which rule; verify() adds where.
class BrokenRule : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

/// The verifier's record of what is declared, and its checks of expressions against that.
/// All members throw a BrokenRule.
class Scopes {
 public:
  enum class BufferKind : uint8_t {
    Plain,
    Holder,  ///< Has a hold on counted memory.
    Slot,
  };

  struct Entry {
    BufferKind kind = BufferKind::Plain;
    std::optional<Storage> storage;  ///< Unknown behind a Slot.
    bool in_kernel = false;
    bool open = true;
  };

  /// Until a function is offloaded, its kernels may touch Host memory. Unless it is `placed`, any
  /// code may touch Host and Device memory.
  Scopes(bool offloaded, bool placed) : offloaded_(offloaded && placed), placed_(placed) {}

  void declare(const Symbol& symbol, BufferKind kind = BufferKind::Plain,
               std::optional<Storage> storage = {});
  /// With the variables that its layout declares.
  void declare(const ArrayParameter& array, Storage storage);
  const Entry& find(const Symbol& symbol) const;

  size_t mark() const { return open_.size(); }
  /// Ends the scope of all that was declared since `mark`.
  void close(size_t mark);

  bool in_kernel() const { return in_kernel_; }
  void set_in_kernel(bool inside);

  void check(const Expr& expr) const;
  void check(const Expr& expr, Type type) const;
  void check(const Layout& layout, int rank) const;
  /// That the code here may touch such an element. Does not look inside the indices.
  void check_element(const Buffer& buffer, const Exprs& indices) const;

 private:
  void check_node(const Expr& expr) const;

  std::unordered_map<uint64_t, Entry> entries_;
  std::vector<uint64_t> open_;
  /// Expressions that were found good and still are, so that statements which share a large one
  /// pay for it once. Each is also listed with the mark() at that time.
  mutable std::unordered_set<Expr> good_;
  mutable std::vector<std::pair<size_t, Expr>> good_since_;
  bool offloaded_;
  bool placed_;
  bool in_kernel_ = false;
};

}  // namespace treadle::ir
