#pragma once

#include <string>
#include <unordered_map>

#include "analysis/facts.h"
#include "ir/stmt.h"
#include "targets/emit/operations.h"
#include "targets/emit/text.h"

namespace treadle::targets {

/// How the C function that is being printed reaches a buffer.
struct Place {
  std::string name;
  ir::Layout layout;
  bool is_variable = false;  ///< The name is that of the one element, and not of a pointer.
  bool is_private = false;   ///< No other thread can reach it.
  std::string block;         ///< The variable that holds its tr_block, if the function has one.
  bool holds_block = false;  ///< That variable's reference is this buffer's own.

  std::string address() const { return is_variable ? "&" + name : name; }
};

/// The variables that hold parts of expressions.
class Temporaries {
 public:
  /// Forgets, when it ends, those that were added while it lived.
  class [[nodiscard]] Scope {
   public:
    explicit Scope(Temporaries& all) : all_(all), size_(all.added_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      for (; all_.added_.size() > size_; all_.added_.pop_back())
        all_.names_.erase(all_.added_.back());
    }

   private:
    Temporaries& all_;
    size_t size_;
  };

  void add(const ir::Expr& value, const Code& name) {
    names_[value] = name;
    added_.push_back(value);
  }
  /// Null if there is none.
  const Code* find(const ir::Expr& value) const {
    const auto found = names_.find(value);
    return found == names_.end() ? nullptr : &found->second;
  }

 private:
  std::unordered_map<ir::Expr, Code> names_;
  ir::Exprs added_;
};

/// One C function in the making: its text so far, and what the IR's symbols are called in it.
struct Frame {
  Side side;
  Prelude& prelude;
  analysis::Facts& facts;  ///< As they stand where the next line will go.
  Writer out;
  Names names;
  std::unordered_map<ir::Var, Code> vars;
  std::unordered_map<ir::Buffer, Place> places;
  Temporaries lasting;  ///< Those that read no memory, which later statements use again.

  /// A pair of braces: what is claimed, learnt and declared in it ends with it.
  struct [[nodiscard]] Scope {
    explicit Scope(Frame& frame) : names(frame.names), facts(frame.facts), lasting(frame.lasting) {}

    Names::Scope names;
    analysis::Facts::Scope facts;
    Temporaries::Scope lasting;
  };
};

}  // namespace treadle::targets
